"""Ends everything that is running, from any thread."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_running: set[Callable[[], object]] = set()
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_running.clear)


def stop_all() -> None:
    """Kill every guest and command now. Whoever waits for one gets `KeyboardInterrupt`."""
    for stop in _running.copy():
        stop()


@contextmanager
def stoppable(stop: Callable[[], object]) -> Iterator[None]:
    """Let `stop_all` call `stop`. What the block makes of being stopped is never taken for a result."""
    stopped = threading.Event()

    def interrupt() -> None:
        stopped.set()
        stop()

    _running.add(interrupt)
    try:
        yield
    finally:
        _running.discard(interrupt)
        if stopped.is_set():
            raise KeyboardInterrupt
