"""Run as a script: runs a server, and kills it when standard input gives a byte or ends.

The pipe ends however its owner dies, so even kill -9 leaves no server behind.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading


def keep(scratch: str, *command: str) -> None:
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    signal.signal(signal.SIGTERM, lambda *_: server.kill())

    def kill_when_told() -> None:
        os.read(0, 1)
        # A busy BaseX ignores SIGTERM, and a database is whole before it gets its name.
        server.kill()

    threading.Thread(target=kill_when_told, daemon=True).start()
    server.wait()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    keep(*sys.argv[1:])
