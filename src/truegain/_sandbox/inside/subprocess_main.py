"""A guest that is a fresh interpreter."""

import json
import os
import socket
import sys

from .driver import Driver


def main() -> None:
    orders = json.load(sys.stdin)
    driver = Driver(orders["driver"], orders["libraries"])
    messages, printed = (_connect(orders["address"], token) for token in orders["tokens"])
    if sys.platform == "win32":  # A socket is no file descriptor there.
        sys.stdout = sys.stderr = printed.makefile("w", encoding="utf-8", errors="replace")
    else:
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
    driver.serve(messages)


def _connect(address: tuple[str, int], token: str) -> socket.socket:
    connection = socket.create_connection((address[0], address[1]))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.sendall(token.encode())
    return connection
