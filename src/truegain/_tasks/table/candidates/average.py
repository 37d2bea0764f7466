"""The same rate for every row."""

import numpy as np
import pandas as pd


class Average:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Average":
        self.mean = float(f"{np.average(y, weights=sample_weight):.6g}")
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.full(len(X), self.mean)

    def __str__(self) -> str:
        return f"y = {self.mean}"
