"""A quick look at every term that could come next."""

from typing import Any

import numpy as np

from .columns import Date, Number
from .fits import Fit
from .settings import MAX_FACTORS, SHAPES
from .terms import Factor, Term

SHORTLIST = 40
MOST_PARENTS = 120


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
        for index, factor in enumerate(self.factors):
            value = table.value((factor,))
            values[index], self.centred[index] = scaled(value), scaled(value - value.mean())
        self.values, self.squared, self.support = values.T, values.T**2, (values.T != 0).astype(np.float32)
        self.prices = np.array([selection.list_price((factor,)) for factor in self.factors])
        self.lines = [(f,) for f in self.factors if f.shape == "line" and f.a == table.columns[f.column].fill][:40]
        self.known: dict[Term, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def shortlist(self, fit: Fit, plain: bool) -> list[Term]:
        """With `plain`, only straight lines and flags."""
        selection, root = self.selection, self.selection.root.astype(np.float32)
        sums = self.centred @ (np.column_stack([fit.across, fit.residual]).astype(np.float32) * root[:, None])
        length = np.einsum("ij,ij,j->i", self.centred, self.centred, root**2)
        gains = fit.gains_from(length, sums[:, :-1], np.zeros(1), sums[:, -1])
        merits = np.abs(gains) / selection.noise - self.prices
        found: list[Term] = [
            (self.factors[index],)
            for index in np.argsort(-merits)
            if not plain or self.factors[index].shape in ("line", "is", "has", "missing")
        ]
        return (
            found[:SHORTLIST]
            if plain
            else [*found[:SHORTLIST], *self.products(fit), *((wave,) for wave in self.waves(fit.residual * root))]
        )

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

    def waves(self, residual: np.ndarray) -> list[Factor]:
        """The strongest period in the residuals, from a periodogram of each column."""
        best, found, table = 0.0, [], self.selection.table
        for name, column in table.columns.items() if "wave" in SHAPES else ():
            if not isinstance(column, Number) or isinstance(column, Date) or column.distinct < 12:
                continue
            start, span = column.sorted[0], column.sorted[-1] - column.sorted[0]
            cycles = int(min(span / 2.5, 1000)) if column.is_regular else min(column.distinct // 8, 12)
            cells = 128 if cycles <= 12 else 1024 if cycles <= 100 else 4096
            x = np.nan_to_num(table.cells[name], nan=column.fill)
            bins = np.rint(np.clip((x - start) / span, 0, 1) * cells).astype(int)
            spectrum = np.fft.rfft(np.bincount(bins, residual), 4 * cells)
            peak = 5 + np.argmax(np.abs(spectrum[5 : 4 * cycles + 2]))
            if abs(spectrum[peak]) > best:
                best, period = abs(spectrum[peak]), 4 * span / peak
                crossing = start - period * (np.angle(spectrum[peak]) / (2 * np.pi) + 0.25)
                crossing += period / 2 * round((column.fill - crossing) / (period / 2))
                found = [Factor(name, "wave", float(crossing), float(period))]
        # Noise alone peaks at about ten times its power.
        return found if 2 * best**2 > 20 * (residual @ residual) else []
