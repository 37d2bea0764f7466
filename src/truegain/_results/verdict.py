"""A search or an `ab` as one side against the other."""

from collections.abc import Iterator
from dataclasses import replace

from truegain._core.items import predictions
from truegain._core.records import EXCEPTION
from truegain._core.results import Changes, Decision, Verdict
from truegain._history import History
from truegain._metrics import Auc
from truegain._plan.plan import Arm
from truegain._text import clipped, counted
from truegain._verdict import stopping
from truegain._verdict.answers import changes
from truegain._verdict.checks.matchup import Matchup
from truegain._verdict.decision import matchup_of
from truegain._verdict.gate import on_verdict
from truegain._verdict.holdout import holdout_score

UNFINISHED = "The run is unfinished, so there is no answer yet."


def verdict_of(history: History, decision: Decision) -> Verdict:
    matchup, metric = matchup_of(history), history.searches[0].metric
    old, new = _names(history)
    scores = [holdout_score(side.search, side.role) if history.finished else None for side in matchup.sides]
    found = Verdict(
        old=old,
        new=new,
        metric=metric.name,
        minimise=metric.minimise,
        before=scores[0],
        after=scores[1],
        gain=decision.gain,
        level=matchup.level,
        conclusion=decision.conclusion,
        checks=decision.checks,
        answers=decision.answers,
        changes=_changes(history, matchup),
        notes=list(_notes(history, decision)) if history.finished else [],
    )
    return replace(found, sentence=on_verdict(found) if history.finished else UNFINISHED)


def _changes(history: History, matchup: Matchup) -> Changes | None:
    search = history.searches[0]
    if not history.finished or not matchup.pairs or search.info.repeats:
        return None
    if isinstance(search.metric, Auc):  # which ranks rows against each other, so none is better on its own
        return None
    if not history.plan.ab and predictions(matchup.pairs[1]) is None:  # they would be a list of bare numbers
        return None
    return changes(*matchup.pairs, search.metric)


def _names(history: History) -> tuple[str, str]:
    if not history.plan.ab:
        return "the baseline", "the winner"
    old, new = history.plan.arms.values()
    names = [_name(arm, with_candidate=old.candidate != new.candidate) for arm in (old, new)]
    if names[0] == names[1]:
        return "the old side", "the new side"
    return names[0], names[1]


def _name(arm: Arm, *, with_candidate: bool) -> str:
    candidate = [arm.candidate or "the baseline"] if with_candidate else []
    return ", ".join([*candidate, *(f"{key}={value}" for key, value in arm.task.items())]) or "the usual settings"


def _notes(history: History, decision: Decision) -> Iterator[str]:
    if not history.plan.ab:
        return
    info, at = history.searches[0].info, stopping.progress(history)
    if at.share < 1:
        yield (
            f"The answer was clear after {at.stage.units:,} of {counted(round(at.stage.units / at.share), info.unit)}, "
            f"which saved {1 - at.share:.0%} of the scoring. An early stop overstates a difference, so the interval is "
            "wider. --all scores everything."
        )
    for search in history.searches:
        failed = [stored for stored in search.closing.values() if stored.error]
        if failed and (said := history.store.texts(failed[0]).get(EXCEPTION)):
            yield f"The {search.arm} side said: {clipped(said.strip().splitlines()[-1], 500)}"
    if decision.units_needed:
        yield f"If that gain is real, about {counted(decision.units_needed, info.unit)} would settle it."
