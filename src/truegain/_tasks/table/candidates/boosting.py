"""Gradient boosting with scikit-learn's defaults: the yardstick for accuracy, which nobody can read."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

LOSS = "squared_error"  # or "poisson", for counts


class Boosting:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Boosting":
        self.numbers = [name for name in X.select_dtypes(["number", "bool"]) if X[name].count()]
        words = X.select_dtypes(exclude=["number", "bool"])
        self.levels = [(name, level) for name in words for level in X[name].value_counts().index[:50]]
        self.model = HistGradientBoostingRegressor(loss=LOSS, random_state=0).fit(self.values(X), y, sample_weight)
        return self

    def values(self, X: pd.DataFrame) -> np.ndarray:
        flags = [X[name] == level for name, level in self.levels]
        return np.column_stack([np.zeros(len(X)), X[self.numbers], *flags]).astype(float)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.values(X))

    def __str__(self) -> str:
        return f"The sum of {self.model.n_iter_} trees, each with up to 31 leaves."
