"""A forecast that repeats the last known value, or the last at the same point of a period."""

import numpy as np
import pandas as pd

TIME = "time"  # the column that orders the rows
SERIES: str | None = None  # the column that tells series apart, such as shops
PERIODS: tuple[int, ...] = (1,)  # in steps of time. The one that repeats best is used


class LastValue:
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "LastValue":
        steps = np.diff(np.unique(X[TIME]))
        # A mean, since months differ in length, but not of the gaps.
        self.step = steps[steps < 1.5 * np.median(steps)].mean() if len(steps) else 1.0
        self.end = X[TIME].max()
        known = pd.Series(y, self.places(X)).groupby(level=[0, 1]).mean()

        def miss(period: int) -> float:
            before = known.reindex(pd.MultiIndex.from_tuples([(series, step - period) for series, step in known.index]))
            misses = (known - before.to_numpy()).abs().dropna()
            return misses.mean() if len(misses) else np.inf

        self.period = min(PERIODS, key=miss)
        self.last = {(series, step % self.period): value for (series, step), value in known.items()}
        self.latest, self.mean = known.groupby(level=0).last().to_dict(), np.mean(y)
        return self

    def places(self, X: pd.DataFrame) -> pd.MultiIndex:
        series = X[SERIES].astype(object).fillna("") if SERIES else [""] * len(X)
        return pd.MultiIndex.from_arrays([series, ((X[TIME] - self.end) / self.step).fillna(0).round().astype(int)])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.array(
            [
                self.last.get((series, step % self.period), self.latest.get(series, self.mean))
                for series, step in self.places(X)
            ]
        )

    def __str__(self) -> str:
        return "The last known value" + f" that lies a multiple of {self.period} steps before" * (self.period > 1)
