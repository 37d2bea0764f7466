"""The figures of one search."""

import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from truegain._report.drawing import BLUE, GREEN, GREY, RED, Figure, label, legend, styles, whole_numbers
from truegain._study.history import History, Search
from truegain._study.process import running_best
from truegain._study.result import pareto

MOST_NUMBERED = 30


def search_figures(history: History, found: Mapping[str, Any]) -> Iterator[Figure]:
    search = history.searches[0]
    if sum(trial.status == "ok" for trial in search.trials):
        yield _progress(search, found)
    if search.spent:
        yield _lineage(search, found["winner"])
    if len(pareto(search)) and history.plan.budget:
        yield _front(search, found)
    closing = search.closing if history.verdict else {}
    effects = history.file(closing.get("final"), "effects.json")
    if effects and (shapes := json.loads(effects)):
        yield _effects(shapes)
    if pairs := history.file(closing.get("winner"), "residuals.csv"):
        yield _residuals(pd.read_csv(io.StringIO(pairs)))


def _progress(search: Search, found: Mapping[str, Any]) -> Figure:
    scored = [trial for trial in search.trials if trial.status == "ok"]
    numbers, scores = [trial.number for trial in scored], [trial.score or 0 for trial in scored]

    def draw(axes: Any) -> None:
        end = len(search.trials) - 1
        best = list(running_best(search, scores))
        axes.step([*numbers, end], [*best, best[-1]], where="post", color=BLUE, label="best so far")
        axes.plot(numbers, scores, "o", color=BLUE, markersize=4, alpha=0.6, label="each trial")
        for role, name, colour, marker in (("baseline", "baseline", GREY, "s"), ("best", "winner", RED, "D")):
            if found[role]["holdout"] is not None:
                axes.plot(end * 1.08 + 0.3, found[role]["holdout"], marker, color=colour, label=f"{name}, holdout")
        axes.set(xlabel="trial", ylabel=label(search.info.metric.name))
        whole_numbers(axes)
        legend(axes)

    better = "Lower" if search.info.metric.minimise else "Higher"
    caption = (
        f"{better} is better. The search's scores chose the winner, so they flatter it. "
        "The marks on the right are the holdout's."
    )
    return Figure("progress", "The best score by trial", caption, draw, 3.3)


def _lineage(search: Search, winner: int) -> Figure:
    trials = [trial for trial in search.trials if trial.done]
    depths: dict[int, int] = {}
    for trial in search.trials:
        depths[trial.number] = 0 if trial.parent is None else depths[trial.parent] + 1

    def draw(axes: Any) -> None:
        path = [
            at
            for t in trials[1:]
            for at in (
                (t.parent, depths[t.number] - 1),
                (t.parent, depths[t.number]),
                (t.number, depths[t.number]),
                (None, None),
            )
        ]
        axes.plot(*zip(*path, strict=True), color="#bbbbbb", linewidth=1)
        kinds = {
            "scored": ([t for t in trials if t.status == "ok" and t.number != winner], "o", BLUE),
            "failed, barred or a repeat": ([t for t in trials if t.status != "ok"], "x", GREY),
            "winner": ([search.trials[winner]], "D", RED),
        }
        for name, (own, marker, colour) in kinds.items():
            if own:
                axes.plot([t.number for t in own], [depths[t.number] for t in own], marker, color=colour, label=name)
        axes.set(xlabel="trial", ylabel="edits from the start")
        axes.invert_yaxis()
        axes.yaxis.get_major_locator().set_params(integer=True)
        whole_numbers(axes)
        legend(axes)

    return Figure("lineage", "Lineage", "A line leads down from each parent to the trials that edited it.", draw, 3.3)


def _front(search: Search, found: Mapping[str, Any]) -> Figure:
    cost, metric = search.info.cost or "", search.info.metric.name
    points = {
        t.number: (t.outcome.metrics[cost], t.score)
        for t in search.trials
        if t.outcome and t.status == "ok" and cost in t.outcome.metrics
    }
    on_front = [points[trial.number] for trial in pareto(search)]

    def draw(axes: Any) -> None:
        handles = axes.plot(*zip(*points.values(), strict=True), "o", color=BLUE, alpha=0.5, markersize=4)
        handles += axes.step(*zip(*on_front, strict=True), where="pre", color=BLUE)
        for trial in pareto(search)[:MOST_NUMBERED]:
            axes.annotate(trial.number, points[trial.number], (3, 4), textcoords="offset points", fontsize=8)
        shown = [each for each in found["references"] if each["score"] is not None]
        for each, style in zip(shown, styles(len(shown) + 1)[1:], strict=True):
            if cost in each["metrics"]:
                handles += axes.plot(each["metrics"][cost], each["score"], **style | {"linestyle": "", "markersize": 6})
            else:
                handles.append(axes.axhline(each["score"], color=style["color"], linestyle="--", linewidth=1))
        axes.set(xlabel=label(cost.replace("_", " ")), ylabel=label(metric))
        legend(axes, ["trials", "their front", *(each["name"] for each in shown)], handles)

    caption = (
        "No trial beats a numbered one on both counts. Trials have their search scores, and reference points "
        "their holdout scores if there is a holdout."
    ) + " A dashed line is a model with no formula." * (cost == "terms")
    return Figure("front", f"{metric[:1].upper()}{metric[1:]} against {cost.replace('_', ' ')}", caption, draw, 3.5)


def _effects(shapes: Mapping[str, Any]) -> Figure:
    shown = list(shapes.items())[:8]
    lines = (len(shown) + 1) // 2

    def draw(grid: Any) -> None:
        values = [y for _, shape in shown for y in shape["y"]]
        margin = (max(values) - min(values)) / 15
        for axes, (name, shape) in zip(grid.flat, shown, strict=False):
            if isinstance(shape["x"][0], str):
                places = range(min(len(shape["x"]), 6))
                axes.plot(places, shape["y"][:6], "o", color=GREEN)
                axes.set_xticks(
                    places,
                    [label(level, 6) for level in shape["x"][:6]],
                    fontsize=7,
                    rotation=45 * (len(places) > 3),
                )
                axes.margins(x=0.2)
            else:
                axes.plot(shape["x"], shape["y"], color=GREEN)
                axes.locator_params(nbins=3)
            axes.set_title(label(name, 22), fontsize=9)
            axes.set_ylim(min(values) - margin, max(values) + margin)
        for axes in grid.flat[len(shown) :]:
            axes.set_axis_off()

    caption = (
        "The mean prediction as one feature varies and the others stay as they are. "
        "All share one scale, the strongest first."
    )
    return Figure("effects", "Each feature's effect", caption, draw, 1.35 * lines + 0.3, (lines, 2))


def _residuals(pairs: pd.DataFrame) -> Figure:
    def draw(axes: Any) -> None:
        axes.plot(pairs["predicted"], pairs["actual"] - pairs["predicted"], ".", color=BLUE, alpha=0.5, markersize=4)
        axes.axhline(0, color=GREY, linewidth=1)
        axes.set(xlabel="prediction", ylabel="actual minus predicted")
        axes.locator_params(nbins=5)

    caption = (
        "Each dot is a held-out row. An even band around zero is good. "
        "A bend or a funnel is something that the model misses."
    )
    return Figure("residuals", "The winner's residuals", caption, draw)
