"""One arm against another, or one family of arms against another, on the holdout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from truegain import _stats as stats
from truegain._records import Metric, TaskInfo
from truegain._study.gain import as_json, holdout_items, holdout_score, item_gain, outcomes
from truegain._study.history import History, Search
from truegain._study.plan import Hypothesis, Plan


class Missing(Exception):
    """A result is missing. Leaving its search out would bias the rest, so there is no test."""


@dataclass
class Contrast:
    effect: stats.Effect
    scale: str
    unit: str
    tasks: list[dict[str, Any]]
    across_tasks: stats.Effect | None = None


@dataclass
class Side:
    """The searches of some arms on one task: for each replicate, one for each arm."""

    history: History
    task: str
    arms: Sequence[str]
    metric: str | None
    searches: list[tuple[Search, ...]] = field(init=False)
    scores: list[float] = field(init=False)

    def __post_init__(self) -> None:
        self.searches = list(zip(*(self.history.select(self.task, arm) for arm in self.arms), strict=True))
        self.scores = [fmean(map(self._score, each)) for each in self.searches]

    @property
    def info(self) -> TaskInfo:
        return self.searches[0][0].info

    def items(self, replicates: Sequence[int]) -> pd.DataFrame:
        """Each item's mean over the arms and these replicates, so that the item stays the unit."""
        frames = [holdout_items(self.history, search) for n in replicates for search in self.searches[n]]
        if any(frame is None or set(frame.index) != set(frames[0].index) for frame in frames):  # type: ignore[union-attr]
            raise Missing(f"the searches of {' + '.join(self.arms)} were not scored on the same items")
        return pd.concat(frames).groupby(level=0).agg({"unit": "first", "score": "mean"})

    def identity(self, replicate: int) -> tuple[tuple[str, str | None], ...]:
        found = [outcomes(search, "winner")[0] for search in self.searches[replicate]]
        return tuple((each.candidate, each.items) for each in found)

    def _score(self, search: Search) -> float:
        found = outcomes(search, "winner")
        score = found[0].metrics.get(self.metric) if found and self.metric else holdout_score(search)
        if score is None:
            raise Missing(f"{search.arm} has no {self.metric or 'score'} on the holdout of {search.task}")
        return score


def by_items(plan: Plan, infos: Sequence[TaskInfo], claim: Hypothesis) -> bool:
    """Fixed systems on one set of items differ by items. Searches differ from one another too."""
    same_items = plan.replicates == 1 or all(info.replicates == "same" for info in infos)
    return not plan.budget and not claim.metric and same_items


def item_unit(infos: Sequence[TaskInfo]) -> str:
    """What a test on items counts: the item, unless the task holds several together."""
    return " or ".join(dict.fromkeys(info.unit for info in infos))


def overlap(info: TaskInfo) -> float:
    return info.holdout_items / max(info.search_items, 1) if info.replicates == "resplit" else 0.0


def contrast(history: History, claim: Hypothesis) -> Contrast:
    plan = history.plan
    sides = [
        (Side(history, task, claim.better, claim.metric), Side(history, task, claim.than, claim.metric))
        for task in plan.tasks
    ]
    scales = [_scale(better, than, alone=len(sides) == 1) for better, than in sides]
    scale = " and ".join(dict.fromkeys(scales))
    if by_items(plan, infos := [better.info for better, _ in sides], claim):
        found = [_items(*pair, own, claim.rule) for pair, own in zip(sides, scales, strict=True)]
        whole = stats.mean_effect([effect for effect, _ in found])
        if claim.rule == "every_seed":
            whole = whole.no_surer_than(max(effect.p for effect, _ in found))
        return Contrast(whole, scale, item_unit(infos), [shown for _, shown in found])
    differences = [_differences(*pair, own) for pair, own in zip(sides, scales, strict=True)]
    tasks = [
        _shown(*pair, stats.arms([each])) | {"differences": np.asarray(each.values).tolist()}
        for pair, each in zip(sides, differences, strict=True)
    ]
    across = stats.across_tasks(differences) if len(sides) > 1 else None
    return Contrast(stats.arms(differences), scale, "replicate", tasks, across)


def _metric(side: Side) -> Metric:
    return next((each for each in side.info.other_metrics if each.name == side.metric), side.info.metric)


def _scale(better: Side, than: Side, *, alone: bool) -> str:
    scores = better.scores + than.scores
    if _metric(better).minimise and min(scores) > 0:
        return "log ratio"
    return "difference" if alone or 0 <= min(scores) <= max(scores) <= 1 else "relative difference"


def _per_unit(scale: str, a: float, b: float) -> float:
    """What one unit of the difference between two scores is on the scale."""
    if scale == "log ratio":
        return math.log(a / b) / (a - b) if not math.isclose(a, b) else 1 / a
    return 1.0 if scale == "difference" or a == b == 0 else 2 / (abs(a) + abs(b))


def _differences(better: Side, than: Side, scale: str) -> stats.Differences:
    info, kept = better.info, list(range(len(better.scores)))
    if info.replicates == "same":  # the same candidates on the same split count once
        kept = sorted({(better.identity(n), than.identity(n)): n for n in reversed(kept)}.values())
    sign = -1 if _metric(better).minimise else 1
    pairs = [(better.scores[n], than.scores[n]) for n in kept]
    values = [sign * (a - b) * _per_unit(scale, a, b) + 0.0 for a, b in pairs]
    if info.replicates != "same" or better.metric or info.repeats:
        return stats.Differences(values, overlap(info))
    # More replicates on the same items cannot average away the luck of those items.
    first, second = _aligned(better.items(kept), than.items(kept))
    a, b = fmean(better.scores), fmean(than.scores)
    per_item = first["score"] - second["score"]
    totals = (per_item - per_item.mean()).groupby(first["unit"]).sum() / len(first)
    slope = _per_unit(scale, a, b) / ((a + b or 1) if info.rooted else 1)
    variance = float(totals.var() * len(totals) * slope**2) if len(totals) > 1 else 0.0
    return stats.Differences(values, item_variance=variance, items=len(totals))


def _items(better: Side, than: Side, scale: str, rule: str) -> tuple[stats.Effect, dict[str, Any]]:
    info, seeds = better.info, range(len(better.scores))
    factor = _per_unit(scale, fmean(better.scores), fmean(than.scores))
    other, reference = _aligned(better.items(seeds), than.items(seeds))
    effect = item_gain(info, reference, other).scaled(factor)
    each: list[dict[str, Any]] = []
    for seed in seeds:
        one, its = _aligned(better.items([seed]), than.items([seed]))
        counts = stats.discordant(its["score"], one["score"]) or (None, None)
        found = as_json(item_gain(info, its, one).scaled(factor))
        each.append({"replicate": seed, "only_than": counts[0], "only_better": counts[1]} | found)
    if rule == "every_seed":
        agree = all(seed["estimate"] * effect.estimate > 0 for seed in each)
        effect = effect.no_surer_than(max(seed["p"] for seed in each) if agree else 1.0)
    counted = [(seed["only_than"], seed["only_better"]) for seed in each if seed["only_than"] is not None]
    resampled = None if info.metric.minimise else stats.bootstrap(reference["score"], other["score"], other["unit"])
    return effect, _shown(better, than, effect) | {
        "seeds": each,
        "bootstrap": resampled and [end * factor for end in resampled],
        "mantel_haenszel": stats.mantel_haenszel(counted) if len(counted) > 1 else None,
    }


def _aligned(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not first.index.equals(second.index):
        raise Missing("the arms were not scored on the same items")
    return first, second


def _shown(better: Side, than: Side, effect: stats.Effect) -> dict[str, Any]:
    return {"task": better.task, "better_scores": better.scores, "than_scores": than.scores} | as_json(effect)
