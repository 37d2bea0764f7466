"""The figures of tasks that score a frozen model item by item. Each is drawn where its data exists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from truegain._report.drawing import BLUE, COLOURS, GREY, RED, Figure, label, legend, rows, styles
from truegain._study.brief import front
from truegain._study.gain import holdout_items, item_gain
from truegain._study.history import History

Rows = Sequence[Mapping[str, Any]]


def item_figures(history: History, task: str, arms: Rows) -> Iterator[Figure]:
    scored = [arm for arm in arms if arm["holdout"] is not None]
    if priced := [arm for arm in scored if arm["metrics"].get("input_tokens") is not None]:
        yield _tokens(priced)
    if both := [arm for arm in scored if arm["search"] is not None]:
        yield _validation(both)
    if not history.plan.budget and (sizes := list(_by_sample(history, task))):
        yield _samples(sizes)
    if blamed := [arm for arm in scored if arm["wrong_answers"]]:
        yield _attribution(blamed)
    if cards := _by_card(history, task):
        yield _cards(pd.DataFrame(cards).sort_index())
    if noisy := [arm for arm in arms if arm["noise_floor"]]:
        yield _noise(noisy)


def _tokens(arms: Rows) -> Figure:
    points = [(arm["metrics"]["input_tokens"], arm["holdout"]) for arm in arms]
    best = [points[n] for n in front({n: (-score, tokens) for n, (tokens, score) in enumerate(points)})]

    def draw(axes: Any) -> None:
        axes.step(*zip(*best, strict=True), where="pre", color="#bbbbbb")
        looks = [style | {"linestyle": "", "markersize": 7} for style in styles(len(arms))]
        handles = [axes.plot(*point, **style)[0] for point, style in zip(points, looks, strict=True)]
        axes.set(xlabel="input tokens for an item", ylabel="holdout accuracy")
        legend(axes, [arm["arm"] for arm in arms], handles)

    caption = (
        "Up and to the left is better. The grey line is the Pareto front: no arm beats those on it on both counts."
    )
    return Figure("tokens", "Accuracy against tokens", caption, draw, 2.9 + len(arms) / 10)


def _validation(arms: Rows) -> Figure:
    def draw(axes: Any) -> None:
        looks = [style | {"linestyle": "", "alpha": 0.8} for style in styles(len(arms))]
        handles = [axes.plot(a["search_scores"], a["holdout_scores"], **s)[0] for a, s in zip(arms, looks, strict=True)]
        axes.axline((arms[0]["search"],) * 2, slope=1, color=GREY, linewidth=1)
        axes.set(xlabel="validation: the search's score", ylabel="test: the holdout's score")
        axes.locator_params(nbins=5)
        legend(axes, [arm["arm"] for arm in arms], handles)

    caption = "Each mark is one arm in one replicate. On the line, the search's items foretold the holdout exactly."
    return Figure("validation", "Validation against test", caption, draw, 2.9 + len(arms) / 10)


def _by_sample(history: History, task: str) -> Iterator[tuple[str, Any, Any]]:
    """Each arm's gain over the first, on the validation items and on the holdout, under the first seed."""
    first, *others = (history.select(task, arm)[0] for arm in history.plan.arms)
    for search in others if history.verdict else ():
        small = history.items(first.trials[0].outcome), history.items(search.trials[0].outcome)
        large = holdout_items(history, first), holdout_items(history, search)
        gains = [
            item_gain(first.info, a, b)
            for a, b in (small, large)
            if a is not None and b is not None and a.index.equals(b.index)
        ]
        if len(gains) == 2 and all(gain.interval for gain in gains):
            yield search.arm, gains[0], gains[1]


def _samples(sizes: Sequence[tuple[str, Any, Any]]) -> Figure:
    def draw(axes: Any) -> None:
        for row, (_, *gains) in enumerate(sizes):
            looks = (("validation", -0.15, GREY, "s"), ("test", 0.15, BLUE, "o"))
            for gain, (name, shift, colour, marker) in zip(gains, looks, strict=True):
                axes.plot(gain.interval, [row + shift] * 2, color=colour)
                axes.plot(
                    gain.estimate,
                    row + shift,
                    marker,
                    color=colour,
                    label=None if row else f"{name}, n = {gain.n}",
                )
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set(xlabel="gain over the first arm")
        rows(axes, [name for name, *_ in sizes])
        legend(axes)

    caption = (
        "The same comparison on two sets of items, under the first seed. The fewer the items, "
        "the wider the 95% interval, and the easier to be misled."
    )
    return Figure("samples", "The small sample against the large", caption, draw, 1.5 + 0.5 * len(sizes))


def _attribution(arms: Rows) -> Figure:
    kinds = {
        "named_cued": ("named a cued label", "//"),
        "other_with_true_label_shown": ("true label was shown", ""),
        "other_without": ("true label not shown", ".."),
    }

    def draw(axes: Any) -> None:
        left = np.zeros(len(arms))
        for (key, (name, hatch)), colour in zip(kinds.items(), (RED, BLUE, "#bbbbbb"), strict=True):
            counts = [arm["wrong_answers"][key] for arm in arms]
            axes.barh(range(len(arms)), counts, 0.6, left, color=colour, hatch=hatch, edgecolor="white", label=name)
            left += counts
        axes.set(xlabel="wrong answers, over all seeds")
        rows(axes, [arm["arm"] for arm in arms])
        legend(axes)

    caption = "Wrong answers, by what their prompt held. Many that name a cued label suggest that the cues mislead."
    return Figure("attribution", "Where the errors come from", caption, draw, 1.6 + 0.35 * len(arms))


def _by_card(history: History, task: str) -> dict[str, pd.Series]:
    found = {}
    for arm in history.plan.arms if history.verdict else ():
        frames = [
            items for search in history.select(task, arm) if (items := holdout_items(history, search)) is not None
        ]
        if not frames or "topic" not in frames[0]:
            break
        items = pd.concat(frames)
        found[arm] = items["score"].groupby(items["topic"] + ": " + items["template"]).mean()
    return found


def _cards(scores: pd.DataFrame) -> Figure:
    scores = scores[:60]

    def draw(axes: Any) -> None:
        for place, (_, own) in enumerate(scores.items()):
            for marker, colour, chosen in (
                ("o", BLUE, own == 1),
                ("x", RED, own == 0),
                ("^", COLOURS[4], own.between(0, 1, "neither")),
            ):
                axes.plot([place] * chosen.sum(), np.flatnonzero(chosen), marker, color=colour)
        rows(axes, list(scores.index))
        axes.set_yticks(range(len(scores)), [label(name, 36) for name in scores.index], fontsize=8)
        axes.set_xticks(range(scores.shape[1]), [label(arm, 16) for arm in scores], rotation=30, ha="right")
        axes.set_xlim(-0.5, scores.shape[1] - 0.5)

    caption = (
        "A dot is a card that was solved and a cross one that was not. "
        "A triangle is a template that was solved only at times."
    )
    return Figure("cards", "The cards, one by one", caption, draw, 1.1 + 0.19 * len(scores))


def _noise(arms: Rows) -> Figure:
    def draw(axes: Any) -> None:
        for shift, key, colour, hatch in ((-0.18, "answers", "#bbbbbb", "//"), (0.18, "outcomes", BLUE, "")):
            shares = [100 * arm["noise_floor"][f"flipped_{key}"] / arm["noise_floor"]["items"] for arm in arms]
            bars = axes.barh(
                np.arange(len(arms)) + shift,
                shares,
                0.34,
                color=colour,
                hatch=hatch,
                edgecolor="white",
                label=key,
            )
            axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
        axes.set(xlabel="flipped on a repeat, %", xlim=(0, max(5, axes.get_xlim()[1] * 1.1)))
        rows(axes, [arm["arm"] for arm in arms])
        legend(axes)

    caption = (
        "The same prompts, asked again. A difference between arms that is no "
        "larger than this could be the model's own noise."
    )
    return Figure("noise", "Repeat noise", caption, draw, 1.5 + 0.45 * len(arms))
