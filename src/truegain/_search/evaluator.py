"""Evaluating a candidate, once for all the arms that come to it."""

import threading
from concurrent.futures import Future
from dataclasses import replace

from truegain._core.events import Stored
from truegain._core.items import have_same_ids
from truegain._core.records import Split
from truegain._history import History, Search
from truegain._history.evaluations import Key, key_of, on_record
from truegain._plan.setup import Setups
from truegain._search.workers import Workers


class Evaluator:
    def __init__(self, history: History, setups: Setups, workers: Workers) -> None:
        self._history, self._setups, self._workers = history, setups, workers
        self._known: dict[Key, Stored | Future[Stored]] = dict(on_record(history))
        self._lock = threading.Lock()

    def evaluate(self, search: Search, candidate: str, split: Split) -> Stored:
        key, mine = key_of(self._history, search, candidate, split), Future[Stored]()
        with self._lock:
            known = self._known.setdefault(key, mine)
        if known is not mine:
            return known.result() if isinstance(known, Future) else known
        try:
            stored = self._afresh(search, candidate, split)
        except BaseException as error:
            mine.set_exception(error)
            del self._known[key]
            raise
        self._known[key] = stored
        mine.set_result(stored)
        return stored

    def on_same_items(self, stored: Stored, baseline: Stored | None) -> Stored:
        """An outcome on other items than the baseline's is no score: it could have left out the hard ones."""
        if stored.error or not baseline or stored.split.share < 1:
            return stored
        own, expected = self._history.store.items(stored), self._history.store.items(baseline)
        if expected is None or (own is not None and have_same_ids(own, expected)):
            return stored
        return replace(stored, score=None, error="it was not scored on the same items as the baseline")

    def _afresh(self, search: Search, candidate: str, split: Split) -> Stored:
        store, task = self._history.store, self._setups[search.task, search.arm].task
        outcome = self._workers.evaluate(task, store.candidate(candidate, search.info), split)
        return store.put_outcome(outcome, candidate, split)
