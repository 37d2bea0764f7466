"""Whether the printed formula is the model, and how long it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from truegain._tasks.regression import formula

MAX_ROWS = 1_000
UNFAITHFUL = 0.99  # below this, the user is warned


class Sample(NamedTuple):
    """What a printed model stands for: its model's predictions for some rows."""

    printed: str
    rows: pd.DataFrame
    predictions: np.ndarray


def measure(samples: Sequence[Sample]) -> tuple[dict[str, float], list[str]]:
    """The metrics and the warnings. The worst sample counts, so a model cannot be honest only at times."""
    metrics: dict[str, float] = {"characters": max(len(sample.printed) for sample in samples)}
    try:
        found = {text: formula.find(text) for text in dict.fromkeys(sample.printed for sample in samples)}
        nodes = [node for sample in samples if (node := found[sample.printed])]
        if len(nodes) < len(samples):
            return metrics, []
        fidelity = min(map(_r_squared, nodes, samples))
    except formula.BadFormula as error:
        return metrics, [f"The printed formula {error}, so it has no fidelity."]
    metrics |= {"fidelity": fidelity, "terms": max(map(formula.terms, nodes))}
    warning = f"The printed formula is not the model: its fidelity to `predict` is {round(fidelity, 3) + 0.0:g}."
    return metrics, [warning] * (fidelity < UNFAITHFUL)


def arrays(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    if all(dtype == "float64" for dtype in rows.dtypes):
        return dict(zip(rows.columns, rows.to_numpy().T, strict=True))
    return {name: cells.to_numpy() for name, cells in rows.items()}


def _r_squared(node: formula.Node, sample: Sample) -> float:
    actual = sample.predictions[:MAX_ROWS]
    stated = formula.compute(node, arrays(sample.rows[:MAX_ROWS]))[np.isfinite(actual)]
    actual = actual[np.isfinite(actual)]
    if not len(actual):
        return 0.0
    with np.errstate(all="ignore"):
        # Where the formula has no value it explains nothing.
        miss = np.where(np.isfinite(stated), (stated - actual) ** 2, actual.var()).mean()
        if np.ptp(actual) <= 1e-12 * np.abs(actual).max():
            return float(np.allclose(stated, actual, rtol=1e-3))
        return float(np.nan_to_num(max(1 - miss / actual.var(), -1e6), nan=0.0))
