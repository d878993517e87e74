"""`python -m structurer.query.basex DATA` becomes the server that STRUCTURER_BASEX names. Containers start it so."""

import os
import sys
from pathlib import Path

from structurer.errors import StructurerError
from structurer.query.basex.connection import Address
from structurer.query.basex.server import find_jar, prepare_server

try:
    data = Path(sys.argv[1])
    data.mkdir(parents=True, exist_ok=True)
    command = prepare_server(find_jar(), Address.parse(os.environ["STRUCTURER_BASEX"]), data, data)
except StructurerError as error:
    sys.exit(f"Error: {error}")
os.execv(command[0], command)
