"""Gradient boosting with small trees and slow steps, since scikit-learn's defaults overfit a small table."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import OneHotEncoder


class Boosting:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Boosting":
        self.numbers = [name for name in X.select_dtypes(["number", "bool"]) if X[name].count()]
        self.encoder = OneHotEncoder(handle_unknown="ignore", max_categories=50, sparse_output=False).fit(self.words(X))
        leaves = int(np.clip(len(X) // 400, 4, 31))
        self.model = HistGradientBoostingClassifier(
            learning_rate=0.06, max_leaf_nodes=leaves, l2_regularization=3, early_stopping=False
        )
        self.classes_ = self.model.fit(self.values(X), y, sample_weight).classes_
        return self

    def words(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([[""] * len(X), X.select_dtypes(exclude=["number", "bool"]).astype(object).fillna("")])

    def values(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([X[self.numbers], self.encoder.transform(self.words(X))]).astype(float)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self.values(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.values(X))

    def __str__(self) -> str:
        return (
            f"The sum of {self.model.n_iter_} trees for each class, each with up to {self.model.max_leaf_nodes} leaves."
        )
