"""The holdout and the folds. Both depend on the rows and the replicate alone."""

import numpy as np
import pandas as pd

from truegain._core.hashing import seed_from
from truegain._errors import BadInput
from truegain._tasks.regression.data import Rows

FOLDS = 5
FOLD_SEED = 42
TIME_BLOCKS = 8

Fold = tuple[np.ndarray, np.ndarray]  # the positions to learn from, and those to predict


def hold_out(rows: Rows, share: float, replicate: int, *, by_time: bool) -> tuple[Rows, Rows]:
    """The search's rows and the holdout's. Rows with one key stay on one side."""
    held = np.zeros(len(rows), bool)
    if share:
        units, names = pd.factorize(rows.keys, sort=by_time)
        rng = np.random.default_rng(seed_from("holdout", replicate))
        order = np.arange(len(names))[::-1] if by_time else rng.permutation(len(names))
        covered = np.cumsum(np.bincount(units)[order])
        held = np.isin(units, order[: 1 + np.argmin(np.abs(covered - share * len(rows)))])
    return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))


def folds(keys: np.ndarray, replicate: int, *, by_time: bool) -> list[Fold]:
    """scikit-learn's shuffled KFold or its TimeSeriesSplit, over the keys."""
    from sklearn.model_selection import KFold, TimeSeriesSplit  # late, since it takes a second

    units, names = pd.factorize(keys, sort=by_time)
    if len(names) < FOLDS + by_time:
        raise BadInput(
            f"Too few {'times' if by_time else 'groups' if keys.dtype == object else 'rows'}: "
            f"{FOLDS} folds need at least {FOLDS + by_time} different ones "
            f"outside the holdout, and there are {len(names)}."
        )
    splitter = TimeSeriesSplit(FOLDS) if by_time else KFold(FOLDS, shuffle=True, random_state=FOLD_SEED + replicate)
    return [(_rows_of(train, units), _rows_of(test, units)) for train, test in splitter.split(np.arange(len(names)))]


def _rows_of(chosen: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isin(units, chosen))


def units_of(keys: np.ndarray, *, by_time: bool) -> np.ndarray:
    """What the test counts as one observation."""
    units, names = pd.factorize(keys, sort=by_time)
    return np.asarray(units * TIME_BLOCKS // len(names) if by_time else units)
