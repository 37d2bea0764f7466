"""Least squares on the chosen terms, which tells quickly what one more would explain."""

import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csc_array

MAX_BINS = 512
FAIR_PART = 0.1  # of an average row's part in a term


class Fit:
    """A ridge fit of centred rows of length 1, whose products with each other are in `gram`."""

    def __init__(self, rows: np.ndarray, gram: np.ndarray, target: np.ndarray, ridge: float) -> None:
        self.rows, self.target, self.ridge = rows, target, ridge
        lower = np.linalg.cholesky(gram + ridge * np.eye(len(rows)))
        self.inverse = dtrtri(lower, lower=True)[0] if len(rows) else lower  # times the rows, an orthonormal basis
        self.weights = self.inverse.T @ (self.inverse @ (rows @ target))
        self.residual = target - self.weights @ rows

    @cached_property
    def across(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows.T)

    @property
    def noise(self) -> float:
        spare = max(len(self.target) - 2 * len(self.rows) - 1, len(self.target) / 4)
        return max(self.residual @ self.residual / spare, 1e-12)

    def without(self, index: int) -> "Fit":
        """For gains alone. The row stays in its place, and counts for nothing."""
        other, column = copy.copy(self), self.inverse[:, index]
        others_share = column @ self.inverse / (column @ column)
        other.inverse, other.across = self.inverse - np.outer(column, others_share), self.across
        other.residual = self.residual + self.weights[index] * others_share @ self.rows
        return other

    def gains(self, rows: np.ndarray) -> np.ndarray:
        """The fall in squared error that each centred row of length 1 would bring, with the sign of its slope."""
        return self.gains_from(1.0, 0.0, rows @ self.rows.T, rows @ self.residual)

    def gains_from(self, length: Any, level: Any, overlaps: np.ndarray, along: np.ndarray) -> np.ndarray:
        """Given each one's product with itself, with the constant, with the fit's rows and with the residual."""
        centred, shared = length - level**2, overlaps @ self.inverse.T
        fresh = centred * (1 + self.ridge) - np.einsum("ij,ij->i", shared, shared)
        return along * np.abs(along) / (np.maximum(fresh, centred * 1e-6) + np.abs(length) * 1e-12 + 1e-300)

    def worth(self, constant: np.ndarray, noise: float, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """What each term explains, in units of the noise where it acts, so that chasing outliers earns little.

        And how many rows carry what it adds to the others, since two broad terms can differ in a handful.
        """
        influence = self.inverse.T @ self.inverse @ self.rows
        leverage = constant**2 + np.einsum("ij,ij->j", influence, self.rows)
        misses = self.residual / (1 - np.minimum(leverage, 0.95))
        squared = influence**2
        local = np.maximum(squared @ misses**2, noise * (self.inverse**2).sum(axis=0))
        if groups is not None:  # whose rows err together
            local = np.maximum(local, [(np.bincount(groups, each * misses) ** 2).sum() for each in influence])
        total, count = squared.sum(axis=1), len(self.target)
        carriers = total**2 / (np.einsum("ij,ij->i", squared, squared) + 1e-300)
        # One extreme row can dwarf each of the others, while together they carry the term.
        most_have_a_part = (squared > FAIR_PART * total[:, None] / count).mean(axis=1) > 0.5
        return self.weights**2 / local, np.where(most_have_a_part, count, carriers)


class Bins:
    """A column's rows by their value. Any shape of it can then be tried without going through the rows again."""

    def __init__(self, x: np.ndarray, exact: bool) -> None:
        self.x, self.of_row = np.unique(x, return_inverse=True)
        if len(self.x) > MAX_BINS and not exact:
            self.of_row = self.of_row * MAX_BINS // len(self.x)
            self.x = np.bincount(self.of_row, x) / np.bincount(self.of_row)
        self.sums = csc_array((np.ones(len(x)), self.of_row, np.arange(len(x) + 1)))


class Curves(NamedTuple):
    """Shapes of one column, each as a line of its values in the bins."""

    values: np.ndarray
    squares: np.ndarray
    moved: np.ndarray  # where each differs from its first value, and from its last

    @classmethod
    def of(cls, values: np.ndarray) -> "Curves":
        values = np.asarray(values, float)
        return cls(values, values**2, np.array([values != values[:, :1], values != values[:, -1:]], np.float32))


class Slot:
    """The place of one factor in a term, whose other factors come to `rest`."""

    def __init__(self, bins: Bins, rest: np.ndarray, constant: np.ndarray, fit: Fit) -> None:
        self.x, self.fit = bins.x, fit
        self.rows = np.bincount(bins.of_row, rest != 0).astype(np.float32)
        self.length, self.level, self.along = (
            np.bincount(bins.of_row, rest * each) for each in (rest, constant, fit.residual)
        )
        bins.sums.data = rest
        self.overlaps = bins.sums @ fit.across

    def gains(self, curves: Curves, fewest: float) -> np.ndarray:
        """One that is at its lowest or its highest in nearly all rows gains nothing."""
        values, squares, moved = curves
        gains = self.fit.gains_from(
            squares @ self.length, values @ self.level, values @ self.overlaps, values @ self.along
        )
        return np.where(np.minimum(*moved @ self.rows) >= fewest, gains, 0)
