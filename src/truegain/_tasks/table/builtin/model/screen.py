"""A quick look at every term that could come next."""

import cmath
from itertools import islice
from typing import Any

import numpy as np

from .columns import Number
from .fits import Fit
from .settings import MAX_FACTORS, SHAPES
from .terms import Factor, Term

SHORTLIST = 12  # of single factors, and again of products
MOST_PARENTS = 120
BATCH = 32  # factors that are held in double precision at once


def scaled(rows: np.ndarray) -> np.ndarray:
    """In single precision, which is twice as fast, on a scale where it cannot overflow."""
    return (rows / (np.abs(rows).max(axis=-1, keepdims=True) + 1e-300)).astype(np.float32)


class Screen:
    """Each coarse factor alone, and times each part of a chosen term."""

    def __init__(self, selection: Any) -> None:
        self.selection, table = selection, selection.table
        self.factors = [factor for column in table.columns.values() for factor in column.factors()]
        values = np.empty((len(self.factors), table.rows), np.float32)
        self.centred = np.empty_like(values)
        for first in range(0, len(values), BATCH):
            batch = slice(first, first + BATCH)
            rows = table.values([(factor,) for factor in self.factors[batch]])
            values[batch], self.centred[batch] = scaled(rows), scaled(rows - rows.mean(axis=1, keepdims=True))
        self.values, self.squared, self.support = values.T, values.T**2, (values.T != 0).astype(np.float32)
        self.prices = np.array([selection.list_price((factor,)) for factor in self.factors])
        self.lines = [(f,) for f in self.factors if f.shape == "line" and f.a == table.columns[f.column].fill][:40]
        self.rhythms = [
            Rhythm(column, table.cells[name][0])
            for name, column in table.columns.items()
            if "wave" in SHAPES and type(column) is Number and column.distinct >= 12
        ]

    def aim(self, root: np.ndarray) -> None:
        self.root = root.astype(np.float32)
        self.length = np.einsum("ij,ij,j->i", self.centred, self.centred, self.root**2)
        self.known: dict[Term, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        self.level = self.products_with(self.selection.constant)
        self.overlaps: dict[Term, np.ndarray] = {}  # of each chosen term with every factor

    def products_with(self, row: np.ndarray) -> np.ndarray:
        return self.centred @ (row.astype(np.float32) * self.root)

    def shortlist(self, fit: Fit, plain: bool) -> list[Term]:
        """With `plain`, only straight lines and flags."""
        selection, root = self.selection, self.root
        for term, row in zip(selection.terms, fit.rows, strict=True):
            if term not in self.overlaps:
                self.overlaps[term] = self.products_with(row)
        overlaps = np.array([*map(self.overlaps.get, selection.terms)]).reshape(-1, len(self.factors)).T
        gains = fit.gains_from(self.length, self.level, overlaps, self.products_with(fit.residual))
        merits = np.abs(gains) / selection.noise - self.prices
        ranked = map(self.factors.__getitem__, np.argsort(-merits).tolist())
        allowed = (factor for factor in ranked if not plain or factor.shape in ("line", "is", "has", "missing"))
        found: list[Term] = [(factor,) for factor in islice(allowed, SHORTLIST)]
        return found if plain else [*found, *self.products(fit), *self.waves(fit.residual * root)]

    def products(self, fit: Fit) -> list[Term]:
        """Judged as if nothing of them were in the fit yet, which is far quicker and errs low."""
        terms = self.selection.terms
        parts = [term[:index] + term[index + 1 :] for term in terms for index in range(len(term))]
        parents = [each for each in dict.fromkeys([*self.lines, *terms, *parts]) if 0 < len(each) < MAX_FACTORS][
            :MOST_PARENTS
        ]
        if not parents:
            return []
        self.admit([parent for parent in parents if parent not in self.known])
        rows, length, prices = map(np.array, zip(*map(self.known.__getitem__, parents), strict=True))
        merits = (
            (rows * fit.residual.astype(np.float32)) @ self.values
        ) ** 2 / length / self.selection.noise - prices / 2
        best = np.argpartition(-merits, min(SHORTLIST, merits.size - 1), axis=None)[:SHORTLIST]
        return [
            (*parents[p], self.factors[f]) for p, f in zip(*np.unravel_index(np.sort(best), merits.shape), strict=True)
        ]

    def admit(self, parents: list[Term]) -> None:
        selection = self.selection
        rows = scaled(selection.table.values(parents) * selection.root)
        total = rows**2 @ self.squared
        length = total - ((rows * selection.constant.astype(np.float32)) @ self.values) ** 2
        useless = ((rows != 0).astype(np.float32) @ self.support < selection.fewest) | (length <= 1e-5 * total)
        for index, parent in enumerate(parents):
            prices = np.where(useless[index], np.inf, selection.list_price(parent) + selection.pairing + self.prices)
            self.known[parent] = rows[index], np.abs(length[index]) + 1e-30, prices

    def waves(self, residual: np.ndarray) -> list[Term]:
        """The strongest period in the residuals, if it stands out. Noise alone peaks at about ten times its power."""
        peaks = (rhythm.peak(residual) for rhythm in self.rhythms)
        height, wave = max(peaks, key=lambda peak: peak[0], default=(0.0, None))
        return [(wave,)] if wave and 2 * height**2 > 20 * (residual @ residual) else []


class Rhythm:
    """A periodogram along one column."""

    def __init__(self, column: Number, x: np.ndarray) -> None:
        self.column, self.start, self.span = column, column.sorted[0], column.sorted[-1] - column.sorted[0]
        self.cycles = int(min(self.span / 2.5, 1000)) if column.is_regular else min(column.distinct // 8, 12)
        self.cells = 128 if self.cycles <= 12 else 1024 if self.cycles <= 100 else 4096
        self.bins = np.rint(np.clip((x - self.start) / self.span, 0, 1) * self.cells).astype(int)

    def peak(self, residual: np.ndarray) -> tuple[float, Factor]:
        """Its height, and its wave."""
        spectrum = np.fft.rfft(np.bincount(self.bins, residual), 4 * self.cells)
        peak = 5 + int(np.abs(spectrum[5 : 4 * self.cycles + 2]).argmax())
        period = 4 * self.span / peak
        crossing = self.start - period * (cmath.phase(spectrum[peak]) / (2 * np.pi) + 0.25)
        crossing += period / 2 * round((self.column.fill - crossing) / (period / 2))
        return abs(spectrum[peak]), Factor(self.column.name, "wave", float(crossing), float(period))
