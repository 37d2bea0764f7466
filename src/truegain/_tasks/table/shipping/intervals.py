"""Conformal prediction intervals, from the winner's out-of-fold errors.

A forest learns how large the error is for rows like this one. Each error is measured against the size that the
trees which never saw its row expect, and the quantiles of those ratios make the interval.
"""

import math

import numpy as np
import pandas as pd

from truegain._errors import BadInput
from truegain._tasks.table.data import Rows, is_free_text

TREES = 60
MOST_LEAVES = 40  # of a tree, so that each size is the mean of many errors
MOST_COLUMNS = 30


class Intervals:
    def __init__(self, rows: Rows, predictions: np.ndarray) -> None:
        from sklearn.ensemble import RandomForestRegressor

        errors = rows.target - predictions
        self._sizes = pd.Series(np.abs(errors), rows.features.index)
        texts = [name for name, cells in rows.features.items() if cells.dtype != float and not is_free_text(cells)]
        self._levels = {name: self._sizes.groupby(rows.features[name]).mean().sort_values().index for name in texts}
        self._columns = [*rows.features.select_dtypes(float), *texts]
        by_rank = self._coded(rows.features).rank().corrwith(self._sizes.rank().reset_index(drop=True)).abs()
        self._columns = list(by_rank.fillna(0).nlargest(MOST_COLUMNS).index)
        leaf = max(20, len(errors) // MOST_LEAVES)
        self._forest = RandomForestRegressor(
            TREES, min_samples_leaf=leaf, max_features=0.6, oob_score=True, random_state=0
        )
        self._forest.fit(self._inputs(rows.features, predictions), self._sizes)
        self._floor = 0.05 * float(self._sizes.mean()) + 1e-300
        self._ratios = np.sort(errors / (self._forest.oob_prediction_ + self._floor))
        self._least = 0.0 if rows.target.min() >= 0 else -np.inf

    def around(self, features: pd.DataFrame, predictions: np.ndarray, share: float) -> dict[str, np.ndarray]:
        if not 0 < share < 1:
            raise BadInput("--interval is a share between 0 and 1, such as 0.9.")
        beyond = math.floor((len(self._ratios) + 1) * (1 - share) / 2 + 1e-9)  # on each side
        if not beyond:
            raise BadInput(
                f"{len(self._ratios):,} out-of-fold errors are too few for --interval {share:g}. Ask for less."
            )
        sizes = self._forest.predict(self._inputs(features, predictions)) + self._floor
        low, high = (predictions + sizes * self._ratios[place] for place in (beyond - 1, -beyond))
        return {"low": np.minimum(np.maximum(low, self._least), predictions), "high": np.maximum(high, predictions)}

    def _coded(self, features: pd.DataFrame) -> pd.DataFrame:
        """A category's levels are numbered by the size of their errors."""
        return pd.DataFrame(
            {
                name: self._levels[name].get_indexer(features[name])
                if name in self._levels
                else features[name].to_numpy()
                for name in self._columns
            }
        )

    def _inputs(self, features: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        coded = (
            self._coded(features).to_numpy(float).reshape(len(features), -1)
            if self._columns
            else np.zeros((len(features), 0))
        )
        return np.asarray(np.clip(np.column_stack([predictions, predictions, coded]), -1e38, 1e38))
