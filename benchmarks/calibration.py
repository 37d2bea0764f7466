"""How often the verdicts are wrong, in simulation. A right test confirms 2.5% of gains that are not there.

python benchmarks/calibration.py
"""

import random
import tempfile
from pathlib import Path

import numpy as np

from truegain import Metric, Outcome, Proposal, Rationale, TaskInfo
from truegain import _stats as stats
from truegain._study import runner
from truegain._study.plan import Plan
from truegain._tasks.regression.splits import units_of

STUDIES = 1000
rng = np.random.default_rng(0)


def row(name, draw, truth=0.0):
    effects = [draw() for _ in range(STUDIES)]
    supported = np.mean([stats.verdict(each, each.p) == "supported" for each in effects])
    covered = np.mean([each.interval[0] <= truth <= each.interval[1] for each in effects])
    print(f"| {name} | {supported:.1%} | {covered:.1%} |")


def equal_models(rows, noise=lambda size: rng.normal(size=size), units=None):
    """Two models that each miss another, equally strong, part of the truth."""
    shared, first, second = (noise(rows) for _ in range(3))
    return stats.paired_rmse((shared + first / 2) ** 2, (shared + second / 2) ** 2, units)


def drifting(size):
    values = rng.normal(size=size + 50)
    return np.convolve(values, 0.8 ** np.arange(51), "valid")


def resplit(noise, failing=0.0, replicates=10):
    """Each arm's search fits the table with one of two equally useful columns. A failed one keeps the mean."""
    x = rng.normal(size=(300, 2))
    y, ratios = x.sum(axis=1) + noise(300), []
    for _ in range(replicates):
        held, scores = rng.permutation(300) < 60, []
        for column in x.T:
            line = np.polyfit(column[~held], y[~held], 1) if rng.random() >= failing else [y[~held].mean()]
            scores.append(np.sqrt(np.mean((np.polyval(line, column[held]) - y[held]) ** 2)))
        ratios.append(np.log(scores[0] / scores[1]))
    return stats.arms([stats.Differences(ratios, overlap=0.25)])


def same_items():
    """Each system has items that suit it, in every seed."""
    first, second = ((rng.random((3, 212)) < rng.beta(1.5, 0.5, 212)).mean(axis=0) for _ in range(2))
    return stats.paired(first, second)


def discordant_items(effect):
    draws = rng.random(212)
    return stats.paired(draws < 0.1 - effect / 2, draws > 0.9 - effect / 2)


class Noisy:
    """One noisy score, as the command task gives. The second of two runs in a row can be the better."""

    def __init__(self, options, context):
        self.options, self.runs, self.draws = options, 0, random.Random(options["seed"])
        self.info = TaskInfo("", "start", Metric("score"), 1, 0, repeats=10)

    def evaluate(self, source, split):
        self.runs += 1
        warm = self.options["warm_up"] * (self.runs % 2 + self.runs / 10)
        return Outcome(self.draws.gauss(warm + self.options["gain"] * (source != "start"), 1))


class Editor:
    def __init__(self, options, context):
        pass

    def propose(self, brief, seal):
        return Proposal(Rationale("none", "none", "none", "none"), f"edit {brief.seed}")


def noisy_searches(gain, warm_up):
    confirmed = 0
    for seed in range(200):
        task = {"kind": "__main__:Noisy", "gain": gain, "warm_up": warm_up, "seed": seed}
        plan = Plan.parse({"task": task, "proposer": {"kind": "__main__:Editor"}, "seed": seed}, "The study")
        with tempfile.TemporaryDirectory() as out, runner.start(plan, Path(), Path(out), runner.Means(1)) as engine:
            runner.run(engine)
            confirmed += engine.history.verdict["confirmed"]
    print(f"| One noisy score, gain {gain}, warm-up {warm_up} (200 whole searches) | {confirmed / 200:.1%} | |")


def race():
    """Each candidate differs from a common pattern on some items, so that two differ on about 20%."""
    accuracies = rng.normal(0.75, 0.02, 20)
    common, own = rng.random(500), rng.random((20, 500))
    right = np.where(rng.random((20, 500)) < 0.317, own, common) < accuracies[:, None]
    racing, calls, done = np.arange(20), 0, 0
    for stage, share in enumerate(stats.RACE):
        calls, done = calls + len(racing) * (round(500 * share) - done), round(500 * share)
        racing = racing[np.argsort(-right[racing, :done].sum(axis=1), kind="stable")][: stats.survivors(20, stage)]
    return calls / right.size, right.sum(axis=1).max() - right[racing[0]].sum() <= 5, (right[0] != right[1]).mean()


print("| Case | Supported | Interval covers |")
row("One search, 200 plain rows", lambda: equal_models(200))
row(
    "12 groups",
    lambda: equal_models(240, lambda n: rng.normal(size=12).repeat(20) + rng.normal(size=n), np.arange(240) // 20),
)
row("Doubled rows", lambda: equal_models(200, lambda n: rng.normal(size=100).repeat(2), np.arange(200) // 2))
row("Time-ordered rows", lambda: equal_models(200, drifting, units_of(np.arange(200), by_time=True)))
row("60 rows, heavy tails", lambda: equal_models(60, lambda n: rng.standard_t(3, n)))
row(
    "60 rows, one model with rare large errors",
    lambda: stats.paired_rmse(
        rng.normal(size=60) ** 2, rng.normal(size=60) ** 2 * np.where(rng.random(60) < 0.02, 25.5, 0.5)
    ),
)
row("Arms, 10 re-splits of one table", lambda: resplit(lambda n: rng.normal(size=n)))
row("Arms, 30 re-splits", lambda: resplit(lambda n: rng.normal(size=n), replicates=30))
row("Arms, heavy tails", lambda: resplit(lambda n: rng.standard_t(2.5, n)))
row("Arms, 20% failed searches", lambda: resplit(lambda n: rng.normal(size=n), failing=0.2))
row("Arms, half the pairs tied", lambda: stats.arms([stats.Differences(rng.normal(size=10) * (rng.random(10) < 0.5))]))
row("Fixed systems, 3 seeds on the same items", same_items)
power = stats.arms_power(1, 1, 10, [0.0])
row(
    f"Real effect, fresh tables: {power:.1%} registered",
    lambda: stats.arms([stats.Differences(rng.normal(1, 1, 10))]),
    1,
)
power = stats.arms_power(1.5, 1, 10, [0.25])
row(
    f"Real effect, re-splits: {power:.1%} registered",
    lambda: stats.arms([stats.Differences(rng.normal(1.5, 1, 10) + rng.normal(0, 0.5), overlap=0.25)]),
    1.5,
)
row(f"Real effect, 212 items: {stats.items_power(212, 0.05, 0.2):.1%} registered", lambda: discordant_items(0.05), 0.05)
for case in ((0, 0), (0, 1), (1.5, 0)):
    noisy_searches(*case)
print(
    "Racing: {:.0%} of the calls, within a point in {:.1%}, at {:.0%} discordance".format(
        *np.mean([race() for _ in range(STUDIES)], axis=0)
    )
)
