"""One server, shared by all who call it: how many calls it has at once, and how long it is waited for."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from truegain._llm.failure import Failure

T = TypeVar("T")

MIN_TRIES = 3
UNREACHED_SECONDS = 1.0  # a server that was never reached is most likely not there
UNPROVEN_SECONDS = 6.0  # and one that has only ever failed is most likely broken
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 5.0


class Endpoint:
    def __init__(self) -> None:
        self._calls = 0
        self._room = threading.Condition()
        self._has_worked = False
        # Shared, so that the calls queued behind an outage do not each sit through one.
        self._failing_since: float | None = None
        self._jitter = random.Random()

    @contextmanager
    def slot(self, concurrency: int) -> Iterator[None]:
        with self._room:
            self._room.wait_for(lambda: self._calls < concurrency)
            self._calls += 1
        try:
            yield
        finally:
            with self._room:
                self._calls -= 1
                self._room.notify_all()

    def persist(self, request: Callable[[], T], retry_seconds: float) -> T:
        """Repeat a request until it works, fails for good, or has failed for too long."""
        since = None
        for tries in itertools.count(1):
            try:
                result = request()
                break
            except Failure as failure:
                if not failure.may_pass:
                    raise
                self._failing_since = self._failing_since or time.monotonic()
                since = since or self._failing_since
                left = since + self._patience(failure, retry_seconds) - time.monotonic()
                if (left <= 0 and tries >= MIN_TRIES) or failure.wait > retry_seconds + 1:
                    raise
                time.sleep(max(failure.wait, min(self._pause(tries), max(left, FIRST_PAUSE))))
        self._has_worked, self._failing_since = True, None
        return result

    def _patience(self, failure: Failure, retry_seconds: float) -> float:
        if self._has_worked or failure.status == 429:
            return retry_seconds
        return min(retry_seconds, UNPROVEN_SECONDS if failure.status else UNREACHED_SECONDS)

    def _pause(self, tries: int) -> float:
        return min(LONGEST_PAUSE, FIRST_PAUSE * 2.0 ** min(tries - 1, 10)) * self._jitter.uniform(0.75, 1)
