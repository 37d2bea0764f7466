"""What a plan can find and what it will cost, known before anything is spent."""

from collections.abc import Iterator
from typing import Any

from truegain._llm import ModelSpec
from truegain._llm.prices import price
from truegain._records import TaskInfo
from truegain._stats import ALPHA, arms_power, items_power, smallest_p
from truegain._study.contrast import by_items, item_unit, overlap
from truegain._study.history import History, Search
from truegain._study.plan import Hypothesis

LOW_POWER = 0.5
# Rough sizes of one proposal, besides its candidate and instructions.
EVIDENCE_TOKENS, RATIONALE_TOKENS, AGENT_TURNS = 2_500, 300, 8


def forecast(history: History) -> dict[str, Any]:
    costs = [each for search in history.searches for each in _costs(history, search)]
    prices = [money for _, _, money in costs]
    return {
        "plan": history.frozen["hash"],
        "searches": len(history.searches),
        "trials": len(history.searches) * history.plan.budget,
        "power": [power(history, claim) for claim in history.plan.hypothesis],
        "cost": {
            "calls": sum(calls for calls, _, _ in costs),
            "tokens": sum(tokens for _, tokens, _ in costs),
            "money": None if None in prices else sum(money or 0.0 for money in prices),
        },
    }


def power(history: History, claim: Hypothesis) -> dict[str, Any]:
    """At Holm's strictest level, which is what a hypothesis faces if it is the only true one."""
    plan, infos = history.plan, _infos(history)
    alpha = ALPHA / len(plan.hypothesis)
    if by_items(plan, infos, claim):
        n = sum(info.repeats or info.holdout_units or info.holdout_items for info in infos)
        unit, assumed = item_unit(infos), {"discordance": claim.discordance}
        chance = items_power(n, min(claim.effect, claim.discordance), claim.discordance, alpha)
    else:
        n, unit, assumed = plan.replicates * len(infos), "replicate", {"spread": claim.spread}
        chance = arms_power(claim.effect, claim.spread, plan.replicates, list(map(overlap, infos)), alpha)
    found = {"name": claim.title, "n": n, "unit": unit, "effect": claim.effect, **assumed, "power": chance}
    return found | {"can_be_significant": smallest_p(n) < alpha}


def design_warnings(history: History) -> Iterator[str]:
    plan = history.plan
    for each in (power(history, claim) for claim in plan.hypothesis):
        if not each["can_be_significant"]:
            yield (
                f"The design cannot reach significance: with {each['n']} pairs, the smallest possible p is "
                f"{smallest_p(each['n']):.3g}. Use more {each['unit']}s."
            )
        elif each["power"] < LOW_POWER:
            yield (
                f"Low power: {each['n']} {each['unit']}s would find an effect of {each['effect']:g} "
                f"only {each['power']:.0%} of the time."
            )
    if not plan.hypothesis and len(plan.arms) > 1:
        yield "No hypothesis is registered, so every comparison is exploratory."


def _infos(history: History) -> list[TaskInfo]:
    return list({search.task: search.info for search in history.searches}.values())


def _costs(history: History, search: Search) -> Iterator[tuple[int, int, float | None]]:
    """Calls, tokens and money, for scoring and then for proposing."""
    plan, info, usage = history.plan, search.info, search.info.likely_usage
    if usage.calls:
        share = info.holdout_items / info.search_items if info.search_items else 1
        times = (plan.budget + 1 + plan.noise_floor) * bool(info.search_items) + share * (3 if plan.budget else 1)
        options = plan.tasks[search.task] | plan.arms[search.arm].task
        read, written = round(times * usage.input_tokens), round(times * usage.output_tokens)
        yield round(times * usage.calls), read + written, _price(options, read, written)
    proposer = plan.proposer_of(search.arm)
    if turns := plan.budget * {"chat": 1, "claude-code": AGENT_TURNS, "codex": AGENT_TURNS}.get(proposer["kind"], 0):
        read = turns * (EVIDENCE_TOKENS + (len(info.instructions) + 3 * len(info.baseline)) // 4)
        written = plan.budget * (RATIONALE_TOKENS + len(info.baseline) // 3)
        yield turns, read + written, _price(proposer, read, written)


def _price(options: dict[str, Any], read: int, written: int) -> float | None:
    given = {key: value for key, value in options.items() if key in ModelSpec.model_fields}
    return price(ModelSpec.model_validate(given), read, written) if given.get("model") else None
