"""The regressor: a sum of terms, its exponential, or a plain law."""

from typing import Any

import numpy as np
import pandas as pd

from .columns import Number
from .laws import MAX_COLUMNS, Law, find_law
from .settings import LOG_TARGET, LOSS, MAX_SIZE, MAX_TERMS, MONOTONE
from .sums import Rows, Sum, Working
from .terms import number, rounded, size_of

SELECTION_ROWS = 40_000 if LOSS == "poisson" else 10_000  # a count says less than a measurement
WILD = 6  # standard deviations of the error


class FormulaRegressor:
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "FormulaRegressor":
        rows = Rows.of(X, np.asarray(y, float).ravel(), sample_weight, groups)
        self.log = (LOG_TARGET or LOSS == "poisson") and rows.y.min() >= 0 and rows.y.max() > 0
        few = rows.sample(SELECTION_ROWS)
        self.sum = Sum(few.table(few.y[:, None]), few.groups)
        self.sum.room -= 2  # for the bounds
        # The first round is by least squares, on the logarithm where the terms multiply.
        start = np.log(few.y + few.y.mean() / 10) if self.log else few.y
        working, is_count = self.working(few), self.log and LOSS == "poisson"
        if is_count:
            fitted = self.sum.improve(
                working, np.full(len(start), np.log(few.y @ few.weights / len(start) + 1e-9)), plain=True
            )
        else:
            fitted = self.sum.improve(lambda _: (start, few.weights), start, plain=self.log)
        for _ in range(2 if self.log or LOSS != "squared" else 1):
            fitted = self.sum.improve(working, fitted)
        self.sum.finish(working, fitted)
        fitted = np.full(len(rows.y), fitted.mean()) if len(few.y) < len(rows.y) else fitted
        self.sum.weigh(rows.X, self.working(rows, choosing=False), fitted)
        margin = np.ptp(rows.y) * 0.05
        low = max(rows.y.min() - margin, 0) if rows.y.min() >= 0 else rows.y.min() - margin
        self.bounds = rounded(low, margin), rounded(rows.y.max() + margin, margin)
        self.usual, self.law = float(np.median(rows.y)), None
        self.law = self.plain_law(rows)
        return self

    def working(self, rows: Rows, choosing: bool = True) -> Working:
        y, usual = rows.y, np.average(rows.y, weights=rows.weights)

        def working(fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            target, weights = y, np.ones(len(y))
            if self.log:
                mean = np.exp(np.clip(fitted, np.log((usual or 1) / 1000), np.log(y.max() or 1)))
                target, weights = np.log(mean) + (y - mean) / mean, mean
            miss = np.abs(target - fitted) * np.sqrt(weights)
            if choosing and LOSS == "squared":  # or a few wild rows would hide every weak term in their noise
                weights = weights / np.maximum(miss**2 / (WILD**2 * np.mean(miss**2) + 1e-300), 1)
            if LOSS in ("absolute", "huber"):
                least = (2 if LOSS == "huber" else 0.3) * np.median(miss) + 1e-9 * miss.max() + 1e-300
                weights = weights / np.maximum(miss / least, 1)
            return target, rows.weights * weights / weights.mean()

        return working

    def plain_law(self, rows: Rows) -> Law | None:
        """It is looked for only where a few columns of numbers all but fix the target."""
        predictions, effects = self.predict(rows.X), dict[Any, float]()
        for rank, term in enumerate(self.sum.terms):
            for factor in term:
                effects[factor.column] = effects.get(factor.column, 0) + 1 / (1 + rank)
        leading = [self.sum.columns[name] for name in sorted(effects, key=lambda name: -effects[name])[:MAX_COLUMNS]]
        names = [each.source for each in leading if type(each) is Number and not (each.gaps or each.part)]
        if len(names) < min(len(leading), MAX_COLUMNS - 1) or any(each.source not in names for each in leading[:3]):
            return None
        pairs = pd.DataFrame({"predicted": predictions, "actual": rows.y})
        is_tight = any(pairs.corr(method).iloc[0, 1] > 0.95 for method in ("pearson", "spearman"))
        if (
            not (is_tight and names and len(effects) <= MAX_COLUMNS + 2)
            or MONOTONE
            or np.ptp(rows.weights)
            or LOSS == "poisson"
        ):
            return None
        law = find_law(rows.X[[name for name in rows.X if name in names]], rows.y, predictions, size_of(str(self)) - 1)
        fits = law and size_of(str(law)) <= (MAX_SIZE or np.inf) and 2 * len(law.products) <= (MAX_TERMS or np.inf)
        return law if fits else None

    def predict(self, X: Any) -> np.ndarray:
        if self.law:  # which has no value for a gap, or for the logarithm of zero
            return np.nan_to_num(self.law.value(pd.DataFrame(X)), nan=self.usual, posinf=self.usual, neginf=self.usual)
        total = self.sum.value(pd.DataFrame(X))
        return np.clip(np.exp(np.minimum(total, 700)) if self.log else total, *self.bounds)

    def __str__(self) -> str:
        if self.law:
            return f"y = {self.law}"
        low, high = map(number, self.bounds)
        return f"y = clip({f'exp({self.sum})' if self.log else self.sum},\n    {low}, {high})"
