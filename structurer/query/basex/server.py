"""A private BaseX server: on loopback, with a free port and a random password, for as long as one engine is open."""

import hashlib
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from structurer.errors import StructurerError
from structurer.query.basex.connection import Address, Connection, Unreachable, md5

_DEBIAN_JAR = Path("/usr/share/java/basex.jar")
# From the folder above bin/: BaseX's own zip, Homebrew, Linux distributions.
_JAR_PLACES = ("BaseX.jar", "libexec/BaseX.jar", "share/java/basex.jar", "share/java/basex/BaseX.jar")
_WRAPPED_JAVA = re.compile(rb'JAVA_HOME="(?:\$\{JAVA_HOME:-)?([^"$}]+)')
_USERS = "users.xml"
_START_SECONDS = 60


def find_jar() -> Path:
    if setting := os.environ.get("STRUCTURER_BASEX_JAR"):
        if not Path(setting).is_file():
            raise StructurerError(f"STRUCTURER_BASEX_JAR names {setting}, which is not a file.")
        return Path(setting).resolve()
    beside = [script.parents[1] / place for script in _scripts()[:1] for place in _JAR_PLACES]
    for jar in (*beside, _DEBIAN_JAR):
        if jar.is_file():
            return jar
    raise StructurerError(
        "BaseX is not installed: run 'apt install basex' or 'brew install basex', or set STRUCTURER_BASEX_JAR."
    )


def _scripts() -> list[Path]:
    return [Path(script).resolve() for script in map(shutil.which, ("basexserver", "basex")) if script]


def find_java() -> str:
    """Homebrew's is not on PATH, where macOS has a stub: only its wrapper of BaseX names it."""
    wrapped = [os.fsdecode(home) for script in _scripts() for home in _WRAPPED_JAVA.findall(script.read_bytes())]
    folders = [str(Path(home, "bin")) for home in (os.environ.get("JAVA_HOME"), *wrapped) if home]
    if found := shutil.which("java", path=os.pathsep.join([*folders, *os.get_exec_path()])):
        return found
    raise StructurerError("BaseX needs Java: run 'apt install default-jre-headless', or set JAVA_HOME.")


def prepare_server(jar: Path, address: Address, home: Path, data: Path) -> list[str]:
    """Make the address's user the only one, and return the command that starts the server."""
    options = [f"-Dorg.basex.path={home}", f"-Dorg.basex.DBPATH={data.absolute()}", f"-Djava.io.tmpdir={home}"]
    options += ["-XX:-UsePerfData", "-Dfile.encoding=UTF-8", "-Duser.language=en"]
    options += ["-cp", os.pathsep.join([str(jar), str(jar.parent / "lib" / "*")])]
    command = [find_java(), *options, "org.basex.BaseXServer", f"-n{address.host}", f"-p{address.port}", "-z"]
    _write_users(data / _USERS, address)
    return command


@contextmanager
def private_server(jar: Path, data: Path | None) -> Iterator[Address]:
    """Databases are kept in `data`, or else die with the server. Only one server at a time may start on it."""
    with tempfile.TemporaryDirectory(prefix="structurer-basex-") as home, tempfile.TemporaryFile() as log:
        address = Address("127.0.0.1", free_port(), "admin", secrets.token_urlsafe(24))
        data = data or Path(home)
        server = prepare_server(jar, address, Path(home), data)
        keeper = [sys.executable, "-IS", str(Path(__file__).with_name("keeper.py")), home, *server]
        # In a session of its own, so that Ctrl-C reaches this process alone.
        with subprocess.Popen(
            keeper, bufsize=0, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as process:
            try:
                if not _started(process, address):
                    log.seek(0)
                    said = " ".join(log.read(400).decode(errors="replace").split())
                    raise StructurerError(f"BaseX ({jar}) did not start. {said}".strip())
                # The server has read it, and the hashes in it would let others log in.
                (data / _USERS).unlink(missing_ok=True)
                yield address
            finally:
                # A forked child may hold the pipe open, so closing it is not enough.
                process.communicate(b".")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _write_users(path: Path, address: Address) -> None:
    """Without this file, BaseX 9 lets admin/admin in."""
    salt = str(secrets.randbits(48))
    salted = hashlib.sha256((salt + address.password).encode()).hexdigest()
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    path.write_text(
        f'<users><user name="{address.user}" permission="admin">'
        f'<password algorithm="digest"><hash>{md5(f"{address.user}:BaseX:{address.password}")}</hash></password>'
        f'<password algorithm="salted-sha256"><salt>{salt}</salt><hash>{salted}</hash></password></user></users>'
    )


def _started(process: "subprocess.Popen[bytes]", address: Address) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            Connection(address).close()
        except Unreachable:
            time.sleep(0.01)
        else:
            return True
    return False
