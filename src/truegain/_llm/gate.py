"""How many requests a server gets at once, and when: fewer after it turns one away, and then more again."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

FALL = 0.7  # the share of the requests at once that is left after a server turns one away
RISE = 1.0  # the requests added for each round that succeeds
CROWDED_RISE = 0.1  # slower, because a full context ends every request under way
POLL_SHARE = 0.15  # a busy server is asked again after this share of the wait so far
SHORTEST_POLL, LONGEST_POLL = 0.05, 2.0


class Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._limit = math.inf
        self._rise = RISE
        self._fell_at = -math.inf
        self._lone = 0  # requests that want the server to themselves, waiting or running
        self._opens_at = -math.inf
        self._busy_since: float | None = None
        self._last_wait = 0.0

    @contextmanager
    def turn(self, concurrency: int, *, alone: bool) -> Iterator[float]:
        """Waits for room, and gives the time at which the request starts."""
        with self._changed:
            self._lone += alone
            while True:
                closed_for = self._opens_at - time.monotonic()
                if closed_for <= 0 and self._has_room(concurrency, alone):
                    break
                self._changed.wait(closed_for if closed_for > 0 else None)
            self._running += 1
            started = time.monotonic()
            if self._busy_since is not None:  # one at a time finds out whether it is still busy
                self._opens_at = started + self._poll(started - self._busy_since)
        try:
            yield started
        finally:
            with self._changed:
                self._running -= 1
                self._lone -= alone
                self._changed.notify_all()

    def passed(self, started: float) -> None:
        with self._changed:
            self._limit += self._rise / self._limit
            if self._busy_since is not None and started > self._busy_since:
                self._last_wait = started - self._busy_since
                self.open()

    def busy(self, started: float, concurrency: int, wait: float) -> None:
        """The server turned a request away, so all pause: for as long as it asks, or about as long as last time."""
        with self._changed:
            now = time.monotonic()
            if self._busy_since is None:
                self._busy_since = now
                self._fall(started, concurrency, RISE)
                wait = wait or min(LONGEST_POLL, 0.8 * self._last_wait)
            self._opens_at = max(self._opens_at, now + wait, now + self._poll(now - self._busy_since))

    def crowded(self, started: float, concurrency: int) -> None:
        with self._changed:
            self._fall(started, concurrency, CROWDED_RISE)

    def open(self) -> None:
        with self._changed:
            self._busy_since, self._opens_at = None, -math.inf
            self._changed.notify_all()

    def _has_room(self, concurrency: int, alone: bool) -> bool:
        if alone:
            return not self._running
        return not self._lone and self._running + 1 <= min(concurrency, self._limit)

    def _fall(self, started: float, concurrency: int, rise: float) -> None:
        if started > self._fell_at:  # an earlier request tells nothing about the present limit
            self._limit = max(1.0, FALL * min(self._limit, concurrency))
            self._fell_at, self._rise = time.monotonic(), rise

    def _poll(self, waited: float) -> float:
        return min(LONGEST_POLL, max(SHORTEST_POLL, POLL_SHARE * waited))
