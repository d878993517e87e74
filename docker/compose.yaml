# BASEX_PASSWORD=… docker compose -f docker/compose.yaml run --rm structurer search DIR WORD --engine basex
# BASEX_PASSWORD=… STRUCTURER_TOKEN=… STRUCTURER_CORPUS=DIR docker compose -f docker/compose.yaml up workbench
name: structurer

x-common: &common
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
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

  structurer: &tool
    <<: *common
    user: ${STRUCTURER_USER:-1000:1000}
    volumes:
      - ${STRUCTURER_DATA:-..}:/data
    depends_on:
      basex:
        condition: service_healthy

  # Started only by name. It refuses to start without a token.
  workbench:
    <<: *tool
    profiles: [workbench]
    command: [serve, "${STRUCTURER_CORPUS:-corpus}", --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      STRUCTURER_TOKEN: ${STRUCTURER_TOKEN:-}
    ports:
      - ${STRUCTURER_PUBLISH:-127.0.0.1:8000}:8000

volumes:
  databases:
