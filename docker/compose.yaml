# BASEX_PASSWORD=… docker compose -f docker/compose.yaml run --rm structurer search DIR WORD --engine basex
name: structurer

x-common: &common
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    BASEX_PASSWORD: ${BASEX_PASSWORD:?Set BASEX_PASSWORD to a password of your choice}
    BASEX_HOST: basex

services:
  basex:
    <<: *common
    command: [basex-server]
    volumes:
      - databases:/var/lib/basex
    healthcheck:
      test: [CMD, python3, -c, "import socket; socket.create_connection(('basex', 1984), 2).recv(1)"]
      interval: 2s
      retries: 30

  structurer:
    <<: *common
    user: ${STRUCTURER_USER:-1000:1000}
    volumes:
      - ${STRUCTURER_DATA:-..}:/data
    depends_on:
      basex:
        condition: service_healthy

volumes:
  databases:
