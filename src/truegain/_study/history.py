"""What a ledger says has happened: its events, replayed into searches and trials."""

import io
import json
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from truegain._errors import BadInput
from truegain._ledger import Event, Ledger
from truegain._records import Evidence, Outcome, Rationale, Split, TaskInfo, Usage, canonical
from truegain._study.plan import Plan


@dataclass(frozen=True, slots=True)
class Stored:
    """An outcome as the ledger holds it: the hash of a blob stands for each text, and for the items."""

    candidate: str
    split: Split
    score: float | None
    error: str | None
    items: str | None
    metrics: Mapping[str, float]
    evidence: tuple[Evidence, ...]
    files: Mapping[str, str]
    warnings: tuple[str, ...]
    barred: str | None
    confinement: str
    usage: Usage


STORED, INFO = TypeAdapter(Stored), TypeAdapter(TaskInfo)


@dataclass(slots=True)
class Trial:
    number: int
    step: int = 0
    parent: int | None = None
    brief: str = ""  # its hash
    rationale: Rationale | None = None
    sealed_first: bool = False  # the rationale was on record before the edit was made
    candidate: str | None = None
    failure: str | None = None  # why the proposer gave no candidate
    repeat_of: int | None = None
    usage: Usage = field(default_factory=Usage)
    files: Mapping[str, str] = field(default_factory=dict)
    confinement: str = ""
    outcome: Stored | None = None
    placebo: Stored | None = None

    @property
    def proposed(self) -> bool:
        return bool(self.candidate or self.failure)

    @property
    def done(self) -> bool:
        return bool(self.outcome or self.failure)

    @property
    def score(self) -> float | None:
        return self.outcome.score if self.outcome else None

    @property
    def error(self) -> str | None:
        return self.outcome.error if self.outcome else self.failure

    @property
    def status(self) -> str:
        if not self.done:
            return "pending"
        if self.repeat_of is not None:
            return "repeat"
        return "failed" if self.error else "barred" if self.outcome and self.outcome.barred else "ok"


@dataclass
class Search:
    number: int
    task: str
    arm: str
    replicate: int
    info: TaskInfo
    trials: list[Trial]
    ended: str | None = None  # why no more trials are made
    winner: Trial | None = None
    # Evaluations after the winner was fixed, by role: "baseline", "winner", "winner pair-3" and so on.
    closing: dict[str, Stored] = field(default_factory=dict)

    def gain(self, before: float, after: float) -> float:
        return before - after if self.info.metric.minimise else after - before

    @property
    def best(self) -> Trial:
        """The earliest of the best trials that may win, or else the baseline."""
        fit = [trial for trial in self.trials if trial.status == "ok"]
        return max(fit, key=lambda trial: self.gain(0, trial.score or 0), default=self.trials[0])

    @property
    def shown(self) -> list[Trial]:
        """The finished trials. A system with no items to search on has only its holdout's outcome to show."""
        if not self.info.search_items and "winner" in self.closing:
            return [replace(self.trials[0], outcome=self.closing["winner"])]
        return [trial for trial in self.trials if trial.done]

    @property
    def spent(self) -> list[Trial]:
        """The trials that count against the budget."""
        return [trial for trial in self.trials[1:] if trial.done]


class History:
    """Events go in through `record` alone, so a running engine and a later reader see the same."""

    def __init__(self, ledger: Ledger, *, replay: bool = True) -> None:
        self.ledger = ledger
        self.frozen: dict[str, Any] = {}
        self.searches: list[Search] = []
        self.paid = Usage()
        self.stops: list[dict[str, Any]] = []
        self.stopped: str | None = None  # why the last command ended early
        self.verdict: dict[str, Any] | None = None
        self.on_event: Callable[[Event], None] = lambda event: None
        self._lock = threading.RLock()
        try:
            for event in ledger.events() if replay else ():
                self.apply(event)
        except (LookupError, ValueError, TypeError, AttributeError):
            raise BadInput(f"The ledger is damaged. See: truegain verify {ledger.folder}") from None

    def record(self, kind: str, **data: Any) -> None:
        with self._lock:
            event = self.ledger.append(kind, data)
            self.apply(event)
            self.on_event(event)

    def apply(self, event: Event) -> None:
        data = dict(event.data)
        if event.kind != "paid":
            self.stopped = None
        if "search" in data:
            self._apply_to(self.searches[data.pop("search")], event.kind, data)
        elif event.kind == "plan":
            self._start(data)
        elif event.kind == "paid":
            self.paid += Usage(**data)
        elif event.kind == "stopped":
            self.stopped = data["reason"]
            self.stops.append(data)
        elif event.kind == "verdict":
            self.verdict = data

    def _start(self, frozen: dict[str, Any]) -> None:
        self.frozen = frozen
        self.plan = Plan.model_validate(frozen["settings"] | {"arm": dict(frozen["arms"])})
        setups = [(setup, INFO.validate_json(self.ledger.get(setup["info"]))) for setup in frozen["setups"]]
        self.searches = []
        for replicate in range(self.plan.replicates):
            for setup, info in setups:
                start = [Trial(0, candidate=setup["start"])]
                self.searches.append(Search(len(self.searches), setup["task"], setup["arm"], replicate, info, start))

    def _apply_to(self, search: Search, kind: str, data: dict[str, Any]) -> None:
        trial = search.trials[data.pop("trial", 0)]
        match kind:
            case "brief":
                first, step = len(search.trials), search.trials[-1].step + 1
                for slot, brief in enumerate(data["hashes"]):
                    search.trials.append(Trial(first + slot, step, data["parent"], brief))
            case "rationale":
                trial.sealed_first = data.pop("first")
                trial.rationale = Rationale(**data)
            case "proposal":
                trial.candidate, trial.failure = data["candidate"], data["failure"]
                trial.usage, trial.files = Usage(**data["usage"]), data["files"]
                trial.confinement = data["confinement"]
            case "outcome":
                trial.outcome = STORED.validate_python(data["outcome"])
                trial.placebo = data["placebo"] and STORED.validate_python(data["placebo"])
            case "repeat":
                earlier = search.trials[data["of"]]
                trial.repeat_of, trial.outcome, trial.placebo = (
                    earlier.number,
                    earlier.outcome,
                    earlier.placebo,
                )
            case "ended":
                search.ended = data["reason"]
            case "winner":
                search.winner = trial
            case "closing":
                search.closing[data["role"]] = STORED.validate_python(data["outcome"])

    def select(self, task: str, arm: str) -> list[Search]:
        return [search for search in self.searches if (search.task, search.arm) == (task, arm)]

    def evaluations(self) -> Iterator[tuple[tuple[str, str, str, Split], Stored]]:
        """Every outcome on record, with the key under which arms share it."""
        for search in self.searches:
            tried = [stored for trial in search.trials for stored in (trial.outcome, trial.placebo) if stored]
            for stored in [*tried, *search.closing.values()]:
                yield self.key(search, stored.candidate, stored.split), stored

    def key(self, search: Search, candidate: str, split: Split) -> tuple[str, str, str, Split]:
        return search.task, repr(self.plan.arms[search.arm].task), candidate, split

    @property
    def usage(self) -> Usage:
        """Tokens count cached calls too. Money counts calls whose trial was cut short too."""
        proposing = sum((trial.usage for search in self.searches for trial in search.trials), Usage())
        total = sum((stored.usage for stored in dict(self.evaluations()).values()), proposing)
        return total + Usage(money=max(0.0, self.paid.money - total.money))

    @property
    def untouched(self) -> bool:
        """Whether nothing was proposed, paid for or held out, so that another plan may take its place."""
        tried = any(trial.proposed for search in self.searches for trial in search.trials[1:])
        return not (tried or self.paid.money or any(search.closing for search in self.searches))

    def store(self, outcome: Outcome, candidate: str, split: Split) -> Stored:
        if not isinstance(outcome, Outcome) or not isinstance(outcome.items, pd.DataFrame | None):
            raise BadInput("A task's `evaluate` must return an Outcome, whose `items` is a DataFrame or None.")
        put = self.ledger.put
        scored = not outcome.error and outcome.score is not None and math.isfinite(outcome.score)
        unscored = None if split.part == "final" else "its score is not a finite number"
        return Stored(
            candidate=candidate,
            split=split,
            score=float(outcome.score or 0) if scored else None,
            error=None if scored else outcome.error or unscored,
            items=None if outcome.items is None else put(_parquet(outcome.items)),
            metrics={name: float(value) for name, value in outcome.metrics.items() if math.isfinite(value)},
            evidence=tuple(Evidence(each.kind, each.name, put(each.text), _json(each)) for each in outcome.evidence),
            files={name: put(text) for name, text in outcome.files.items()},
            warnings=tuple(outcome.warnings),
            barred=outcome.barred,
            confinement=outcome.confinement,
            usage=outcome.usage,
        )

    def items(self, stored: Stored | None) -> pd.DataFrame | None:
        if not stored or not stored.items:
            return None
        return pd.read_parquet(io.BytesIO(self.ledger.get(stored.items))).set_index("id")

    def refitted_model(self, search: Search) -> str | None:
        """What the winner printed once it had learned from all the items."""
        return self.file(search.closing.get("final"), "model.txt")

    def file(self, stored: Stored | None, name: str) -> str | None:
        """One of an outcome's texts, whether it is evidence or for the user alone."""
        names = {**{each.name: each.text for each in stored.evidence}, **stored.files} if stored else {}
        return self.ledger.text(names[name]) if name in names else None


def _json(evidence: Evidence) -> Any:
    try:
        return json.loads(canonical(evidence.data))
    except (TypeError, ValueError) as error:
        raise BadInput(f"The data of the evidence {evidence.name!r} is not JSON: {error}.") from None


def _parquet(items: pd.DataFrame) -> bytes:
    if missing := {"id", "score"} - set(items.columns):
        raise BadInput(f"The task's items have no column {min(missing)!r}.")
    if items["id"].duplicated().any():
        raise BadInput("The task gave two items the same id.")
    texts = dict.fromkeys(["id", "unit", *items.columns[items.dtypes == "object"]], "str")
    return items.assign(unit=items.get("unit", items["id"])).astype(texts).to_parquet(index=False)
