"""On Linux, a guest is a fork of a warm server: one server for each driver, started when first needed."""

import atexit
import json
import os
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from . import system
from .command import Reader
from .faults import ServerLost
from .kept import Kept
from .link import Link


class Server:
    def __init__(self, driver: Path) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        orders = {
            "driver": str(driver),
            "libraries": system.libraries(),
            "readable": system.readable() if system.confined() else None,
            "control": theirs.fileno(),
        }
        with theirs:
            self._kept = Kept(
                system.python("server"),
                system.environment(),
                stdin=json.dumps(orders).encode(),
                pass_fds=[theirs.fileno()],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        self._log = Reader(self._kept.process.stdout)
        self.closed = False

    def fork(self, memory_mb: int, ends: list[socket.socket]) -> None:
        with suppress(OSError):  # A dead server shows as a guest that never answers.
            socket.send_fds(self._control, [str(memory_mb).encode()], [end.fileno() for end in ends])

    def close(self) -> str:
        """End the server and all its guests, and return what it printed."""
        self.closed = True
        self._control.close()
        self._kept.close()
        return self._log.text()


class ForkedProcess:
    """Closing `_lifeline` has the server kill the guest. The server answers on it how the guest ended."""

    def __init__(self, driver: Path, memory_mb: int) -> None:
        self._server = server_for(driver)
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self._server.fork(memory_mb, list(theirs))
        for end in theirs:
            end.close()
        self.link = Link(ours[0], ours[1])
        self._lifeline = ours[2]

    def kill(self) -> None:
        self.link.cut()
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def close(self, wait: bool = True) -> int | str:
        """The exit code, or the name of the limit that the guest was killed for."""
        try:
            self._lifeline.shutdown(socket.SHUT_WR)
            return json.loads(self._lifeline.recv(64)) if wait else 0
        except (OSError, ValueError):
            raise ServerLost(f"The sandbox's server ended. {self._server.close()}".strip()) from None
        finally:
            self._lifeline.close()
            self.link.close()


_servers: dict[Path, Server] = {}
_lock = threading.Lock()


def server_for(driver: Path) -> Server:
    with _lock:
        if driver not in _servers or _servers[driver].closed:
            _servers[driver] = Server(driver)
        return _servers[driver]


@atexit.register
def close_servers() -> None:
    while _servers:
        _servers.popitem()[1].close()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_servers.clear)
