"""Columns that give the target away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel

from truegain._tasks.table.data import Rows, is_free_text
from truegain._tasks.table.linear import standardised

# The share of the target's variance that one column explains. Two honest series that grow together reach the first.
SUSPECT, GIVEAWAY = 0.99, 0.999
FEWEST_BANDS, FEWEST_OF_A_CLASS = 5, 10
SAMPLE_ROWS = 5_000


class Leak(BaseModel):
    column: str
    how: str  # completes "The column ..."
    explained: float

    @property
    def is_plain(self) -> bool:
        return self.explained > GIVEAWAY


def find(rows: Rows, *, has_classes: bool = False) -> Iterator[Leak]:
    rows = rows.take(np.arange(0, len(rows), len(rows) // SAMPLE_ROWS + 1))
    for name, cells in rows.features.items():
        known = cells.notna().to_numpy()
        cells, target = cells[known], rows.target[known]
        if known.mean() < 0.5 or cells.nunique() < 2 or np.ptp(target) == 0:
            continue
        how, explained = _of_number(cells.to_numpy(), target) if cells.dtype == float else _of_category(cells, target)
        if has_classes and cells.dtype == float and _parts_classes(cells.to_numpy(), target):
            how, explained = "tells the classes apart without one mistake", 1.0
        if explained > SUSPECT:
            yield Leak(column=name, how=how, explained=explained)


def _of_number(values: np.ndarray, target: np.ndarray) -> tuple[str, float]:
    by_rank = _explained(*(pd.Series(each).rank().to_numpy() for each in (values, target)))
    # One huge value in both columns is enough for a straight line, so the ranks must agree somewhat too.
    by_line = _explained(values, target) if by_rank > 0.5 else 0.0
    if by_line > GIVEAWAY:
        return "is the target in other units, or nearly", by_line
    if _are_bands(values, target) or _are_bands(-values, target):
        by_rank = 1.0
    return "puts the rows in the same order as the target does, or in the reverse", max(by_rank, by_line)


def _of_category(cells: pd.Series, target: np.ndarray) -> tuple[str, float]:
    means = pd.Series(target).groupby(pd.factorize(cells)[0]).transform("mean").to_numpy()
    return "fixes the target", 0.0 if is_free_text(cells) else _explained(means, target)


def _parts_classes(values: np.ndarray, codes: np.ndarray) -> bool:
    ranges = pd.Series(values).groupby(codes).agg(["min", "max", "size"]).sort_values("min")
    lows, highs = ranges["min"].to_numpy(), ranges["max"].to_numpy()
    return bool(ranges["size"].min() >= FEWEST_OF_A_CLASS and (lows[1:] > highs[:-1]).all())


def _are_bands(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether one is the other rounded or binned. Ties keep the ranks' correlation low there."""
    ordered = values[np.lexsort((values, target))]
    steps = np.diff(ordered)
    bands = min(len(np.unique(values)), len(np.unique(target)))
    return bool((steps >= 0).all()) and bands >= FEWEST_BANDS


def _explained(values: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean(standardised(values) * standardised(target)) ** 2)
