"""A judge's verdict, corrected by people's scores for some of the items. Runs and `compare` share this."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from truegain._core.items import Items
from truegain._core.records import Check
from truegain._core.results import Gain, Verdict
from truegain._metrics import Mean
from truegain._stats import ALPHA, Effect, conclusion, judged_gain, paired_for_margin
from truegain._stats.effect import t_effect
from truegain._text import counted, number, p_value
from truegain._verdict.checks import failures
from truegain._verdict.checks.sample import FEW_UNITS
from truegain._verdict.contrast import as_gain
from truegain._verdict.gate import on_verdict

UNLIKELY_DRAW = 4  # standard errors between the labelled items and all
FEW_GRADES = 11  # on a finer scale, two markers seldom give the very same score


@dataclass(frozen=True)
class Agreement:
    """The judge beside people, on one side's labelled items."""

    name: str
    judge: float  # the two mean scores
    people: float
    same: float | None  # the share of items with the same score from both, where the scale has few grades
    correlation: float | None


@dataclass(frozen=True)
class Correction:
    verdict: Verdict  # as people would have given it
    labelled: int
    judge_gain: Gain
    agreement: list[Agreement]  # the old side's, then the new side's


@dataclass(frozen=True)
class Labels:
    """`old` and `new` hold the judge's scores, for the same ids in the same order.

    `people` has the columns `old` and `new`, and a whole row for each of at least one of those ids.
    """

    old: Items
    new: Items
    people: pd.DataFrame
    minimise: bool = False
    margin: float | None = None
    level: float = ALPHA

    @cached_property
    def effect(self) -> Effect:
        """The gain that people would have seen on all the items."""
        low, high = ("new", "old") if self.minimise else ("old", "new")
        judge, people, units = self._judge, self.people.reindex(self.old.index), self.old["unit"]
        effect = judged_gain(judge[low], judge[high], people[low], people[high], units, self.level)
        if self.margin is None or effect.interval is None or conclusion(effect) == "better":
            return effect
        # A few labels can miss the losses that the judge misses too. Their own interval allows for that.
        alone = paired_for_margin(self.people[low], self.people[high], units[self.people.index], self.level)
        lowest = min(effect.interval + (alone.interval or ()))
        return replace(effect, interval=(lowest, effect.interval[1]))

    def extended(self, old: Items, new: Items) -> Effect:
        """The gain on these tables, which have more items. People are taken to agree with the judge on those."""
        effect, judge = self.effect, Mean("score", self.minimise)
        share = len(self.old) / len(old)
        known, whole = (judge.gain(*map(judge.score, sides)) for sides in ((self.old, self.new), (old, new)))
        shift = whole - share * known
        if effect.interval is None or effect.error is None:
            return effect
        moved = t_effect(share * effect.estimate + shift, share * effect.error, effect.n - 1, effect.n, effect.method)
        low, high = (share * end + shift for end in effect.interval)
        return replace(moved, interval=(low, high), level=self.level)

    def correct(self, judged: Verdict, *, is_drawn: bool, p_holm: float | None = None) -> Correction:
        """`is_drawn` says that truegain drew the items itself. `p_holm` is the effect's, among several."""
        effect = self.effect if p_holm is None else replace(self.effect, p=p_holm)
        agreement = [self._agreement(judged.old, "old"), self._agreement(judged.new, "new")]
        # People's scores are what the doubt about a judge asks for.
        checks = [*(check for check in judged.checks if check.name != "judged_gain"), self._enough_labels()]
        notes = [
            f"People scored {len(self.people):,} of the {counted(len(self.old), 'item')}. The judge alone gives "
            f"a gain of {number(judged.gain.estimate, 3)} (p = {p_value(judged.gain.p)}).",
            *map(on_agreement, agreement),
        ]
        if not is_drawn and len(self.people) < len(self.old):
            checks.append(self._random_labels())
            notes.append("This holds only if the labelled items were a random draw, which truegain did not make.")
        half = (-effect.estimate if self.minimise else effect.estimate) / 2
        verdict = replace(
            judged,
            metric=f"{judged.metric} (corrected by people's)",
            before=self._midpoint - half,
            after=self._midpoint + half,
            gain=as_gain(effect),
            conclusion="invalid" if failures(checks) else conclusion(effect, self.margin),
            checks=checks,
            notes=[*judged.notes, *notes],
        )
        return Correction(replace(verdict, sentence=on_verdict(verdict)), len(self.people), judged.gain, agreement)

    @cached_property
    def _judge(self) -> pd.DataFrame:
        return pd.DataFrame({"old": self.old["score"], "new": self.new["score"]})

    @cached_property
    def _midpoint(self) -> float:
        """The score that people would have given, averaged over the two sides."""
        judge, people = self._judge.mean(axis=1), self.people.mean(axis=1).reindex(self.old.index)
        return judged_gain(0 * judge, judge, 0 * people, people).estimate

    def _agreement(self, name: str, side: str) -> Agreement:
        judge, people = self._judge[side][self.people.index], self.people[side]
        has_grades = pd.concat([self._judge[side], people]).nunique() <= FEW_GRADES
        both_vary = min(judge.nunique(), people.nunique()) > 1
        return Agreement(
            name=name,
            judge=float(judge.mean()),
            people=float(people.mean()),
            same=float(np.isclose(judge, people).mean()) if has_grades else None,
            correlation=float(judge.corr(people)) if both_vary else None,
        )

    def _enough_labels(self) -> Check:
        units = self.old["unit"][self.people.index].nunique()
        if units < FEW_UNITS:
            return Check("enough_labels", "doubt", f"People scored only {counted(units, 'unit')}. Label 50 or more.")
        return Check("enough_labels", "passed", f"People scored {units:,} units.")

    def _random_labels(self) -> Check:
        """Items that were picked because the two sides differ, or because one won, show in the judge's scores."""
        gains = self._judge["new"] - self._judge["old"]
        is_labelled = pd.Series(gains.index.isin(self.people.index), gains.index)
        for values in (gains, gains.abs()):
            if _distance(values.rank(), is_labelled, self.old["unit"]) > UNLIKELY_DRAW:
                seen = "By the judge's scores, the labelled items are unlike the rest, so the correction may be off."
                return Check("random_labels", "doubt", f"{seen} Draw the items to label at random.")
        return Check("random_labels", "passed", "By the judge's scores, the labelled items are like the rest.")


def on_agreement(agreement: Agreement) -> str:
    means = f"the judge gives {number(agreement.judge, 3)} where people give {number(agreement.people, 3)}"
    if agreement.same is not None:
        return f"For {agreement.name}, {means}, and they agree on {agreement.same:.0%} of the items."
    return f"For {agreement.name}, {means}, with a correlation of {number(agreement.correlation, 2)}."


def _distance(values: pd.Series, is_labelled: pd.Series, units: pd.Series) -> float:
    """How many standard errors the labelled values lie from all, whether items were drawn or whole units."""
    centred, share = values - values.mean(), is_labelled.mean()
    spread = max((centred**2).sum(), (centred.groupby(units).sum() ** 2).sum())
    error = math.sqrt(share * (1 - share) * spread)
    return float(abs(centred[is_labelled].sum()) / error) if error else 0.0
