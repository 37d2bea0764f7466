"""Verdicts as sentences, the same in the terminal, the report and the JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from truegain._stats import ALPHA
from truegain._study.history import History, Search
from truegain._text import counted

ONE_LOOK = "This holds for one look at the holdout."
# From the half-width of a 95% interval to the gain that is found four times in five.
DETECTABLE = 2.8 / 1.96


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value + 0.0:.{digits}g}"


def span(interval: Sequence[float] | None) -> str:
    return f"{number(interval[0], 3)} to {number(interval[1], 3)}" if interval else "none"


def on_interval(interval: Sequence[float] | None) -> str:
    """Without spread there is nothing to estimate an interval from."""
    return f"95% interval {span(interval)}" if interval and interval[0] < interval[1] else "no interval"


def p_value(p: float | None) -> str:
    return "none" if p is None else f"{p:.2g}" if p < 0.01 else f"{p:.3g}"


def on_search(result: Mapping[str, Any], failure: str | None, unit: str) -> str:
    before, after, gain = result["baseline"]["holdout"], result["best"]["holdout"], result["gain"]
    if failure:
        return f"Not confirmed: {failure}."
    if gain["estimate"] is None:
        return "Nothing is confirmed, because no holdout was kept. The search's own figure is optimistic."
    if result["winner"] == 0:
        return f"No gain: the starting candidate stays, with {result['metric']} {number(before)} on the holdout."
    if gain["interval"] is None:
        moved = f"{result['metric']} went from {number(before)} to {number(after)}"
        return f"Cannot tell: {moved}, but that is one observation, and a test needs several."
    sample = "" if unit == "item" else f", over {counted(gain['n'], unit)}"
    found = (
        f"on the holdout, {result['metric']} went from {number(before)} to {number(after)}, a gain of "
        f"{number(gain['estimate'], 3)} ({on_interval(gain['interval'])}, p = {p_value(gain['p'])}{sample})"
    )
    if gain["p"] < ALPHA:
        return f"{'Confirmed' if result['confirmed'] else 'The winner is worse'}: {found}. {ONE_LOOK}"
    low, high = gain["interval"]
    if low * high > 0:
        return f"Cannot tell: {found}. The interval is approximate, and the exact p-value decides."
    is_spread = high > low and gain["method"] != "sign test"
    size = f" a gain below about {number((high - low) / 2 * DETECTABLE, 2)} from chance" if is_spread else ""
    return f"Cannot tell: {found}. The holdout is too small to tell{size}."


def on_reference(reference: Mapping[str, Any], metric: str) -> str:
    gain, name = reference["gain"], reference["name"]
    if reference["score"] is None:
        return f"The reference {name} failed: {reference['error']}."
    scored = f"{name} has {metric} {number(reference['score'])}"
    if gain["p"] is None:
        return f"For comparison, {scored} on the search's items."
    standing = "cannot be told from" if gain["p"] >= ALPHA else "beats" if gain["estimate"] > 0 else "falls short of"
    return f"For comparison, {scored} on the holdout. The winner {standing} it (p = {p_value(gain['p'])})."


def on_model(history: History) -> str:
    if history.refitted_model(history.searches[0]):
        return "The winner, fitted again on all labelled rows:"
    return "The best candidate, as fitted in the search:"


def on_measures(search: Search) -> str:
    best = search.winner or search.best
    metrics = best.outcome.metrics if best.outcome else {}
    names = [each.name for each in search.info.other_metrics if each.name in metrics]
    listed = ", ".join(f"{name} {number(metrics[name])}" for name in names)
    return listed and f"As scored in the search, trial {best.number} had {listed}."


def on_hypothesis(found: Mapping[str, Any]) -> str:
    better, than = " + ".join(found["better"]), " + ".join(found["than"])
    if found["missing"]:
        return f"Not supported: there is no test, because {found['missing']}."
    claim = {
        "supported": f"Supported: {better} is better than {than}",
        "contradicted": f"Contradicted: {better} is worse than {than}",
        "equivalent": f"Equivalent: {better} and {than} differ by less than the margin of {found['margin']}",
        "not supported": (
            f"Not supported: this study cannot tell {better} from {than}, which does not make them the same"
        ),
    }[found["verdict"]]
    size = f"The {found['scale']} is {number(found['estimate'], 3)}"
    if found["scale"] == "log ratio":
        ratio = math.exp(-max(found["estimate"], -100))
        size = (
            f"Its {found['metric'] or 'score'} is {abs(1 - ratio):.1%} {'lower' if ratio <= 1 else 'higher'}, "
            f"a log ratio of {number(found['estimate'], 3)}"
        )
    return (
        f"{claim}{f' (judged by {metric})' if (metric := found['metric']) else ''}. "
        f"{size} ({on_interval(found['interval'])}, "
        f"Holm p = {p_value(found['p_holm'])}, n = {found['n']})."
    )


def on_cost(cost: Mapping[str, Any]) -> str:
    if not cost["calls"]:
        return "No model was called."
    tokens = cost["input_tokens"] + cost["output_tokens"]
    took = f"{counted(cost['calls'], 'model call')} took {counted(tokens, 'token')}"
    if cost["unpriced_calls"] == cost["calls"]:
        return f"{took}, at an unknown price."
    unpriced = f" {cost['unpriced_calls']:,} of them have no known price." if cost["unpriced_calls"] else ""
    return f"{took} and ${cost['money']:.2f}.{unpriced}"
