"""The regressor: it chooses terms, weighs them, and prints itself."""

import numpy as np
import pandas as pd

from .selection import BASE_PRICE, Selection
from .settings import LOG_TARGET, LOSS, MAX_TERMS, SEED
from .terms import Table, Term, describe, number, rounded

SELECTION_ROWS = 10_000  # the terms of a longer table are chosen on a sample
ROUNDS = 3


class FormulaRegressor:
    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "FormulaRegressor":
        X, y = pd.DataFrame(X), np.asarray(y, float).ravel()
        self.log = LOG_TARGET and y.min() >= 0 and y.max() > 0
        sample = np.sort(np.random.default_rng(SEED).permutation(len(y))[:SELECTION_ROWS])
        self.columns = describe(X.iloc[sample])
        self.choose(Table(self.columns, X.iloc[sample]), y[sample])
        self.columns = {f.column: self.columns[f.column] for term in self.terms for f in term}
        self.weigh(Table(self.columns, X).values(self.terms), y)
        return self

    def choose(self, table: Table, y: np.ndarray) -> None:
        width = sum(column.width for column in self.columns.values())
        selection = Selection(table, MAX_TERMS or int(np.clip(width, 40, 100)))
        self.terms: list[Term] = []
        self.ridge = np.zeros(0)
        if not selection.factors:
            return
        fitted = None
        for _ in range(ROUNDS):
            before = set(self.terms)
            selection.aim(*self.working(y, fitted))
            selection.grow()
            selection.prune(0.5)
            selection.simplify()
            selection.polish(selection.reshaped)
            selection.prune()
            self.terms, self.ridge = list(selection.terms), np.full(len(selection.terms), selection.ridge)
            values = table.values(self.terms)
            constant, weights = self.solve(values, y)
            fitted = constant + weights @ values
            if set(self.terms) == before:
                break
        selection.polish(selection.tidied)
        self.terms = selection.terms
        fit = selection.fit(self.terms)
        # A term that barely paid its price was chosen partly by luck, so it is shrunk the most.
        prices = np.array([selection.price(t) for t in self.terms])
        self.ridge = selection.ridge + 3 * fit.noise / (fit.weights**2 + 1e-30) * np.sqrt(prices / BASE_PRICE)
        self.ridge *= table.rows

    def working(self, y: np.ndarray, fitted: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The target and the weights of the least-squares problem that improves on a fit."""
        if fitted is None:
            return (np.log(y + y.mean() / 10) if self.log else y), np.ones(len(y))
        target, weights = y, np.ones(len(y))
        if self.log:
            mean = np.exp(np.clip(fitted, np.log(y.mean() / 1000), np.log(y.max())))
            target, weights = np.log(mean) + (y - mean) / mean, mean
        if LOSS != "squared":
            miss = np.abs(target - fitted) * np.sqrt(weights)
            weights = weights / np.maximum(
                miss, (2 if LOSS == "huber" else 0.3) * np.median(miss) + 1e-9 * miss.max() + 1e-300
            )
        return target, weights / weights.mean()

    def solve(self, values: np.ndarray, y: np.ndarray, final: bool = False) -> tuple[float, np.ndarray]:
        fitted = None
        for _ in range(8 if self.log or LOSS != "squared" else 1):
            target, weights = self.working(y, fitted)
            centre = values @ weights / len(y)
            rows = (values - centre[:, None]) * np.sqrt(weights)
            gram = rows @ rows.T
            scale = np.sqrt(np.diag(gram)) + 1e-300
            system = gram / scale / scale[:, None] + np.diag(self.ridge / (len(y) if final else 1))
            slopes = np.linalg.solve(system, rows @ (target * np.sqrt(weights)) / scale) / scale
            constant = target @ weights / len(y) - slopes @ centre
            fitted = constant + slopes @ values
        return constant, slopes

    def weigh(self, values: np.ndarray, y: np.ndarray) -> None:
        """Fit the weights on all rows, round them, and bound the prediction near the targets' range."""
        constant, slopes = self.solve(values, y, True)
        fitted = constant + slopes @ values
        target, weights = self.working(y, fitted)
        slack = max(np.sqrt(np.average((target - fitted) ** 2, weights=weights)), 1e-6 * target.std()) / 50
        spreads = values.std(axis=1)
        self.slopes = np.array(
            [rounded(s, min(slack / (d or 1), abs(s) / 10)) for s, d in zip(slopes, spreads, strict=True)]
        )
        self.constant = rounded(constant + (slopes - self.slopes) @ values.mean(axis=1), slack)
        margin = np.ptp(y) * 0.05
        low = max(y.min() - margin, 0) if y.min() >= 0 else y.min() - margin
        self.bounds = rounded(low, margin), rounded(y.max() + margin, margin)
        order = np.argsort(-np.abs(self.slopes) * spreads, kind="stable")
        self.terms, self.slopes = [self.terms[i] for i in order], self.slopes[order]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        table = Table(self.columns, pd.DataFrame(X))
        total = np.full(table.rows, self.constant)
        for slope, term in zip(self.slopes, self.terms, strict=True):
            total += slope * table.value(term)
        return np.clip(np.exp(np.minimum(total, 700)) if self.log else total, *self.bounds)

    def __str__(self) -> str:
        lines = [number(self.constant)]
        for slope, term in zip(self.slopes, self.terms, strict=True):
            factors = "*".join(self.columns[factor.column].text(factor) for factor in term)
            lines.append(f"    {'-' if slope < 0 else '+'} {number(abs(slope))}*{factors}")
        total = "\n".join(lines)
        low, high = map(number, self.bounds)
        return f"y = clip({f'exp({total})' if self.log else total},\n    {low}, {high})"
