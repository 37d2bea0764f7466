"""The evaluations that follow the search, from a list that is fixed before any of them is made."""

import random
from typing import NamedTuple

from truegain._errors import BadInput
from truegain._records import Split, seed_from
from truegain._study.engine import Engine, dump
from truegain._study.history import Search
from truegain._study.setup import has_holdout

REFERENCE = "reference "


class Look(NamedTuple):
    search: Search
    role: str
    candidate: str
    split: Split


def looks(engine: Engine) -> list[list[Look]]:
    """What is still to be scored. The lists may run side by side, and each runs in its order."""
    groups: dict[tuple[str, int], list[Search]] = {}
    for search in engine.history.searches:
        groups.setdefault((search.task, search.replicate), []).append(search)
    lists = [_pairs(engine, group) for group in groups.values() if group[0].info.repeats]
    for search in engine.history.searches:
        if search.info.holdout_items and not search.info.repeats:
            lists.append(_both(engine, search))
        lists += [[look] for look in _extras(engine, search)]
    return [[look for look in each if look.role not in look.search.closing] for each in lists]


def take(engine: Engine, look: Look) -> None:
    search, role, candidate, split = look
    outcome = engine.evaluate(search, candidate, split)
    if split.part == "holdout" and not (search.info.repeats or outcome.items or outcome.error):
        raise BadInput("The task gave no items on the holdout. It needs them, or `repeats` for one noisy score.")
    if role == "winner":
        outcome = engine.same_items(outcome, search.closing["baseline"])
    engine.record("closing", search, role=role, outcome=dump(outcome))


def _both(engine: Engine, search: Search, draw: str = "") -> list[Look]:
    assert search.winner
    split = engine.split(search, "holdout", draw)
    return [
        Look(search, f"{role} {draw}".strip(), trial.candidate or "", split)
        for role, trial in (("baseline", search.trials[0]), ("winner", search.winner))
    ]


def _pairs(engine: Engine, group: list[Search]) -> list[Look]:
    """Fresh repeats, in a random order within each, so that warming up favours none."""
    first, ordered = group[0], []
    # Seeded by the winners too, or one lucky order would serve every search with the default seed.
    winners = [search.winner.candidate or "" for search in group if search.winner]
    draws = random.Random(seed_from(engine.plan.seed, first.number, *winners))
    for number in range(1, first.info.repeats + 1):
        pair = [look for search in group for look in _both(engine, search, f"pair-{number}")]
        ordered += draws.sample(pair, len(pair))
    return ordered


def _extras(engine: Engine, search: Search) -> list[Look]:
    assert search.winner
    plan, info, winner, extras = engine.plan, search.info, search.winner.candidate or "", []
    if plan.noise_floor and info.search_items:
        extras.append(Look(search, "again", winner, engine.split(search, "search", "again")))
    if plan.single and "final" in info.extra_parts:
        extras.append(Look(search, "final", winner, engine.split(search, "final")))
    if plan.budget and not info.repeats:
        split = engine.split(search, "holdout" if has_holdout(info) else "search")
        for name in info.references if plan.single else info.references[:1]:
            extras.append(Look(search, REFERENCE + name, engine.history.ledger.put(info.candidates[name]), split))
    return extras
