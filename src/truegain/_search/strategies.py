"""Which trial to edit next, and which of a step's candidates to go on scoring.

Each is a pure function of what the arm may see, or the choice itself would leak the rest.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from truegain._core.front import front
from truegain._core.records import SeenTrial, TaskInfo
from truegain._plan.plan import Plan
from truegain._stats import RACE, survivors


@dataclass(frozen=True)
class Strategy:
    # From the earlier trials and the number of steps taken.
    parent: Callable[[Sequence[SeenTrial], TaskInfo, int], int]
    # After each of these shares of the items, only the `leaders` go on.
    stages: tuple[float, ...] = ()


def best(trials: Sequence[SeenTrial], info: TaskInfo, steps: int) -> int:
    losses = _losses(trials, info)
    return min(losses, key=losses.__getitem__) if losses else latest(trials, info, steps)


def latest(trials: Sequence[SeenTrial], info: TaskInfo, steps: int) -> int:
    working = [trial.number for trial in trials if info.filename in trial.files and not trial.error]
    return max(_losses(trials, info) or working, default=0)


def along_the_front(trials: Sequence[SeenTrial], info: TaskInfo, steps: int) -> int:
    cost = info.trades or info.cost or ""
    costs = {trial.number: trial.metrics[cost] for trial in trials if cost in trial.metrics}
    choices = front(
        {number: (loss, costs[number]) for number, loss in _losses(trials, info).items() if number in costs}
    )
    return choices[steps % len(choices)] if choices else best(trials, info, steps)


PARENTS = {"best": best, "latest": latest, "front": along_the_front}


def strategy_of(plan: Plan) -> Strategy:
    return Strategy(PARENTS[plan.parent], RACE[:-1] if plan.race else ())


def leaders(racing: Sequence[SeenTrial], info: TaskInfo, started: int, stage: int) -> list[int]:
    """Those that go on after a stage, the best first. Of `started` candidates, these are still in the race."""
    sign = 1 if info.metric.minimise else -1
    ranked = sorted(racing, key=lambda trial: (bool(trial.error) or trial.score is None, sign * (trial.score or 0)))
    return [trial.number for trial in ranked[: survivors(started, stage)]]


def _losses(trials: Sequence[SeenTrial], info: TaskInfo) -> Mapping[int, float]:
    """Of the trials that are seen to work. Lower is better."""
    sign = 1 if info.metric.minimise else -1
    return {trial.number: sign * trial.score for trial in trials if trial.score is not None and not trial.error}
