"""An additive model: a broken line for each number, with a bend at each quartile, and no interactions."""

import json

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV


def quoted(column: object) -> str:
    return "`" + str(column).replace("`", "``") + "`"


class Additive:
    def terms(self, X: pd.DataFrame) -> dict:
        """Each term's text, and its value in each row."""
        terms = {}
        for name, (fill, gaps, knots) in self.numbers.items():
            x = X[name].astype(float).fillna(fill)
            text = f"fillna({quoted(name)}, {fill:.12g})" if gaps else quoted(name)
            terms[f"({text} - {fill:.12g})"] = x - fill
            terms |= {f"max(0, {text} - {knot:.12g})": np.maximum(0, x - knot) for knot in knots}
        for name, level in self.levels:
            terms[f"({quoted(name)} == {json.dumps(level, ensure_ascii=False)})"] = X[name] == level
        return terms or {"0": np.zeros(len(X))}

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Additive":
        self.numbers = {}
        for name, cells in X.select_dtypes(["number", "bool"]).astype(float).items():
            if cells.nunique() > 1:
                quartiles = cells.quantile([0.25, 0.5, 0.75], "nearest").tolist()
                knots = sorted(set(quartiles) - {cells.min(), cells.max()})
                self.numbers[name] = quartiles[1], cells.hasnans, knots
        counts = {name: X[name].value_counts().head(20) for name in X.select_dtypes(exclude=["number", "bool"])}
        self.levels = [(name, level) for name in counts for level, n in counts[name].items() if 5 <= n < len(X)]
        terms = self.terms(X)
        values = np.column_stack(list(terms.values())).astype(float)
        scale = np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
        ridge = RidgeCV(np.logspace(-1, 3, 9)).fit(values / scale, y, sample_weight)
        self.constant, self.slopes = ridge.intercept_, dict(zip(terms, ridge.coef_ / scale, strict=True))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.constant + np.column_stack(list(self.terms(X).values())) @ list(self.slopes.values())

    def __str__(self) -> str:
        lines = [f"    {'-' if slope < 0 else '+'} {abs(slope):.5g}*{text}" for text, slope in self.slopes.items()]
        return "\n".join([f"y = {self.constant:.10g}", *lines])
