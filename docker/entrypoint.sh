#!/bin/sh
# `basex-server` runs BaseX. Any other arguments go to structurer, which uses the server at BASEX_HOST if there is one.
set -eu

if [ -n "${BASEX_HOST:-}" ] || [ "${1:-}" = basex-server ]; then
    : "${BASEX_PASSWORD:?Set BASEX_PASSWORD to a password of your choice}"
    password=$(python3 -c 'import os, urllib.parse; print(urllib.parse.quote(os.environ["BASEX_PASSWORD"], safe=""))')
    export STRUCTURER_BASEX="basex://admin:$password@${BASEX_HOST:-127.0.0.1}:${BASEX_PORT:-1984}"
fi

if [ "${1:-}" = basex-server ]; then
    exec python3 -m structurer.query.basex "${BASEX_DATA:-/var/lib/basex}"
fi
exec python3 -m structurer "$@"
