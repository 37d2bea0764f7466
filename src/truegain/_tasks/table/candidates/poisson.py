"""Standardised Poisson regression, with a term for each number and each common category."""

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor

from .design import Design


class Poisson:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Poisson":
        self.design = Design(X)
        self.model = PoissonRegressor(alpha=np.average(y, weights=sample_weight) / len(y), solver="newton-cholesky")
        self.model.fit(self.design.values(X), y, sample_weight)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.design.values(X))

    def __str__(self) -> str:
        return f"y = exp({self.design.formula(self.model.intercept_, self.model.coef_)})"
