"""A tree with eight leaves, printed as a formula with one term for each leaf."""

import json

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor


class SmallTree:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "SmallTree":
        numbers = X.select_dtypes(["number", "bool"]).astype(float)
        self.fills = numbers.median().fillna(0).to_dict()
        self.gaps = numbers.isna().any().to_dict()
        words = [name for name in X if name not in self.fills]
        self.levels = [(name, level) for name in words for level in X[name].value_counts().index[:20]]
        self.model = DecisionTreeRegressor(max_leaf_nodes=8, min_samples_leaf=5, random_state=0)
        self.model.fit(self.values(X), y, sample_weight)
        return self

    def values(self, X: pd.DataFrame) -> np.ndarray:
        # Centred, since the tree rounds to single precision.
        numbers = [X[name].astype(float).fillna(fill) - fill for name, fill in self.fills.items()]
        flags = [X[name] == level for name, level in self.levels]
        return np.column_stack([*numbers, *flags, np.zeros(len(X))])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.values(X))

    def conditions(self, feature: int, threshold: float) -> tuple[str, str]:
        """The text of a node's left and right branch."""
        name, value = [*self.fills.items(), *self.levels][feature]
        x = "`" + str(name).replace("`", "``") + "`"
        if feature >= len(self.fills):
            level = json.dumps(value, ensure_ascii=False)
            return f"({x} != {level})", f"({x} == {level})"
        x = f"fillna({x}, {value:.12g})" if self.gaps[name] else x
        return f"({x} <= {value + threshold:.12g})", f"({x} > {value + threshold:.12g})"

    def leaves(self, node: int, path: str) -> list[str]:
        tree = self.model.tree_
        if tree.children_left[node] < 0:
            return [f"{tree.value[node, 0, 0]:.8g}{path}"]
        left, right = self.conditions(tree.feature[node], tree.threshold[node])
        branches = (tree.children_left[node], left), (tree.children_right[node], right)
        return [leaf for child, text in branches for leaf in self.leaves(child, f"{path}*{text}")]

    def __str__(self) -> str:
        return "y = " + "\n    + ".join(self.leaves(0, ""))
