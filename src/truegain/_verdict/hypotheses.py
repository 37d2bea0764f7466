"""Verdicts on the registered hypotheses, and the exploratory comparisons beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from truegain._core.events import WINNER
from truegain._core.results import Claim, Comparison
from truegain._history import History
from truegain._plan.plan import Hypothesis
from truegain._plan.setup import has_holdout
from truegain._stats import Effect, holm
from truegain._verdict.checks import failures, worst_of_each
from truegain._verdict.checks.matchup import Matchup, Side
from truegain._verdict.contrast import Contrast, Missing, as_gain, by_items, contrast
from truegain._verdict.rules import level_of, rules_of
from truegain._verdict.sentences import on_hypothesis


def registered(history: History) -> list[Claim]:
    plan, rules, claims = history.plan, rules_of(history), []
    for hypothesis, (comparison, effect) in zip(plan.hypothesis, _compared(history, plan.hypothesis), strict=True):
        checks = worst_of_each(check for each in _matchups(history, hypothesis) for check in rules.checks(each))
        claim = Claim(**vars(comparison), verdict="not supported", conclusion="cannot tell", checks=checks)
        if failures(checks):
            claim = replace(claim, conclusion="invalid")
        elif effect and claim.p_holm is not None:
            found = effect, claim.p_holm, claim.margin
            claim = replace(claim, verdict=rules.verdict(*found), conclusion=rules.conclusion(*found))
        claims.append(replace(claim, sentence=on_hypothesis(claim, level_of(history))))
    return claims


def _matchups(history: History, claim: Hypothesis) -> Iterator[Matchup]:
    for task, better, than in product(history.plan.tasks, claim.better, claim.than):
        for pair in zip(history.select(task, than), history.select(task, better), strict=True):
            reference, other = (Side(history, search, WINNER, f"the arm {search.arm}") for search in pair)
            on_items = by_items(history.plan, [other.search.info], claim)
            yield Matchup(history, reference, other, level_of(history), on_items)


def exploratory(history: History) -> list[Comparison]:
    """Each twin against its original and each other arm against the first, unless that is registered."""
    plan = history.plan
    if not all(has_holdout(search.info) for search in history.searches):
        return []
    first, *others = plan.arm
    asked = [{*claim.better, *claim.than} for claim in plan.hypothesis if not claim.metric]
    pairs = [(arm, plan.arm[arm].twin or first) for arm in others]
    claims = [Hypothesis(better=[a], than=[b], name=f"{a} against {b}") for a, b in pairs if {a, b} not in asked]
    return [comparison for comparison, _ in _compared(history, claims)]


def _compared(history: History, claims: Sequence[Hypothesis]) -> Iterator[tuple[Comparison, Effect | None]]:
    found: list[Contrast | Missing] = []
    for claim in claims:
        try:
            found.append(contrast(history, claim))
        except Missing as missing:
            found.append(missing)
    adjusted = holm(each.effect.p if isinstance(each, Contrast) else 1.0 for each in found)
    for claim, each, p_holm in zip(claims, found, adjusted, strict=True):
        asked = Comparison(
            name=claim.title, better=claim.better, than=claim.than, margin=claim.margin, metric=claim.metric
        )
        if isinstance(each, Missing):
            yield replace(asked, missing=str(each)), None
        else:
            yield _answered(history, asked, each, p_holm), each.effect


def _answered(history: History, asked: Comparison, found: Contrast, p_holm: float) -> Comparison:
    plan = history.plan
    tasks = f"task{'s' if len(plan.tasks) > 1 else ''} {', '.join(map(repr, plan.tasks))}"
    seeds = " with these seeds" if found.unit != "replicate" and plan.replicates > 1 else ""
    return replace(
        asked,
        **vars(as_gain(found.effect)),
        p_holm=p_holm,
        scale=found.scale,
        unit=found.unit,
        covers=f"only the {tasks}{seeds}",
        tasks=found.tasks,
        across_tasks=as_gain(found.across_tasks) if found.across_tasks else None,
    )
