"""A faithful formula in another language, with what that needs to take rows as the user has them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from truegain._errors import BadInput
from truegain._tables import read_tables
from truegain._tasks.table.formula import Node
from truegain._tasks.table.shipping import python, sql, workbook
from truegain._tasks.table.shipping.inputs import Inputs
from truegain._tasks.table.shipping.winner import FittedWinner
from truegain._tasks.table.table import Table

SAMPLE_ROWS = 100  # that a workbook starts with


def exported(winner: FittedWinner, table: Table, form: str, options: Mapping[str, str]) -> bytes:
    formula, layout = winner.formula, winner.layout
    if not formula:
        fidelity = winner.finished.final.metrics.get("fidelity")
        why = "prints no formula" if fidelity is None else f"prints a formula with a fidelity of only {fidelity:.3g}"
        raise BadInput(
            f"The winner {why}, so there is none to export. `Run.estimator()` in Python gives the fitted model."
        )
    kinds, rows = dict(layout.types), winner.rows.take(np.arange(min(SAMPLE_ROWS, len(winner.rows))))
    sample = rows.features
    if layout.exposure:
        counts = Node("chain", ["*"], (formula.parts[None], Node("column", layout.exposure)))
        formula, sample = replace(formula, parts={None: counts}), sample.assign(**{layout.exposure: rows.exposure})
        kinds[layout.exposure] = "number"
    written = read_tables(table.paths, text=True, rules=layout.rules) if table.paths else pd.DataFrame()
    kinds = {name: kind for name, kind in kinds.items() if name in formula.columns}
    cells = {name: written[name].dropna().str.strip().replace("", None).dropna() for name in kinds if name in written}
    inputs = Inputs(
        dates=[name for name, kind in layout.types.items() if kind == "date"],
        kinds=kinds,
        truths={
            name
            for name, own in cells.items()
            if kinds[name] == "number" and own.str.lower().isin(["true", "false"]).any()
        },
        date_formats={name: _date_format(own, winner) for name, own in cells.items() if kinds[name] == "date"},
    )
    if form == "excel":
        return workbook.written(formula, inputs, sample)
    return (python.written(formula, inputs) if form == "python" else sql.written(formula, inputs, **options)).encode()


def _date_format(cells: pd.Series, winner: FittedWinner) -> str:
    """The one by which the user's own cells give the dates that the model learned from."""
    some = cells.drop_duplicates().head(1_000)
    learned = set(winner.rows.features[cells.name].dropna().round(5))
    guesses = [guess_datetime_format(some.iloc[0], dayfirst=first) for first in (False, True)] if len(some) else []

    def agreement(spelling: str) -> float:
        moments = pd.to_datetime(some, format=spelling, errors="coerce", utc=True)
        return float(((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).round(5).isin(learned).mean())

    return max(["ISO8601", *filter(None, guesses)], key=agreement)
