"""Measures, guards, slices and changed items, from two systems' other columns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from truegain._compare.pairing import Pairing, Side
from truegain._compare.results import keys
from truegain._core.items import SLICE, Items, is_right_or_wrong
from truegain._core.results import Answers, Changes, Measure
from truegain._metrics import Mean
from truegain._plan.questions import Questions
from truegain._stats import ALPHA, GUARD_LEVEL
from truegain._tables.names import matches
from truegain._verdict.answers import answers, changes, guarded

_MEASURE = "measure:"  # a user's column may have a name that means something in an item table, such as `score`
M = TypeVar("M", bound=Measure)


def answers_of(pairing: Pairing, metric: Mean, asked: Questions) -> Answers:
    shared = [name for name in pairing.new.system.measures if matches(name, pairing.old.system.measures)]
    columns = [name for side in pairing.sides for name in side.system.details]
    guards = [guard._replace(name=_spelled(guard.name, shared)) for guard in asked.guards]
    by = list(dict.fromkeys(_spelled(name, columns) for name in asked.by))
    Questions(guard=[f"{guard.name}:{guard.text}" for guard in guards], by=by).check_names(shared, columns)
    asked.check_margin(scores_are_shares=all(is_right_or_wrong(items["score"]) for items in pairing.items))

    slices = pd.DataFrame({SLICE + name: _detail(pairing, name) for name in by}, index=range(len(pairing.ids)))
    old, new = (
        _measures(side, shared).assign(score=scores, unit=pairing.units).join(slices)
        for side, scores in zip(pairing.sides, pairing.scores, strict=True)
    )
    paired = pairing.is_paired
    found = answers(old[paired], new[paired], metric, Questions(margin=asked.margin, by=by), ALPHA)
    # An item that only the old side finished counts too: it may be the one on which the new side timed out.
    owed = pairing.old.results > 0
    tested = [guarded(old[owed], new[owed], each._replace(name=_MEASURE + each.name), GUARD_LEVEL) for each in guards]
    return replace(found, measures=_as_named(found.measures), guards=_as_named(tested))


def changes_of(pairing: Pairing, metric: Mean) -> Changes:
    old, new = pairing.texts(pairing.old), pairing.texts(pairing.new)
    from_old = old[[name for name in ("input", "truth") if name in old and name not in new]]
    tables: list[Items] = [pairing.items[0].join(old), pairing.items[1].join(new).join(from_old)]
    return changes(tables[0], tables[1], metric)


def _spelled(name: str, names: Iterable[str]) -> str:
    return next(iter(matches(name, names)), name)


def _measures(side: Side, names: list[str]) -> pd.DataFrame:
    own = side.measures()
    return pd.DataFrame({_MEASURE + name: own[_spelled(name, own)] for name in names}, index=own.index)


def _detail(pairing: Pairing, name: str) -> pd.Series:
    """The old side's, where it has the column, so that the change under test cannot move items between slices."""
    side = pairing.old if matches(name, pairing.old.system.details) else pairing.new
    return side.first(keys(side.system.details[_spelled(name, side.system.details)]))


def _as_named(measures: list[M]) -> list[M]:
    return [replace(each, name=each.name.removeprefix(_MEASURE)) for each in measures]
