"""A holdout that stays put: a row's side follows from what it says, and not from the other rows."""

import numpy as np
import pandas as pd

from truegain._tasks.table import fingerprints
from truegain._tasks.table.splits import FOLDS

FEWEST_UNITS = 2  # that a test can be made of
MANY_COPIES = 0.25  # of the rows. Below it, the holdout loses at most as large a part of its share


def lots(parts: dict[str, np.ndarray], units: np.ndarray) -> np.ndarray:
    """The hash that decides each row's side. It is the whole row's, unless that would starve the holdout.

    Twenty copies with twenty hashes are hardly ever all held out. So in a table of copies, every row is hashed
    by the columns that copies have in common. Where those do not tell units apart, one row speaks for its unit.
    """
    whole = fingerprints.of_rows(parts, len(units))
    copies = _varies(whole, units)
    if copies.mean() <= MANY_COPIES:
        return whole
    common = {name: part for name, part in parts.items() if _varies(part, units).sum() < 0.1 * copies.sum()}
    shared = fingerprints.of_rows(common, len(units))
    if 2 * len(pd.unique(shared)) > len(pd.unique(units)):
        return shared
    return np.asarray(pd.Series(whole).groupby(units).transform("min"))


def held(lots: np.ndarray, units: np.ndarray, share: float, replicate: int) -> np.ndarray:
    """Which rows are held out. A unit is, only if each of its rows would be."""
    codes, names = pd.factorize(units)
    draws = np.zeros(len(names))
    np.maximum.at(draws, codes, fingerprints.salted(lots, f"holdout {replicate}") / 2.0**64)
    # New units can only push old ones out of the lowest few, so that floor moves no row into the holdout.
    count = max((draws < share).sum(), FEWEST_UNITS)
    count = min(count, max(len(names) - FOLDS, 1))
    return np.isin(codes, np.argsort(draws, kind="stable")[:count])


def _varies(hashes: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Which rows stand in a unit that holds several values."""
    return np.asarray(pd.Series(hashes).groupby(units).transform("nunique") > 1)
