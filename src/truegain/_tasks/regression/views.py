"""What a regression run shows: the printed model, each feature's effect, and the residuals."""

import io
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from truegain._core.records import Check
from truegain._core.task import Findings, Views
from truegain._drawing import BLUE, GREEN, GREY, Figure, label
from truegain._options import Json
from truegain._tasks.regression.checks import independent_units, no_leak
from truegain._tasks.regression.diagnostics import Diagnostics
from truegain._text import fenced

IN_PACKET = ("model_text", "residuals")
MOST_EFFECTS, MOST_LEVELS = 8, 6


class Effect(NamedTuple):
    feature: str
    x: list[float] | list[str]
    y: list[float]


class RegressionViews(Views):
    printed = "model.txt"
    shown = ("model.txt", "judge.txt", "residuals.txt")

    def aim(self, name: str, options: Json) -> str:
        return f"predict {options['target']} in {name}" if options.get("target") else "score"

    def checks(self, search: Findings) -> Iterator[Check]:
        table = Diagnostics.model_validate(search.diagnostics) if search.diagnostics else None
        yield independent_units(table)
        yield no_leak(table)

    def search_panels(self, search: Findings) -> Iterator[Figure]:
        shapes = json.loads(search.final.files.get("effects.json", "{}")) if search.final else {}
        if shapes:
            yield _effects([Effect(name, **shape) for name, shape in shapes.items()][:MOST_EFFECTS])
        if search.winner and "residuals.csv" in search.winner.files:
            yield _residuals(pd.read_csv(io.StringIO(search.winner.files["residuals.csv"])))

    def trial_files(self, evidence: Mapping[str, str], kinds: Mapping[str, str]) -> Mapping[str, str]:
        """Study A's packet: all that an arm with the representation sees beyond the scores."""
        parts = [f"## {name}\n\n{fenced(evidence[name])}" for name, kind in kinds.items() if kind in IN_PACKET]
        return {"packet.md": "\n".join(parts)} if parts else {}


VIEWS = RegressionViews()


def _effects(effects: list[Effect]) -> Figure:
    lines = (len(effects) + 1) // 2
    values = [y for effect in effects for y in effect.y]
    margin = (max(values) - min(values)) / 15

    def draw(grid: Any) -> None:
        for axes, effect in zip(grid.flat, effects, strict=False):
            if isinstance(effect.x[0], str):
                _draw_levels(axes, effect)
            else:
                axes.plot(effect.x, effect.y, color=GREEN)
                axes.locator_params(nbins=3)
            axes.set_title(label(effect.feature, 22), fontsize=9)
            axes.set_ylim(min(values) - margin, max(values) + margin)
        for axes in grid.flat[len(effects) :]:
            axes.set_axis_off()

    caption = (
        "The mean prediction as one feature varies and the others stay as they are. "
        "All share one scale, the strongest first."
    )
    return Figure("effects", "Each feature's effect", caption, draw, 1.35 * lines + 0.3, (lines, 2))


def _draw_levels(axes: Any, effect: Effect) -> None:
    names = [label(level, 6) for level in effect.x[:MOST_LEVELS]]
    axes.plot(range(len(names)), effect.y[:MOST_LEVELS], "o", color=GREEN)
    axes.set_xticks(range(len(names)), names, fontsize=7, rotation=45 if len(names) > 3 else 0)
    axes.margins(x=0.2)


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
