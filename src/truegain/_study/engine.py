"""One search's loop: ask, propose, tell, evaluate. Each move starts from what is on record."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import TypeVar

from truegain._errors import BadInput, CapReached
from truegain._llm.meter import Meter
from truegain._records import Brief, Part, Proposal, Rationale, Split
from truegain._sandbox import MAX_SOURCE_CHARACTERS
from truegain._stats import RACE, survivors
from truegain._study.brief import brief_hash, briefs
from truegain._study.history import STORED, History, Search, Stored, Trial
from truegain._study.setup import Setup
from truegain._study.workers import Workers

T = TypeVar("T")
R = TypeVar("R")


class Halted(BaseException):
    """Ends a thread whose run was interrupted."""


class Engine:
    def __init__(
        self, history: History, setups: Mapping[tuple[str, str], Setup], meter: Meter, workers: Workers
    ) -> None:
        self.history, self.plan, self.setups = history, history.plan, setups
        self.meter, self.workers = meter, workers
        self.halted = False
        self._lock = threading.Lock()
        self._evaluated: dict[object, Stored | Future[Stored]] = dict(history.evaluations())

    def record(self, kind: str, search: Search, **data: object) -> None:
        if self.halted:  # or a candidate that we killed would go on record as having failed
            raise Halted
        self.history.record(kind, search=search.number, **data)

    def step(self, search: Search) -> bool:
        """Take the next step, or finish one that was cut short. Returns whether another can follow."""
        if search.ended:
            return False
        if all(trial.done for trial in search.trials) or not search.info.search_items:
            if reason := self._reason_to_end(search):
                self.record("ended", search, reason=reason)
                return False
            self.meter.check()
            asked = briefs(self.history, search, len(search.trials))
            self.record("brief", search, parent=asked[0].parent, hashes=[brief_hash(each) for each in asked])
        else:
            asked = []
        trials = [trial for trial in search.trials if trial.step == search.trials[-1].step]
        if self.setups[search.task, search.arm].proposer and not all(trial.proposed for trial in trials):
            asked = asked or briefs(self.history, search, trials[0].number)
            try:
                together(lambda pair: self._propose(search, *pair), list(zip(trials, asked, strict=True)))
            except CapReached:
                self._evaluate_step(search, trials)  # those that were paid for
                raise
        self._evaluate_step(search, trials)
        return all(trial.done for trial in trials)

    def seal(self, search: Search, trial: Trial, rationale: Rationale, *, first: bool) -> None:
        self.record("rationale", search, trial=trial.number, first=first, **asdict(rationale))

    def tell(self, search: Search, trial: Trial, proposal: Proposal) -> None:
        """Put a proposal on record. Its score is never the proposer's to give."""
        put = self.history.ledger.put
        failure = proposal.failure or _flaw(proposal, trial)
        self.record(
            "proposal",
            search,
            trial=trial.number,
            candidate=None if failure else put(proposal.source or ""),
            failure=failure,
            usage=asdict(proposal.usage),
            files={name: put(text) for name, text in proposal.files.items()},
            confinement=proposal.confinement,
        )

    def split(self, search: Search, part: Part, draw: str = "") -> Split:
        # A fixed system's twin would otherwise read its original's cached replies, and show no noise.
        twin = not self.plan.budget and self.plan.arms[search.arm].twin
        return Split(part, search.replicate, self.plan.seed, f"{search.arm}{draw}" if twin else draw)

    def evaluate(self, search: Search, candidate: str, split: Split) -> Stored:
        """Evaluate a candidate, once for all the arms that come to it."""
        key, mine = self.history.key(search, candidate, split), Future[Stored]()
        with self._lock:
            known = self._evaluated.setdefault(key, mine)
        if known is not mine:
            return known.result() if isinstance(known, Future) else known
        try:
            task, source = self.setups[search.task, search.arm].task, self.history.ledger.text(candidate)
            stored = self.history.store(self.workers.evaluate(task, source, split), candidate, split)
        except BaseException as error:
            mine.set_exception(error)
            del self._evaluated[key]
            raise
        self._evaluated[key] = stored
        mine.set_result(stored)
        return stored

    def same_items(self, stored: Stored, baseline: Stored | None) -> Stored:
        """An outcome on other items than the baseline's is no score: it could have left out the hard ones."""
        if stored.error or not baseline or stored.split.share < 1:
            return stored
        own, expected = self.history.items(stored), self.history.items(baseline)
        if expected is None or (own is not None and set(own.index) == set(expected.index)):
            return stored
        return replace(stored, score=None, error="it was not scored on the same items as the baseline")

    def _reason_to_end(self, search: Search) -> str | None:
        if len(search.trials) > self.plan.budget:
            return "budget"
        stalled = self.plan.patience and search.trials[-1].step - search.best.step >= self.plan.patience
        return "patience" if stalled else None

    def _propose(self, search: Search, trial: Trial, brief: Brief) -> None:
        proposer = self.setups[search.task, search.arm].proposer
        if trial.proposed or proposer is None:
            return
        sealed: list[Rationale] = []

        def seal(rationale: Rationale, first: bool = True) -> None:
            if not sealed:
                sealed.append(rationale)
                self.seal(search, trial, rationale, first=first)

        proposal = proposer.propose(brief, seal)
        if proposal.rationale:
            seal(proposal.rationale, first=False)
        self.tell(search, trial, proposal)

    def _evaluate_step(self, search: Search, trials: list[Trial]) -> None:
        if self.plan.race and not all(trial.proposed for trial in trials):
            return
        firsts = {trial.candidate: trial.number for trial in reversed(search.trials)}
        new = [trial for trial in trials if trial.candidate and firsts[trial.candidate] == trial.number]
        shares = self._race(search, new) if self.plan.race and len(new) > 1 else {}
        pending = [trial for trial in new if not trial.done]
        together(lambda trial: self._evaluate_trial(search, trial, shares.get(trial.number, 1.0)), pending)
        for trial in trials:
            if trial.candidate and not trial.done:
                self.record("repeat", search, trial=trial.number, of=firsts[trial.candidate])

    def _evaluate_trial(self, search: Search, trial: Trial, share: float) -> None:
        candidate, split = trial.candidate or "", replace(self.split(search, "search"), share=share)
        outcome = self.same_items(self.evaluate(search, candidate, split), search.trials[0].outcome)
        if outcome.error and trial.number == 0 and self.plan.budget and not self.halted:
            detail = self.history.file(outcome, "exception.txt") or ""
            raise BadInput(f"The starting candidate fails: {outcome.error}\n{detail[-1000:]}".strip())
        if share < 1 and not outcome.error:
            outcome = replace(outcome, barred=f"dropped from the race after {share:.0%} of the items")
        placebo = None
        if self.plan.arms[search.arm].placebo:
            placebo = dump(self.evaluate(search, candidate, self.split(search, "placebo")))
        self.record("outcome", search, trial=trial.number, outcome=dump(outcome), placebo=placebo)

    def _race(self, search: Search, trials: list[Trial]) -> dict[int, float]:
        """The share of the items after which each laggard dropped. Cached replies carry between stages."""
        racing, dropped = trials, dict[int, float]()
        for stage, share in enumerate(RACE[:-1]):
            split = replace(self.split(search, "search"), share=share)

            def lag(trial: Trial, split: Split = split) -> tuple[bool, float]:
                outcome = self.evaluate(search, trial.candidate or "", split)
                return bool(outcome.error or outcome.barred), search.gain(outcome.score or 0, 0)

            ranked = sorted(zip(together(lag, racing), racing, strict=True), key=lambda pair: pair[0])
            keep = survivors(len(trials), stage)
            dropped |= {trial.number: share for _, trial in ranked[keep:]}
            racing = [trial for _, trial in ranked[:keep]]
        return dropped


def dump(stored: Stored) -> object:
    return STORED.dump_python(stored, mode="json")


def together(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Run all to their end, even where one fails, so that paid work is kept."""
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(len(items), 8)) as pool:
        futures = [pool.submit(function, item) for item in items]
    return [future.result() for future in futures]


def _flaw(proposal: Proposal, trial: Trial) -> str | None:
    if not trial.rationale or not all(line.strip() for line in asdict(trial.rationale).values()):
        return "the proposal has no whole rationale"
    if not (proposal.source or "").strip():
        return "the proposal has no candidate"
    too_long = len(proposal.source or "") > MAX_SOURCE_CHARACTERS
    return f"the candidate is longer than {MAX_SOURCE_CHARACTERS:,} characters" if too_long else None
