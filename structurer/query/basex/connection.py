"""basexclient, with time limits, streamed input and an end to its wait for a dead server."""

import hashlib
import math
import os
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from BaseXClient.BaseXClient import Session, SocketWrapper

from structurer.errors import StructurerError

_DEFAULT_PORT = 1984
_DEFAULT_TIMEOUT_SECONDS = 300
_LOGIN_SECONDS = 10
_CREATE, _PUT_BINARY = b"\x08", b"\x0d"


class Refusal(StructurerError):
    """BaseX answered with an error. The connection is still good."""


class Unreachable(StructurerError):
    """Nothing listens at the address."""


class Dropped(StructurerError):
    """The server closed the connection."""


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    user: str
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urlsplit(url.strip())
            if parts.scheme == "basex" and parts.hostname and parts.username and parts.password is not None:
                port = parts.port or _DEFAULT_PORT
                return cls(parts.hostname, port, unquote(parts.username), unquote(parts.password))
        except ValueError:
            pass
        raise StructurerError(
            "STRUCTURER_BASEX must read basex://user:password@host:port. Percent-encode / ? # % [ ] in the password."
        )

    def __str__(self) -> str:
        return f"BaseX at {self.host}:{self.port}"


def timeout_seconds() -> float:
    setting = os.environ.get("STRUCTURER_BASEX_TIMEOUT") or str(_DEFAULT_TIMEOUT_SECONDS)
    try:
        if 0 < float(setting) < math.inf:
            return min(float(setting), 1e8)
    except ValueError:
        pass
    raise StructurerError(f"STRUCTURER_BASEX_TIMEOUT must be a number of seconds above 0, not '{setting}'.")


class _Socket:
    """The client takes 0 bytes for "not yet", and would spin for ever."""

    def __init__(self, connected: socket.socket) -> None:
        self.sendall, self._receive = connected.sendall, connected.recv_into

    def recv_into(self, buffer: bytearray) -> int:
        if count := self._receive(buffer):
            return count
        raise ConnectionResetError(0, "it closed the connection")


class Connection:
    def __init__(self, address: Address) -> None:
        self.address, self.is_open = address, True
        self._timeout, self._lock = timeout_seconds(), threading.Lock()
        login_seconds = min(self._timeout, _LOGIN_SECONDS)
        try:
            self._socket = socket.create_connection((address.host, address.port), login_seconds)
        except (OSError, UnicodeError) as error:
            raise Unreachable(f"{address} cannot be reached: {getattr(error, 'strerror', None) or error}.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Session's constructor would open a socket of its own, with no time limit.
        self._session: Any = Session.__new__(Session)
        self._session._Session__swrapper = SocketWrapper(_Socket(self._socket))
        with self._exchange(login_seconds):
            realm, _, nonce = self._session.recv_c_str().partition(":")
            self._session.send(f"{address.user}\0{md5(md5(f'{address.user}:{realm}:{address.password}') + nonce)}")
            if not self._session.server_response_success():
                raise StructurerError(
                    f"{address} refused the user '{address.user}' or the password. If both are right, the server "
                    "keeps no digest of that password, and Structurer logs in by digest only: have the server store "
                    "one, and set the password again."
                )

    def close(self) -> None:
        self.is_open = False
        self._socket.close()

    def command(self, command: str) -> str:
        with self._exchange(self._timeout):
            return str(self._session.execute(command))

    def query(self, source: str, **variables: str) -> str:
        """No value may hold U+0000 to U+0002, which the protocol reads as separators. JSON never does."""
        return self._executed(source, variables, with_plan=False)

    def plan(self, source: str, **variables: str) -> str:
        """Run a query, and return how BaseX ran it."""
        self.command("SET XMLPLAN true")
        try:
            return self._executed(source, variables, with_plan=True)
        finally:
            self.command("SET XMLPLAN false")

    def _executed(self, source: str, variables: dict[str, str], with_plan: bool) -> str:
        with self._exchange(self._timeout):
            query = self._session.query(source)
            for name, value in variables.items():
                query.bind(name, value)
            # The server forgets a query that fails, so only one that succeeds is closed.
            result = query.execute()
            answer = str(query.info() if with_plan else result)
            query.close()
            return answer

    def create(self, database: str, blocks: Iterable[bytes], extra_seconds: float) -> None:
        """Create a database from a stream of UTF-8, and open it. The server is silent while it indexes."""
        self._upload(_CREATE, database, blocks, self._timeout + extra_seconds)

    def put_binary(self, path: str, text: str) -> None:
        self._upload(_PUT_BINARY, path, [text.encode()], self._timeout)

    def _upload(self, code: bytes, name: str, blocks: Iterable[bytes], seconds: float) -> None:
        with self._exchange(self._timeout):
            self._socket.sendall(code + name.encode() + b"\0")
            for block in blocks:
                self._socket.sendall(block)
            self._socket.sendall(b"\0")
            self._socket.settimeout(seconds)
            info = self._session.recv_c_str()
            if not self._session.server_response_success():
                raise OSError(info)

    @contextmanager
    def _exchange(self, seconds: float) -> Iterator[None]:
        """After an exchange that was cut short, the next answer would be this one's. So the connection is closed."""
        with self._lock:
            if not self.is_open:
                raise StructurerError(f"The connection to {self.address} is closed.")
            self._socket.settimeout(seconds)
            try:
                yield
            except BaseException as error:
                if type(error) is OSError and error.errno is None:
                    raise Refusal(str(error).strip()) from None
                waited = self._socket.gettimeout()
                self.close()
                if isinstance(error, TimeoutError):
                    raise StructurerError(
                        f"{self.address} did not answer in {waited:g} s. "
                        "For a slow query, set STRUCTURER_BASEX_TIMEOUT to more seconds."
                    ) from None
                if isinstance(error, OSError | UnicodeDecodeError):
                    failure = Dropped if isinstance(error, ConnectionError) else StructurerError
                    raise failure(f"{self.address} failed: {getattr(error, 'strerror', error)}.") from None
                raise


def md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
