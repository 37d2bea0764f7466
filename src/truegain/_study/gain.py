"""What the holdout says of one search."""

from typing import Any

import pandas as pd

from truegain._records import TaskInfo
from truegain._stats import Effect, paired, paired_rmse
from truegain._study.history import History, Search, Stored


def outcomes(search: Search, role: str) -> list[Stored]:
    """A role's outcome, or one for each fresh pair. A winner that fails scores as its baseline."""
    names = [f"{role} pair-{n}" for n in range(1, search.info.repeats + 1)] or [role]
    found = [search.closing[name] for name in names if name in search.closing]
    if len(found) == len(names) and not any(each.error for each in found):
        return found
    return outcomes(search, "baseline") if role == "winner" else []


def holdout_error(search: Search, role: str) -> str | None:
    return next((each.error for name, each in search.closing.items() if name.split()[0] == role and each.error), None)


def holdout_score(search: Search, role: str = "winner") -> float | None:
    scores = [each.score or 0 for each in outcomes(search, role) if each.split.part == "holdout"]
    return sum(scores) / len(scores) if scores else None


def holdout_items(history: History, search: Search, role: str = "winner") -> pd.DataFrame | None:
    """By id. For one noisy score, each fresh pair is an item."""
    found = outcomes(search, role)
    if found and search.info.repeats:
        pairs = [each.split.draw[each.split.draw.rindex("pair-") :] for each in found]
        return pd.DataFrame({"unit": pairs, "score": [each.score for each in found]}, index=pairs)
    return history.items(found[0]) if found else None


def gain_over(history: History, search: Search, role: str) -> Effect | None:
    """The winner's gain over the baseline or a reference point."""
    reference, winner = holdout_items(history, search, role), holdout_items(history, search)
    if reference is None or winner is None or set(reference.index) != set(winner.index):
        return None
    return item_gain(search.info, reference, winner)


def item_gain(info: TaskInfo, reference: pd.DataFrame, other: pd.DataFrame) -> Effect:
    before, after, units = reference["score"], other["score"].loc[reference.index], reference["unit"]
    if info.repeats and before.nunique() == after.nunique() == 1:  # copies of one observation
        units = pd.Series("", units.index)
    first, second = (before, after) if info.metric.minimise == info.rooted else (after, before)
    return (paired_rmse if info.rooted else paired)(first, second, units)


def as_json(effect: Effect | None) -> dict[str, Any]:
    if effect is None:
        return dict.fromkeys(["estimate", "interval", "p", "n", "method"])
    interval = effect.interval and list(effect.interval)
    return {
        "estimate": effect.estimate,
        "interval": interval,
        "p": effect.p,
        "n": effect.n,
        "method": effect.method,
    }
