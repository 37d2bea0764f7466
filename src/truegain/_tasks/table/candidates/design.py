"""A standardised term for each number and each common category."""

import json

import numpy as np
import pandas as pd


class Design:
    def __init__(self, X: pd.DataFrame) -> None:
        numbers = X.select_dtypes(["number", "bool"]).astype(float)
        self.fills = numbers.median().fillna(0).to_dict()
        counts = {name: X[name].value_counts().head(50) for name in X if name not in self.fills}
        self.levels = [(name, level) for name in counts for level, n in counts[name].items() if n > 2]
        named = {name: "`" + str(name).replace("`", "``") + "`" for name in X}
        self.texts = [
            f"fillna({named[name]}, {fill:.12g})" if numbers[name].hasnans else named[name]
            for name, fill in self.fills.items()
        ]
        self.texts += [f"({named[name]} == {json.dumps(level, ensure_ascii=False)})" for name, level in self.levels]
        self.centre, self.scale = 0.0, 1.0
        values = self.values(X)
        self.centre, self.scale = values.mean(axis=0), values.std(axis=0)
        self.scale[self.scale <= 1e-12 * np.abs(self.centre)] = np.inf

    def values(self, X: pd.DataFrame) -> np.ndarray:
        """The last column is all zeros, so that there is always one."""
        numbers = [X[name].astype(float).fillna(fill) for name, fill in self.fills.items()]
        flags = [X[name] == level for name, level in self.levels]
        return (np.column_stack([*numbers, *flags, np.zeros(len(X))]) - self.centre) / self.scale

    def formula(self, constant: float, weights: np.ndarray) -> str:
        slopes = np.array([float(f"{slope:.5g}") for slope in weights / self.scale])
        pairs = zip(slopes, self.texts, strict=False)
        lines = [f"    {'-' if slope < 0 else '+'} {abs(slope):.5g}*{text}" for slope, text in pairs if slope]
        return "\n".join([f"{constant - slopes @ self.centre:.10g}", *lines])
