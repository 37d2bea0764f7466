"""Standardised logistic regression, with a term for each number and each common category."""

import json

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from .design import Design


class Logistic:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Logistic":
        self.design = Design(X)
        self.model = LogisticRegression(max_iter=1000).fit(self.design.values(X), y, sample_weight)
        self.classes_ = self.model.classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self.design.values(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.design.values(X))

    def __str__(self) -> str:
        """Each class against the first."""
        weights = np.column_stack([self.model.intercept_, self.model.coef_])
        weights = weights if len(weights) == 1 else weights[1:] - weights[0]
        labels = [json.dumps(str(label), ensure_ascii=False) for label in self.classes_[1:]]
        pairs = zip(labels, weights, strict=True)
        return "\n".join(f"log_odds[{label}] = {self.design.formula(own[0], own[1:])}" for label, own in pairs)
