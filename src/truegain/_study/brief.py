"""What an arm may see. `visible` is the only way from an outcome to a proposer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from truegain._ledger import Ledger
from truegain._records import Brief, SeenTrial, TaskInfo, canonical, digest, seed_from
from truegain._study.history import History, Search, Trial

REAL_FOR_PLACEBO = ("scores", "errors")


@dataclass(frozen=True, eq=False)
class Files(Mapping[str, str]):
    """Texts that stay in the ledger until they are read, so that a long search takes no more memory."""

    _ledger: Ledger
    hashes: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self._ledger.text(self.hashes[name])

    def __contains__(self, name: object) -> bool:
        return name in self.hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)


def rights(history: History, search: Search) -> list[str]:
    sees = history.plan.arms[search.arm].sees
    return [kind for kind in search.info.kinds if sees is None or kind in sees]


def visible(history: History, search: Search, trial: Trial) -> SeenTrial:
    allowed, info = rights(history, search), search.info
    files = {info.filename: trial.candidate} if trial.candidate else {}
    kinds, metrics, data = {}, {}, {}
    for kind in allowed:
        outcome = trial.outcome if kind in REAL_FOR_PLACEBO else trial.placebo or trial.outcome
        if outcome is None:
            continue
        for evidence in outcome.evidence:
            if evidence.kind == kind:
                files[evidence.name], kinds[evidence.name] = evidence.text, kind
                if evidence.data is not None:
                    data[evidence.name] = evidence.data
        for metric in info.other_metrics:
            if metric.kind == kind and metric.name in outcome.metrics:
                metrics[metric.name] = outcome.metrics[metric.name]
    return SeenTrial(
        number=trial.number,
        parent=trial.parent,
        rationale=trial.rationale,
        score=trial.score if "scores" in allowed else None,
        error=objection(trial) if "errors" in allowed else None,
        metrics=metrics,
        files=Files(history.ledger, files),
        kinds=kinds,
        data=data,
    )


def objection(trial: Trial) -> str | None:
    """Why a trial cannot win."""
    if trial.repeat_of is not None:
        return f"a repeat of trial {trial.repeat_of}"
    return trial.error or (trial.outcome.barred if trial.outcome else None)


def briefs(history: History, search: Search, first: int) -> list[Brief]:
    """The briefs of the step that begins with trial number `first`."""
    plan, info = history.plan, search.info
    seen = tuple(visible(history, search, trial) for trial in search.trials[:first])
    parent = _choose_parent(seen, info, plan.parent, search.trials[first - 1].step)
    left = plan.budget - first + 1
    slots = min(plan.proposals, left)
    own = plan.arms[search.arm].instructions
    return [
        Brief(
            instructions=f"{info.instructions}\n\n{own}" if own else info.instructions,
            metric=info.metric,
            filename=info.filename,
            facts=info.facts,
            history=seen,
            parent=parent,
            trials_left=left - slot,
            slot=slot,
            slots=slots,
            seed=seed_from(plan.seed, search.number, first + slot),
        )
        for slot in range(slots)
    ]


def brief_hash(brief: Brief) -> str:
    """Stands in the ledger for all that the brief held. Stored runs are audited by it, so it is fixed."""
    trials = [
        [
            seen.parent,
            seen.rationale and vars(seen.rationale),
            seen.score,
            seen.error,
            seen.metrics,
            seen.files.hashes if isinstance(seen.files, Files) else dict(seen.files),
        ]
        for seen in brief.history
    ]
    return digest(canonical([brief.instructions, brief.facts, brief.parent, brief.trials_left, trials]))


def front(points: Mapping[int, tuple[float, float]]) -> list[int]:
    """The keys of the (loss, cost) points that no other beats on both, best loss first."""
    kept: list[int] = []
    for key in sorted(points, key=lambda key: points[key]):
        if not kept or points[key][1] < points[kept[-1]][1]:
            kept.append(key)
    return kept


def trade_offs(trials: Sequence[SeenTrial], info: TaskInfo) -> dict[int, tuple[float, float]]:
    sign = 1 if info.metric.minimise else -1
    return {
        trial.number: (sign * trial.score, trial.metrics[info.cost])
        for trial in trials
        if trial.score is not None and not trial.error and info.cost and info.cost in trial.metrics
    }


def _choose_parent(seen: Sequence[SeenTrial], info: TaskInfo, rule: str, steps: int) -> int:
    # From what the arm sees, or the choice itself would leak the rest.
    if rule == "front" and (choices := front(trade_offs(seen, info))):
        return choices[steps % len(choices)]
    working = [trial for trial in seen if info.filename in trial.files and not trial.error]
    scores = {trial.number: trial.score for trial in working if trial.score is not None}
    if rule != "latest" and scores:
        return (min if info.metric.minimise else max)(scores, key=scores.__getitem__)
    return max(scores or [trial.number for trial in working], default=0)
