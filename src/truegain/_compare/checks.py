"""Whether two systems' results can bear a verdict. truegain did not run them, so it has only the files to go by."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from truegain._compare.pairing import Pairing
from truegain._compare.results import listed
from truegain._core.items import Items
from truegain._core.records import Check
from truegain._errors import BadInput
from truegain._metrics import Mean, sounds_like_a_loss
from truegain._stats import ALPHA, Effect, conclusion, discordant, paired, units_for_skew
from truegain._text import counted, number
from truegain._verdict.checks.matchup import Finding
from truegain._verdict.checks.sample import FEW_UNITS, MANY_SHARED

_PERCENT_RATIO = 30  # a score this many times another's, where that is a share, is a percentage
_OTHER_SCALE_RATIO, _OTHER_UNIT_RATIO = 3, 100
_MOST_GRADES = 10


@dataclass(frozen=True)
class Case:
    """What the checks look at."""

    pairing: Pairing
    metric: Mean
    margin: float | None
    effect: Effect  # the gain that decides, with Holm's p
    retest: Callable[[Items, Items], Effect]  # the same, on other scores

    @property
    def conclusion(self) -> str:
        return conclusion(self.effect, self.margin)

    def conclusion_on(self, old: Items, new: Items) -> str:
        return conclusion(self.retest(old, new), self.margin)

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate([side.scored["score"] for side in self.pairing.sides])

    @property
    def sounds_like_a_loss(self) -> bool:
        """By the metric's name, or by those of the columns that hold the scores."""
        return any(sounds_like_a_loss(side.system.source) for side in self.pairing.sides)


def checks_of(case: Case) -> list[Check]:
    checks = (missing_items, same_items, same_metric, same_scale, direction, enough_units)
    return [Check(check.__name__, *check(case)) for check in checks]


def missing_items(case: Case) -> Finding:
    """An item that one system did not answer is not missing at random: it is likely a hard one."""
    pairing, gaps = case.pairing, case.pairing.gaps
    if not gaps.any():
        return Finding("passed", "Neither side lacks a result that the other has.")
    seen = " ".join(
        f"{side.system.name} lacks {counted(int(own.sum()), 'result')}, such as {pairing.ids[own.argmax()]!r}."
        for side, own in zip(pairing.sides, gaps, strict=True)
        if own.any()
    )
    cure = "Run those items again, or give them the score that a failure deserves."
    # The side whose gaps could have made the conclusion. Where none is shown, a loss of the new side's may be hidden.
    is_favoured = np.array([[True], [False]] if case.conclusion == "worse" else [[False], [True]])
    suspect, worst = gaps * is_favoured, _worst_score(case)
    if not suspect.any():
        return Finding("passed", f"{seen} Failures there would only favour the other side.")
    if worst is None:
        said = f"{seen} This score has no worst value, so they could undo any gain. {cure}"
        return Finding("doubt" if case.conclusion == "cannot tell" else "failed", said)
    filled = case.conclusion_on(*pairing.filled(worst, gaps))
    if not _bears_out(filled, case.conclusion):
        turned = f"With the worst score, {number(worst)}, '{case.conclusion}' becomes '{filled}'."
        return Finding("failed", f"{seen} {turned} {cure}")
    if not _bears_out(case.conclusion_on(*pairing.filled(worst, suspect)), case.conclusion):
        leans = "The conclusion stands only if the missing results of both sides are failures."
        return Finding("doubt", f"{seen} {leans} {cure}")
    return Finding("passed", f"{seen} The conclusion stands if they get the worst score, {number(worst)}.")


def same_items(case: Case) -> Finding:
    pairing = case.pairing
    known, differs = _compared_texts(pairing, "content")
    if not known.any():
        return Finding("not run", "The files do not say what each item is.")
    if not differs.any():
        return Finding("passed", "Each id has the same item on both sides.")
    seen = f"In {pairing.both} these ids are different items: {listed(pairing.ids[differs])}."
    cure = "Was the data changed, or shuffled before it was numbered? Run both on the same items."
    # Under the same question, another right answer is a mended label or shuffled choices.
    has_input, other_input = _compared_texts(pairing, "input")
    strangers = differs & (other_input | ~has_input)
    return Finding("failed" if strangers.sum() > MANY_SHARED * known.sum() else "doubt", f"{seen} {cure}")


def same_metric(case: Case) -> Finding:
    names = {side.system.metric for side in case.pairing.sides}
    if len(names) > 1:
        return Finding("doubt", f"The files have different metrics: {listed(names)}. Check that they measure the same.")
    return Finding("passed", f"Both sides have the metric {listed(names)}.")


def same_scale(case: Case) -> Finding:
    """Shares against percentages are refused, since nothing that followed would mean anything."""
    sizes = {side.system.name: side.scored["score"].abs() for side in case.pairing.sides}
    sizes = {name: own[own > 0] for name, own in sizes.items() if own.any()}  # zero is zero on every scale
    if len(sizes) < 2:
        return Finding("not run", "One side has only zeros.")
    (low_name, low), (high_name, high) = sorted(sizes.items(), key=lambda named: named[1].median())
    ratio = high.median() / low.median()
    seen = f"The scores of {low_name} reach {number(low.max())}, and those of {high_name} {number(high.max())}."
    is_share = low.max() <= 1 < high.median() and not (case.metric.minimise or case.sounds_like_a_loss)
    is_percent = (low == 1).all() and (high == 100).all()
    if is_percent or (is_share and ratio >= _PERCENT_RATIO and high.max() <= 100):
        raise BadInput(f"{seen} One looks like a share, and the other like a percentage. Put both on one scale.")
    if ratio >= (_OTHER_SCALE_RATIO if is_share else _OTHER_UNIT_RATIO):
        return Finding("doubt", f"{seen} Check that they are on one scale, and in one unit.")
    return Finding("passed", "The two sides' scores are of a like size.")


def direction(case: Case) -> Finding:
    name = case.pairing.old.system.source
    # lm-evaluation-harness logs each item's log-likelihood under the name `perplexity`.
    is_negated = case.sounds_like_a_loss and (case.scores < 0).all()
    if is_negated and case.metric.minimise:
        seen = f"Every {name!r} is negative, as a log-likelihood is, for which higher is better."
        return Finding("doubt", f"{seen} If so, leave out --minimise.")
    if case.sounds_like_a_loss and not (is_negated or case.metric.minimise):
        return Finding("doubt", f"A higher {name!r} was taken to be better. If a lower one is, add --minimise.")
    return Finding("passed", f"A {'lower' if case.metric.minimise else 'higher'} score is better.")


def enough_units(case: Case) -> Finding:
    old, new = case.pairing.items
    units = old["unit"].nunique()
    if units < FEW_UNITS:
        seen = f"There {'is' if units == 1 else 'are'} only {counted(units, 'unit')}, and each is one observation."
        return Finding("doubt", f"{seen} Below {FEW_UNITS} the test is fragile. It needs more units, not larger ones.")
    if case.conclusion == "better" and not discordant(old["score"], new["score"]):
        gains = pd.Series(case.metric.gain(old["score"], new["score"])).groupby(old["unit"]).sum().to_numpy()
        needed = units_for_skew(gains)
        # The skewness of a few gains is mostly noise, so it counts only where one more such loss would tell.
        if units < needed and _falls_to_one_more_loss(gains):
            seen = f"{case.pairing.new.system.name} gained a little on most items and lost much on a few."
            cure = f"{units:,} units can miss such losses, and one more would undo the gain. {needed:,} are needed."
            return Finding("doubt", f"{seen} {cure}")
    return Finding("passed", f"{units:,} units are enough for gains that are spread like these.")


def _worst_score(case: Case) -> float | None:
    """A loss or a latency has no bound, even if all that were seen are below 1."""
    scores = case.scores
    if case.metric.minimise:
        return 1.0 if np.isin(scores, (0, 1)).all() else None
    if scores.min() < 0:
        return None
    are_grades = np.isin(scores, range(1, _MOST_GRADES + 1)).all() and scores.max() > 1
    return 1.0 if are_grades else 0.0


def _bears_out(found: str, claimed: str) -> bool:
    if claimed == "cannot tell":
        return found != "worse"
    return found == claimed or (claimed, found) == ("no worse", "better")


def _compared_texts(pairing: Pairing, name: str) -> tuple[np.ndarray, np.ndarray]:
    """For each id, whether both sides have this text, and whether the two differ."""
    if any(name not in side.rows for side in pairing.sides):
        return np.zeros(len(pairing.ids), bool), np.zeros(len(pairing.ids), bool)
    old, new = (side.first(side.rows[name]) for side in pairing.sides)
    known = ((old != "") & (new != "")).to_numpy(bool)
    return known, known & (old != new).to_numpy(bool)


def _falls_to_one_more_loss(gains: np.ndarray) -> bool:
    more = np.append(gains, gains.min())
    return gains.min() < 0 and paired(np.zeros(len(more)), more).p >= ALPHA
