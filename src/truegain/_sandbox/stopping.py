"""Ends everything that one sandbox is running, from any thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Running:
    def __init__(self) -> None:
        self._interrupts: set[Callable[[], None]] = set()

    def stop(self) -> None:
        for interrupt in self._interrupts.copy():
            interrupt()

    @contextmanager
    def stoppable(self, kill: Callable[[], object]) -> Iterator[None]:
        """Let `stop` call `kill`. What the block makes of being stopped is never taken for a result."""
        stopped = threading.Event()

        def interrupt() -> None:
            stopped.set()
            kill()

        self._interrupts.add(interrupt)
        try:
            yield
        finally:
            self._interrupts.discard(interrupt)
            if stopped.is_set():
                raise KeyboardInterrupt
