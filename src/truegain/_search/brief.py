"""What an arm may see. `visible` is the only way from an outcome to a proposer or a strategy."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from truegain._core.hashing import canonical, digest, seed_from
from truegain._core.records import Brief, Metric, SeenTrial
from truegain._history import History, Search, Trial
from truegain._history.store import Files
from truegain._search.budget import trials_left
from truegain._search.strategies import strategy_of
from truegain._verdict.rules import rules_of

REAL_FOR_PLACEBO = ("scores", "errors")


def rights(history: History, search: Search) -> list[str]:
    sees = history.plan.arms[search.arm].sees
    return [kind for kind in search.info.kinds if sees is None or kind in sees]


def visible(history: History, search: Search, trial: Trial, allowed: Sequence[str] | None = None) -> SeenTrial:
    allowed = rights(history, search) if allowed is None else allowed
    files = {search.info.filename: trial.candidate} if trial.candidate else {}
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
        for metric in search.info.other_metrics:
            if metric.kind == kind and metric.name in outcome.metrics:
                metrics[metric.name] = outcome.metrics[metric.name]
    sees_marks = "scores" in allowed and search.info.items_kind in allowed
    return SeenTrial(
        number=trial.number,
        parent=trial.parent,
        rationale=trial.rationale,
        score=rules_of(history).shown_score(trial) if "scores" in allowed else None,
        error=_objection(trial) if "errors" in allowed else None,
        metrics=metrics,
        files=history.store.files(files),
        kinds=kinds,
        data=data,
        marks=history.store.marks(trial.placebo or trial.outcome) if sees_marks else {},
        partner=trial.partner,
    )


@dataclass
class Briefer:
    """Makes one search's briefs. Each finished trial is looked at once, however long the search goes on."""

    history: History
    search: Search
    _seen: list[SeenTrial] = field(default_factory=list)
    _chain: list[str] = field(default_factory=lambda: [""])  # `_chain[n]` stands for the first n trials

    def briefs(self, first: int) -> list[Brief]:
        """The briefs of the step that begins with trial number `first`."""
        plan, search, info = self.history.plan, self.search, self.search.info
        seen = self._before(first)
        parent = strategy_of(plan, search.arm).parent(seen, info, search.trials[first - 1].step)
        left = trials_left(plan, search, first)
        slots = min(plan.proposals, left)
        own = plan.arms[search.arm].instructions
        return [
            Brief(
                instructions=f"{info.instructions}\n\n{own}" if own else info.instructions,
                metric=Metric(search.metric.name, search.metric.minimise, search.metric.kind),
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

    def brief(self, trial: Trial) -> Brief:
        first = self.search.step_of(trial)[0].number
        return self.briefs(first)[trial.number - first]

    def hashes(self, briefs: Sequence[Brief]) -> list[str]:
        rules = rules_of(self.history)
        return [rules.brief_hash(brief, self._chain[len(brief.history)]) for brief in briefs]

    def _before(self, first: int) -> tuple[SeenTrial, ...]:
        for trial in self.search.trials[len(self._seen) : first]:
            seen = visible(self.history, self.search, trial)
            assert isinstance(seen.files, Files)
            rationale = seen.rationale and vars(seen.rationale)
            shown = [seen.parent, rationale, seen.score, seen.error, seen.metrics, seen.files.hashes, seen.data]
            shown += [seen.marks] if seen.marks else []
            self._seen.append(seen)
            self._chain.append(digest(canonical([self._chain[-1], shown])))
        return tuple(self._seen[:first])


def _objection(trial: Trial) -> str | None:
    """Why a trial cannot win."""
    if trial.repeat_of is not None:
        return f"a repeat of trial {trial.repeat_of}"
    return trial.error or (trial.outcome.barred if trial.outcome else None)
