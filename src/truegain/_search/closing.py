"""The evaluations that follow the search, from a list that is fixed before any of them is made."""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from truegain._core.events import AGAIN, BASELINE, FINAL, WINNER, Closed, Role
from truegain._core.hashing import seed_from
from truegain._core.records import Split
from truegain._errors import BadInput
from truegain._history import History, Search
from truegain._history.evaluations import split_of
from truegain._plan.setup import has_holdout
from truegain._search.engine import Engine


class Closing(NamedTuple):
    search: Search
    role: Role
    split: Split


def planned(history: History, search: Search) -> Iterator[Closing]:
    """Every evaluation that a search may have once its winner is fixed. `verify` allows no other."""
    plan, info = history.plan, search.info
    for pair in range(1, info.repeats + 1):
        split = split_of(history, search, "holdout", f"pair-{pair}")
        yield from (Closing(search, replace(role, pair=pair), split) for role in (BASELINE, WINNER))
    if info.holdout_items and not info.repeats:
        yield from (Closing(search, role, split_of(history, search, "holdout")) for role in (BASELINE, WINNER))
    if plan.noise_floor and info.search_items:
        yield Closing(search, AGAIN, split_of(history, search, "search", "again"))
    if plan.single and "final" in info.extra_parts:
        yield Closing(search, FINAL, split_of(history, search, "final"))
    if plan.budget and not info.repeats:
        split = split_of(history, search, "holdout" if has_holdout(info) else "search")
        for name in info.references if plan.single else info.references[:1]:
            yield Closing(search, Role("reference", reference=name), split)


def trial_candidate(search: Search, role: Role) -> str:
    """The candidate of any role but a reference point's."""
    trial = search.trials[0] if role.name == "baseline" else search.winner
    assert trial
    return trial.candidate or ""


def queues(history: History) -> list[list[Closing]]:
    """What is still to be scored. The queues may run side by side, and each runs in its order."""
    groups: dict[tuple[str, int], list[Search]] = {}
    for search in history.searches:
        groups.setdefault((search.task, search.replicate), []).append(search)
    found = [_fresh_pairs(history, group) for group in groups.values()]
    for search in history.searches:
        closings = [each for each in planned(history, search) if not each.role.pair]
        found.append([each for each in closings if each.role in (BASELINE, WINNER)])
        found += [[each] for each in closings if each.role not in (BASELINE, WINNER)]
    waiting = ([each for each in queue if each.role not in each.search.closing] for queue in found)
    return [queue for queue in waiting if queue]


def take(engine: Engine, closing: Closing) -> None:
    search, role, split = closing
    outcome = engine.evaluator.evaluate(search, _candidate(engine, search, role), split)
    if split.part == "holdout" and not (search.info.repeats or outcome.items or outcome.error):
        raise BadInput("The task gave no items on the holdout. It needs them, or `repeats` for one noisy score.")
    if role == WINNER:
        outcome = engine.evaluator.on_same_items(outcome, search.closing[BASELINE])
    engine.record(Closed(search.number, role, outcome))


def _candidate(engine: Engine, search: Search, role: Role) -> str:
    if role.name != "reference":
        return trial_candidate(search, role)
    task = engine.setups[search.task, search.arm].task
    return engine.history.store.put_candidate(task.candidate(search.info.candidates[role.reference]))


def _fresh_pairs(history: History, group: list[Search]) -> list[Closing]:
    """In a random order within each, so that warming up favours none."""
    # Seeded by the winners too, or one lucky order would serve every search with the default seed.
    winners = [trial_candidate(search, WINNER) for search in group]
    draws = random.Random(seed_from(history.plan.seed, group[0].number, *winners))
    pairs: dict[int, list[Closing]] = {}
    for search in group:
        for each in planned(history, search):
            if each.role.pair:
                pairs.setdefault(each.role.pair, []).append(each)
    return [each for pair in pairs.values() for each in draws.sample(pair, len(pair))]
