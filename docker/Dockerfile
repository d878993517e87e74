# One image for the BaseX server and for the tool. Build it from the project's root.
FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends basex python3-venv \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY structurer /src/structurer
COPY queries /src/queries
RUN python3 -m venv /opt/structurer && /opt/structurer/bin/pip install --no-cache-dir /src

COPY docker/entrypoint.sh /usr/local/bin/entrypoint.sh
RUN useradd --create-home --uid 1000 structurer && install -d -o structurer /var/lib/basex /data

ENV PATH=/opt/structurer/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba
USER structurer
WORKDIR /data
ENTRYPOINT ["entrypoint.sh"]
CMD ["--help"]
