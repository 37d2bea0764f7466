"""Verdicts as sentences, the same in the terminal, the report and the JSON."""

import math

from truegain._core.results import Claim, Cost, Reference, SearchResult
from truegain._stats import ALPHA
from truegain._text import counted, number, on_interval, p_value

ONE_LOOK = "This holds for one look at the holdout."
SEALED = "The search is unfinished, so the holdout is still sealed."
# From the half-width of a 95% interval to the gain that is found four times in five.
DETECTABLE = 2.8 / 1.96


def on_search(result: SearchResult, failure: str | None, unit: str) -> str:
    gain, before = result.gain, number(result.baseline.holdout)
    moved = f"{result.metric} went from {before} to {number(result.best.holdout)}"
    if failure:
        return f"Not confirmed: {failure}."
    if gain.estimate is None or gain.p is None:
        return "Nothing is confirmed, because no holdout was kept. The search's own figure is optimistic."
    if result.winner == 0:
        return f"No gain: the starting candidate stays, with {result.metric} {before} on the holdout."
    if gain.interval is None:
        return f"Cannot tell: {moved}, but that is one observation, and a test needs several."
    sample = "" if unit == "item" else f", over {counted(gain.n or 0, unit)}"
    figures = f"{on_interval(gain.interval)}, p = {p_value(gain.p)}{sample}"
    found = f"on the holdout, {moved}, a gain of {number(gain.estimate, 3)} ({figures})"
    if gain.p < ALPHA:
        return f"{'Confirmed' if result.confirmed else 'The winner is worse'}: {found}. {ONE_LOOK}"
    low, high = gain.interval
    if low * high > 0:
        return f"Cannot tell: {found}. The interval is approximate, and the exact p-value decides."
    is_spread = high > low and gain.method != "sign test"
    size = f" a gain below about {number((high - low) / 2 * DETECTABLE, 2)} from chance" if is_spread else ""
    return f"Cannot tell: {found}. The holdout is too small to tell{size}."


def on_reference(reference: Reference, metric: str) -> str:
    gain = reference.gain
    if reference.score is None:
        return f"The reference {reference.name} failed: {reference.error}."
    scored = f"{reference.name} has {metric} {number(reference.score)}"
    if gain.p is None or gain.estimate is None:
        return f"For comparison, {scored} on the search's items."
    direction = "beats" if gain.estimate > 0 else "falls short of"
    standing = direction if gain.p < ALPHA else "cannot be told from"
    return f"For comparison, {scored} on the holdout. The winner {standing} it (p = {p_value(gain.p)})."


def on_hypothesis(claim: Claim) -> str:
    better, than = " + ".join(claim.better), " + ".join(claim.than)
    if claim.missing or claim.estimate is None:
        return f"Not supported: there is no test, because {claim.missing}."
    finding = {
        "supported": f"Supported: {better} is better than {than}",
        "contradicted": f"Contradicted: {better} is worse than {than}",
        "equivalent": f"Equivalent: {better} and {than} differ by less than the margin of {claim.margin}",
        "not supported": (
            f"Not supported: this study cannot tell {better} from {than}, which does not make them the same"
        ),
    }[claim.verdict]
    if claim.metric:
        finding += f" (judged by {claim.metric})"
    size = f"The {claim.scale} is {number(claim.estimate, 3)}"
    if claim.scale == "log ratio":
        ratio = math.exp(-max(claim.estimate, -100))
        change = f"{abs(1 - ratio):.1%} {'lower' if ratio <= 1 else 'higher'}"
        size = f"Its {claim.metric or 'score'} is {change}, a log ratio of {number(claim.estimate, 3)}"
    return f"{finding}. {size} ({on_interval(claim.interval)}, Holm p = {p_value(claim.p_holm)}, n = {claim.n})."


def on_cost(cost: Cost) -> str:
    if not cost.calls:
        return "No model was called."
    took = f"{counted(cost.calls, 'model call')} took {counted(cost.input_tokens + cost.output_tokens, 'token')}"
    if cost.unpriced_calls == cost.calls:
        return f"{took}, at an unknown price."
    unpriced = f" {cost.unpriced_calls:,} of them have no known price." if cost.unpriced_calls else ""
    return f"{took} and ${cost.money:.2f}.{unpriced}"
