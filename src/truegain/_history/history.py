"""A run's state, replayed from its events."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from truegain._core import events
from truegain._core.events import Event
from truegain._core.records import Usage
from truegain._core.results import BriefDecision, Decision, Verdict
from truegain._errors import BadInput
from truegain._history.formats import decoded, encoded
from truegain._history.frozen import Frozen
from truegain._history.searches import Search
from truegain._history.store import Store
from truegain._ledger import Entry, Ledger
from truegain._plan.plan import Plan


class History:
    """Events go in through `record` alone, so a running engine and a later reader see the same."""

    frozen: Frozen
    plan: Plan

    def __init__(self, ledger: Ledger, *, replay: bool = True) -> None:
        self.ledger, self.store = ledger, Store(ledger)
        self.searches: list[Search] = []  # empty until a plan is registered
        self.paid = Usage()
        self.upgrades: list[events.Upgraded] = []
        self.stopped: events.Stopped | None = None  # why the last command ended early
        self.look: events.Looked | None = None
        self.decision: Decision | BriefDecision | None = None
        self.drawn = 0  # items, for people to score
        self.corrected: Verdict | None = None  # by their scores
        self._listeners: list[Callable[[Event], None]] = []
        self._lock = threading.RLock()
        try:
            for entry in ledger.entries() if replay else ():
                self.apply(entry)
        except (LookupError, ValueError, TypeError, AttributeError):
            raise BadInput(f"The ledger is damaged. See: truegain verify {ledger.folder}") from None

    @property
    def finished(self) -> bool:
        return self.decision is not None

    def record(self, event: Event) -> None:
        with self._lock:
            self.apply(self.ledger.append(*encoded(event)))
            for listener in self._listeners:
                listener(event)

    @contextmanager
    def heard_by(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """It is called after each event, and no other is recorded meanwhile."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def apply(self, entry: Entry) -> None:
        event = decoded(entry)
        if not isinstance(event, events.Paid | events.Upgraded):
            self.stopped = None
        match event:
            case events.InSearch():
                search = self.searches[event.search]
                search.apply(event)
                if isinstance(event, events.Closed):
                    search.upgrades_at_closing[event.role] = len(self.upgrades)
            case events.Drawn():
                self.drawn = max(self.drawn, event.count)
            case events.Labelled():
                self.corrected = event.verdict
            case events.Looked():
                self.look = event
            case events.Registered():
                self.frozen = Frozen(event, entry.data, self.store)
                self.plan, self.searches = self.frozen.plan, self.frozen.new_searches()
                self.upgrades = []
            case events.Upgraded():
                self.upgrades.append(event)
            case events.Paid():
                self.paid += event
            case events.Stopped():
                self.stopped = event
            case Decision() | BriefDecision():
                self.decision = event

    def select(self, task: str, arm: str) -> list[Search]:
        """An arm's replicates."""
        return [search for search in self.searches if (search.task, search.arm) == (task, arm)]


@contextmanager
def read(folder: Path) -> Iterator[History]:
    with Ledger(folder) as ledger:
        history = History(ledger)
        if not history.searches:
            raise BadInput(f"{folder} holds no plan yet.")
        yield history
