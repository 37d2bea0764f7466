"""The run's running total of tokens, money and time, and its caps."""

import threading
import time
from collections.abc import Callable

from pydantic import PositiveFloat, PositiveInt

from truegain._core.records import Usage
from truegain._errors import CapReached
from truegain._options import Options


class Caps(Options):
    money: PositiveFloat | None = None  # US dollars
    tokens: PositiveInt | None = None
    minutes: PositiveFloat | None = None  # of one command


class Meter:
    def __init__(self, caps: Caps | None = None) -> None:
        self.caps = caps or Caps()
        self.total = Usage()
        self.on_paid: Callable[[Usage], None] = lambda usage: None
        self._started = time.monotonic()
        self._counted: set[str] = set()
        self._lock = threading.Lock()

    def add(self, usage: Usage, key: str = "") -> None:
        """Count what was paid for. `key` is that of the reply in the cache."""
        with self._lock:
            self.total += usage
            self._counted.add(key)
        self.on_paid(usage)

    def add_cached(self, usage: Usage, key: str) -> None:
        """A reply counts once in a run, however often it is read."""
        with self._lock:
            if key not in self._counted:
                self.total += usage
                self._counted.add(key)

    def check(self) -> None:
        """Raise once a cap is reached. Calls under way finish, so a run can overshoot by those."""
        caps = self.caps
        if caps.money and self.total.money >= caps.money:
            raise CapReached(f"the cap of ${caps.money:g} was reached")
        if caps.tokens and self.total.tokens >= caps.tokens:
            raise CapReached(f"the cap of {caps.tokens:,} tokens was reached")
        if caps.minutes and time.monotonic() - self._started >= 60 * caps.minutes:
            raise CapReached(f"the cap of {caps.minutes:g} minutes was reached")
