"""The figures that compare arms."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from truegain._report.drawing import BLUE, GREY, RED, Figure, label, legend, rows, styles, whole_numbers
from truegain._stats import ALPHA, arms_power, items_power
from truegain._study.contrast import overlap
from truegain._study.forecast import power
from truegain._study.history import History, Search

Rows = Sequence[Mapping[str, Any]]


def curves(history: History, task: str) -> Figure:
    arms, metric = list(history.plan.arms), history.select(task, next(iter(history.plan.arms)))[0].info.metric

    def draw(axes: Any) -> None:
        handles = []
        for arm, style in zip(arms, styles(len(arms)), strict=True):
            best = np.array(
                [_best_by_trial(search, history.plan.budget) for search in history.select(task, arm)], float
            )
            low, middle, high = np.nanquantile(best, [0.25, 0.5, 0.75], axis=0)
            handles += axes.plot(middle, markevery=len(middle) // 12 + 1, **style)
            axes.fill_between(range(len(middle)), low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.set(xlabel="trial", ylabel=label(f"best {metric.name} so far"))
        whole_numbers(axes)
        legend(axes, arms, handles)

    caption = (
        f"{'Lower' if metric.minimise else 'Higher'} is better. "
        "A line is an arm's median over its replicates, and its band "
        "holds the middle half of them. These are search scores, which decide nothing."
    )
    return Figure("curves", "The arms, trial by trial", caption, draw, 3.1 + len(arms) / 10)


def pairs(arms: Rows) -> Figure:
    scores = np.array([arm["holdout_scores"] for arm in arms], float)

    def draw(axes: Any) -> None:
        axes.plot(scores[:, :100], range(len(arms)), "o-", color=BLUE, alpha=0.3, linewidth=0.8, markersize=3)
        axes.plot([arm["holdout"] for arm in arms], range(len(arms)), "D", color=RED)
        axes.set(xlabel=label(f"holdout {arms[0]['metric']}"))
        rows(axes, [arm["arm"] for arm in arms])

    caption = "A thin line joins the arms of one replicate, which share their splits. A diamond is an arm's mean."
    return Figure("pairs", "Paired holdout scores", caption, draw, 1.4 + 0.4 * len(arms))


def forest(comparisons: Rows, scale: str) -> Figure:
    def draw(axes: Any) -> None:
        for row, each in enumerate(comparisons):
            axes.plot(each["interval"] or [], [row] * len(each["interval"] or []), color=BLUE, linewidth=2)
            axes.plot(each["estimate"], row, "o", color=BLUE)
            if each.get("bootstrap"):
                axes.plot(each["bootstrap"], [row + 0.22] * 2, ":", color=RED)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set(xlabel=label(scale, 40))
        rows(axes, [each["name"] for each in comparisons])

    dotted = " The dotted line is the paired bootstrap's, which decides nothing." * any(
        c.get("bootstrap") for c in comparisons
    )
    caption = (
        "Right of zero is a gain. A line is the 95% interval: where it crosses zero, "
        f"chance could explain the difference.{dotted}"
    )
    return Figure("forest", "Differences and their intervals", caption, draw, 1.1 + 0.5 * len(comparisons))


def power_curve(history: History) -> Iterator[Figure]:
    plan = history.plan
    for claim in plan.hypothesis[:1]:
        known, alpha = power(history, claim), ALPHA / len(plan.hypothesis)
        overlaps = [overlap(history.select(task, claim.better[0])[0].info) for task in plan.tasks]
        if known["unit"] == "item":
            here, sizes = known["n"], np.unique(np.linspace(5, max(2 * known["n"], 1000), 30).astype(int))
            chances = [items_power(n, min(claim.effect, claim.discordance), claim.discordance, alpha) for n in sizes]
        else:
            here, sizes = (
                plan.replicates,
                np.unique(np.linspace(2, max(2 * plan.replicates, 30), 20).astype(int)),
            )
            chances = [arms_power(claim.effect, claim.spread, int(n), overlaps, alpha) for n in sizes]

        def draw(
            axes: Any,
            line: Any = (sizes, chances),
            mark: Any = (here, known["power"]),
            unit: str = known["unit"],
        ) -> None:
            axes.plot(*line, color=BLUE)
            axes.plot(*mark, "D", color=RED, clip_on=False)
            axes.axhline(0.8, color=GREY, linestyle="--", linewidth=1)
            axes.set(xlabel=f"{unit}s", ylabel="power", ylim=(0, 1.03))

        caption = (
            f"The chance of finding a real effect of {claim.effect:g}, as the plan assumed it. "
            "The diamond is this study, and the dashes mark the usual aim."
        )
        yield Figure("power", "What a study of this size can find", caption, draw, 2.6)


def _best_by_trial(search: Search, budget: int) -> list[float | None]:
    best: list[float | None] = []
    for trial in search.trials:
        before = best[-1] if best else None
        improves = trial.status == "ok" and (before is None or search.gain(before, trial.score or 0) > 0)
        best.append(trial.score if improves else before)
    return best + [best[-1] if search.ended else None] * (budget + 1 - len(best))
