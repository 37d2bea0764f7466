"""The folds, the test's units and a holdout in time. They depend on the rows and the replicate alone."""

import numpy as np
import pandas as pd

from truegain._errors import BadInput

FOLDS = 5
FOLD_SEED = 42
TIME_BLOCKS = 8

Fold = tuple[np.ndarray, np.ndarray]  # the positions to learn from, and those to predict


def latest(times: np.ndarray, share: float) -> np.ndarray:
    """Which rows are held out. Later rows can only move the cut later."""
    units, names = pd.factorize(times, sort=True)
    return leading(units, np.arange(len(names))[::-1], share)


def leading(units: np.ndarray, order: np.ndarray, share: float) -> np.ndarray:
    """The rows of the first units in this order that come closest to the share. Version 1 rests on it too."""
    if not share:
        return np.zeros(len(units), bool)
    covered = np.cumsum(np.bincount(units)[order])
    return np.isin(units, order[: 1 + np.argmin(np.abs(covered - share * len(units)))])


def folds(keys: np.ndarray, replicate: int, *, by_time: bool, count: int = FOLDS) -> list[Fold]:
    """scikit-learn's shuffled KFold or its TimeSeriesSplit, over the keys."""
    from sklearn.model_selection import KFold, TimeSeriesSplit  # late, since it takes a second

    units, names = pd.factorize(keys, sort=by_time)
    if len(names) < count + by_time:
        raise BadInput(
            f"Too few {'times' if by_time else 'groups' if keys.dtype == object else 'rows'}: "
            f"{count} folds need at least {count + by_time} different ones "
            f"outside the holdout, and there are {len(names)}."
        )
    splitter = TimeSeriesSplit(count) if by_time else KFold(count, shuffle=True, random_state=FOLD_SEED + replicate)
    return [(_rows_of(train, units), _rows_of(test, units)) for train, test in splitter.split(np.arange(len(names)))]


def _rows_of(chosen: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isin(units, chosen))


def units_of(keys: np.ndarray, *, by_time: bool, blocks: int = TIME_BLOCKS) -> np.ndarray:
    """What the test counts as one observation."""
    units, names = pd.factorize(keys, sort=by_time)
    return np.asarray(units * blocks // len(names) if by_time else units)
