"""Standardised Ridge, with a term for each number and each common category."""

import json
import keyword

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge


def quoted(column: object) -> str:
    name = str(column)
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if plain else "`" + name.replace("`", "``") + "`"


class RidgeRegressor:
    def terms(self, X: pd.DataFrame) -> dict:
        """Each term's text, and its value in each row."""
        terms = dict(zip(map(quoted, self.numbers), X[self.numbers].to_numpy(float).T, strict=True))
        for name, level in self.levels:
            terms[f"({quoted(name)} == {json.dumps(level, ensure_ascii=False)})"] = X[name] == level
        return terms

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "RidgeRegressor":
        self.numbers = [name for name, kind in X.dtypes.items() if pd.api.types.is_numeric_dtype(kind)]
        counts = {name: X[name].value_counts().head(50) for name in X if name not in self.numbers}
        self.levels = [(name, level) for name in counts for level, n in counts[name].items() if n > 2]
        terms = self.terms(X)
        values = np.array(list(terms.values()), float).reshape(len(terms), len(X)).T
        gaps = np.isnan(values)
        self.fills = np.zeros(len(terms))
        for column in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
            self.fills[column] = np.nanmedian(values[:, column])
        # An empty cell counts as the median. Without gaps the mean serves, and needs no mention.
        values = np.where(gaps, self.fills, values)
        centre, scale = values.mean(axis=0), values.std(axis=0)
        scale[scale <= 1e-12 * np.abs(centre)] = np.inf
        self.fills = np.where(gaps.any(axis=0), self.fills, centre)
        self.slopes = (
            Ridge(alpha=1).fit((values - centre) / scale, y, sample_weight).coef_ / scale if terms else np.zeros(0)
        )
        self.constant = np.average(y - values @ self.slopes, weights=sample_weight)
        self.centre = centre
        self.texts = [
            f"fillna({text}, {fill:.12g})" if gap else text
            for text, fill, gap in zip(terms, self.fills, gaps.any(axis=0), strict=True)
        ]
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        values = np.array(list(self.terms(X).values()), float).reshape(len(self.fills), len(X)).T
        return self.constant + np.where(np.isnan(values), self.fills, values) @ self.slopes

    def __str__(self) -> str:
        slopes = np.array([float(f"{slope:.5g}") for slope in self.slopes])
        lines = [f"y = {self.constant + (self.slopes - slopes) @ self.centre:.10g}"]
        for slope, text in zip(slopes, self.texts, strict=True):
            lines += [f"    {'-' if slope < 0 else '+'} {abs(slope):.5g}*{text}"] if slope else []
        return "\n".join(lines)
