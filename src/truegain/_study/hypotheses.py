"""Verdicts on the registered hypotheses, and the exploratory comparisons beside them."""

from collections.abc import Sequence
from typing import Any

from truegain._stats import holm, verdict
from truegain._study.contrast import Contrast, Missing, contrast
from truegain._study.gain import as_json
from truegain._study.history import History
from truegain._study.plan import Hypothesis
from truegain._study.setup import has_holdout
from truegain._study.words import on_hypothesis


def registered(history: History) -> list[dict[str, Any]]:
    return _tested(history, history.plan.hypothesis)


def exploratory(history: History) -> list[dict[str, Any]]:
    """Each twin against its original and each other arm against the first, unless that is registered."""
    plan = history.plan
    if not all(has_holdout(search.info) for search in history.searches):
        return []
    first, *others = plan.arm
    asked = [{*claim.better, *claim.than} for claim in plan.hypothesis if not claim.metric]
    pairs = [(arm, plan.arm[arm].twin or first) for arm in others]
    claims = [Hypothesis(better=[a], than=[b], name=f"{a} against {b}") for a, b in pairs if {a, b} not in asked]
    return [{k: v for k, v in each.items() if k not in ("verdict", "sentence")} for each in _tested(history, claims)]


def _tested(history: History, claims: Sequence[Hypothesis]) -> list[dict[str, Any]]:
    found: list[Contrast | Missing] = []
    for claim in claims:
        try:
            found.append(contrast(history, claim))
        except Missing as missing:
            found.append(missing)
    adjusted = holm(each.effect.p if isinstance(each, Contrast) else 1.0 for each in found)
    results = [_result(history, *each) for each in zip(claims, found, adjusted, strict=True)]
    return [each | {"sentence": on_hypothesis(each)} for each in results]


def _result(history: History, claim: Hypothesis, found: Contrast | Missing, p_holm: float) -> dict[str, Any]:
    head = {
        "name": claim.title,
        "better": claim.better,
        "than": claim.than,
        "margin": claim.margin,
        "metric": claim.metric,
    }
    if isinstance(found, Missing):
        return head | as_json(None) | {"verdict": "not supported", "p_holm": None, "missing": str(found), "tasks": []}
    tasks = ", ".join(map(repr, history.plan.tasks))
    seeds = " with these seeds" if found.unit != "replicate" and history.plan.replicates > 1 else ""
    return head | {
        "verdict": verdict(found.effect, p_holm, claim.margin),
        **as_json(found.effect),
        "p_holm": p_holm,
        "missing": None,
        "scale": found.scale,
        "unit": found.unit,
        "covers": f"only the task{'s' * (len(history.plan.tasks) > 1)} {tasks}{seeds}",
        "tasks": found.tasks,
        "across_tasks": found.across_tasks and as_json(found.across_tasks),
    }
