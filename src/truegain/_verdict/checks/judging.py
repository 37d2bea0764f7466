"""The check on a gain that a model has judged."""

from truegain._core.items import JUDGED, LENGTH, SECOND_JUDGE, Items, predictions
from truegain._stats import conclusion
from truegain._text import number, p_value
from truegain._verdict.checks.matchup import Finding, Matchup, check

MUCH_LONGER = 0.2
CLAIMS = ("better", "no worse")
CURE = "Have people score some answers with `truegain label`, or name a --second-judge."


@check
def judged_gain(matchup: Matchup) -> Finding:
    """A search learns to please its judge. Where nothing was searched, only a change of length is cause for doubt."""
    if not (matchup.pairs and all(JUDGED in items and items[JUDGED].any() for items in matchup.pairs)):
        return Finding("not run", "No model judged the answers.")
    plan, metric = matchup.history.plan, matchup.other.search.metric
    claim = conclusion(metric.test(*matchup.pairs, matchup.level), plan.margin)
    if claim not in CLAIMS or matchup.other.trial is matchup.reference.trial:
        return Finding("passed", "No gain rests on the judge.")
    before, after = map(_length, matchup.pairs)
    length = f"The answers' mean length went from {before:,.0f} to {after:,.0f} characters."
    if all(SECOND_JUDGE in items for items in matchup.pairs):
        old, new = (items.assign(score=items[SECOND_JUDGE]) for items in matchup.pairs)
        second = metric.test(old, new, matchup.level)
        found = f"a gain of {number(second.estimate, 3)} (p = {p_value(second.p)})"
        if conclusion(second, plan.margin) in (claim, "better"):
            return Finding("passed", f"A second judge, which no search met, also finds {found}. {length}")
        cure = "Have people score some answers with `truegain label`."
        return Finding("doubt", f"The second judge does not support the first: it finds {found}. {length} {cure}")
    if not plan.is_fixed:
        return Finding(
            "doubt", f"A search learns to please its judge, and only that judge saw this gain. {length} {CURE}"
        )
    if abs(after - before) > MUCH_LONGER * before:
        return Finding("doubt", f"{length} Judges are swayed by length. {CURE}")
    return Finding("passed", f"No search learned to please the judge. {length}")


def _length(items: Items) -> float:
    if LENGTH in items:
        return float(items[LENGTH].mean())
    answers = predictions(items)
    return 0.0 if answers is None else float(answers.astype(str).str.len().mean())
