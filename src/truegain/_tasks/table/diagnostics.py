"""What is measured of a table once, when the plan is frozen. `checks.py` judges it."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from truegain._tasks.table import dependence, leaks, linear
from truegain._tasks.table.data import Layout, Rows
from truegain._tasks.table.dependence import Drift, RepeatedId
from truegain._tasks.table.leaks import Leak
from truegain._tasks.table.twins import Twins

MAX_UNITS = 100_000


class LooseTwins(BaseModel):
    """Near-twins that count as several units."""

    rows: int
    likeness: str


class Diagnostics(BaseModel):
    group: str | None
    time: str | None
    twins: LooseTwins | None
    ids: list[RepeatedId]
    drift: Drift | None
    leaks: list[Leak]


def measure(rows: Rows, dropped: pd.DataFrame, layout: Layout, twins: Twins | None) -> Diagnostics:
    """`dropped` holds the columns that --drop left out, row by row."""
    ids, drift = [], None
    # With --time the split already follows the order, and ids that recur are what a forecast is made for.
    if not layout.time:
        firsts = np.flatnonzero(~pd.Series(rows.keys).duplicated())[:MAX_UNITS]
        units, dropped = rows.take(firsts), dropped.take(firsts)
        residuals = linear.residuals(units.features, units.target)
        if not layout.group:
            ids = [*dependence.repeated_ids(units.features, residuals), *dependence.repeated_ids(dropped, residuals)]
        drift = _drift(units, dropped, layout, residuals)
    return Diagnostics(
        group=layout.group,
        time=layout.time,
        twins=_loose(twins, rows.keys) if twins else None,
        ids=ids,
        drift=drift,
        leaks=[
            leak
            for leak in leaks.find(rows, has_classes=bool(layout.labels))
            if leak.is_plain and leak.column != layout.time
        ],
    )


def _drift(units: Rows, dropped: pd.DataFrame, layout: Layout, residuals: np.ndarray) -> Drift | None:
    dates = {name: units.features[name].to_numpy() for name, kind in layout.types.items() if kind == "date"}
    dates |= {name: cells.rank().to_numpy() for name, cells in dropped.items() if cells.dtype.kind == "M"}
    by_date = [found for name in dates if (found := dependence.drift_by_date(name, dates[name], residuals))]
    if by_date:
        return max(by_date, key=lambda drift: drift.correlation)
    return dependence.drift_in_file(units.features, units.target, residuals)


def _loose(twins: Twins, keys: np.ndarray) -> LooseTwins | None:
    apart = pd.Series(keys).groupby(twins.sets).transform("nunique") > 1
    return LooseTwins(rows=int(apart.sum()), likeness=twins.likeness) if apart.mean() > 0.1 else None
