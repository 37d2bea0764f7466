"""What a change cost, and where it made a difference. Runs and `compare` share this.

Each function takes two item tables with the same ids in the same order: the old side's and the new side's.
"""

from dataclasses import replace

import pandas as pd

from truegain._core.items import SLICE, Items, measures, predictions, truths
from truegain._core.results import Answers, ChangedItem, Changes, GuardResult, ItemChanges, Measure, Slice
from truegain._metrics import ItemMetric, NoisyScore
from truegain._plan.questions import Guard, Questions
from truegain._stats import GUARD_LEVEL, exact_guard, guard, holm, paired
from truegain._text import clipped
from truegain._verdict.contrast import as_gain

MOST_SLICES = 30  # of one column: the commonest values
MOST_SHOWN = 25
SHOWN_CHARACTERS = 500


def answers(
    old: Items, new: Items, metric: ItemMetric, questions: Questions, level: float, guard_level: float = GUARD_LEVEL
) -> Answers:
    shared = [name for name in measures(new) if name in measures(old)]
    are_runs = isinstance(metric, NoisyScore)
    return Answers(
        margin=questions.margin,
        measures=[found for name in shared if (found := _measure(old, new, name, level))],
        guards=[guarded(old, new, each, guard_level, are_runs=are_runs) for each in questions.guards],
        slices=_slices(old, new, metric, questions.by, level),
    )


def guarded(old: Items, new: Items, asked: Guard, level: float, *, are_runs: bool = False) -> GuardResult:
    """An item with no value could have had any, so the guard then cannot be said to hold.

    Items that all tie may hide a rare one that does not. A measure that is the same in every run is simply known.
    """
    known = _known(old, new, asked.name)
    if not len(known):
        return GuardResult(name=asked.name, limit=asked.text, status="cannot tell")
    if are_runs and known["old"].nunique() == known["new"].nunique() == 1:
        found = exact_guard(known["old"].iloc[0], known["new"].iloc[0], asked.limit)
    else:
        found = guard(known["old"], known["new"], asked.limit, known["unit"], level)
    return GuardResult(
        name=asked.name,
        before=float(known["old"].mean()),
        after=float(known["new"].mean()),
        change=found.change,
        interval=found.interval,
        limit=asked.text,
        lacking=len(old) - len(known),
        status="cannot tell" if found.status == "holds" and len(known) < len(old) else found.status,
    )


def changes(old: Items, new: Items, metric: ItemMetric) -> Changes:
    """The items that were fixed and broken, the largest changes first."""
    gains = pd.Series(metric.gain(old["score"], new["score"]))
    columns = {"input": new.get("input"), "truth": truths(new), "before": predictions(old), "after": predictions(new)}

    def text(name: str, item: str) -> str | None:
        cells = columns[name]
        if cells is None or pd.isna(cells[item]):
            return None
        return f"{cells[item]:.6g}" if isinstance(cells[item], float) else clipped(str(cells[item]), SHOWN_CHARACTERS)

    def listed(sizes: pd.Series) -> ItemChanges:
        shown = [
            ChangedItem(
                id=str(item),
                score_before=float(old["score"][item]),
                score_after=float(new["score"][item]),
                **{name: text(name, item) for name in columns},
            )
            for item in sizes[sizes > 0].nlargest(MOST_SHOWN).index
        ]
        return ItemChanges(int((sizes > 0).sum()), shown)

    return Changes(fixed=listed(gains), broke=listed(-gains))


def slice_names(items: Items) -> list[str]:
    return [str(name).removeprefix(SLICE) for name in items.columns if name not in ("score", "unit")]


def _column(items: Items, name: str) -> pd.Series:
    return items.get(SLICE + name, items.get(name, pd.Series("", items.index)))


def _known(old: Items, new: Items, name: str) -> pd.DataFrame:
    both = pd.DataFrame({"unit": old["unit"], "old": old.get(name), "new": new.get(name)})
    values = both[["old", "new"]].astype(float)
    return both.assign(**values)[(values.abs() < 1e100).all(axis=1)]


def _measure(old: Items, new: Items, name: str, level: float) -> Measure | None:
    known = _known(old, new, name)
    if not len(known):
        return None
    is_same = known["old"].equals(known["new"])
    interval = None if is_same else paired(known["old"], known["new"], known["unit"], level).interval
    before, after = float(known["old"].mean()), float(known["new"].mean())
    return Measure(name=name, before=before, after=after, change=after - before, interval=interval)


def _slices(old: Items, new: Items, metric: ItemMetric, columns: list[str], level: float) -> list[Slice]:
    found = []
    for column in columns:
        values = _column(new if column in slice_names(new) else old, column).astype(object).fillna("").astype(str)
        for value in sorted(values.value_counts().sort_index().nlargest(MOST_SLICES).index):
            before, after = (metric.on_their_own(items[values == value]) for items in (old, new))
            found.append(_slice(column, value, before, after, metric, level))
    adjusted = holm(1.0 if each.p is None else each.p for each in found)
    return [replace(each, p_holm=p, flagged=p < level) for each, p in zip(found, adjusted, strict=True)]


def _slice(column: str, value: str, old: Items, new: Items, metric: ItemMetric, level: float) -> Slice:
    gain = as_gain(metric.test(old, new, level))
    before, after = metric.score(old), metric.score(new)
    return Slice(column=column, value=value, items=len(old), before=before, after=after, **vars(gain))
