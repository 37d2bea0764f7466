"""What a user should know of how the winner was chosen."""

from collections.abc import Iterator
from dataclasses import replace

from truegain._history import History, Search
from truegain._history.noise import standard_error
from truegain._text import counted, number
from truegain._verdict.choice import cost_name

STALL = 3  # trials
CLEAR = 2  # standard errors


def on_choice(history: History, search: Search) -> Iterator[str]:
    winner, leader = search.winner, search.leader
    if not winner or not search.spent or history.frozen.event.rules_version == 1:
        return
    if winner.number != leader.number and not history.plan.choose:
        yield _on_thrift(search)
    if stall := _on_stall(history, search):
        yield stall


def _on_thrift(search: Search) -> str:
    winner, leader = search.best, search.leader
    assert winner.outcome and leader.outcome
    if name := cost_name(search, leader):
        why = f"{name} {number(winner.outcome.metrics[name])} against {number(leader.outcome.metrics[name])}"
    else:
        why = "a smaller change"
    return (
        f"Trial {winner.number} wins over trial {leader.number}: their scores are within the noise, and it has {why}."
    )


def _on_stall(history: History, search: Search) -> str | None:
    last = [trial for trial in search.spent if trial.status == "ok"][-STALL:]
    if len(last) < STALL:
        return None
    before = replace(search, trials=search.trials[: last[0].number]).leader
    noises = [standard_error(history.store, search, before, trial) or 0.0 for trial in last]
    gains = [search.metric.gain(before.score or 0, trial.score or 0) for trial in last]
    if not any(noises) or any(abs(gain) > CLEAR * noise for gain, noise in zip(gains, noises, strict=True)):
        return None
    return (
        f"The search stalled in noise: its last {STALL} scores cannot be told from trial {before.number}'s. "
        f"On {counted(search.info.search_items, 'item')}, a gain below about {number(CLEAR * max(noises), 2)} "
        "looks like luck."
    )
