"""Giving one factor of a term the shape and the numbers that serve best beside the other terms."""

from typing import Any

import numpy as np

from .columns import Category, Number
from .fits import Bins, Curves, Fit, Slot
from .terms import SHAPE, Factor, Term, rounded

MOVE_PRICE = 2.0  # of changing a chosen factor, in noise variances
ALONG = np.linspace(-1, 1, 13)
GRID = np.mgrid[-2:3, -2:3].reshape(2, -1) / 2


class Shaper:
    def __init__(self, selection: Any) -> None:
        self.selection, self.table = selection, selection.table
        self.bins: dict[str, Bins] = {}
        self.finer: dict[str, tuple[list[Factor], Curves]] = {}
        self.prices: dict[tuple[str, bool], np.ndarray] = {}  # of a column's finer factors, in a product or alone

    def reshaped(self, term: Term, fit: Fit) -> Term:
        """Or without a factor that does not pay."""
        offers = [term]
        for index, factor in enumerate(term):
            column, rest = self.table.columns[factor.column], term[:index] + term[index + 1 :]
            if isinstance(column, Number) and factor.shape != "missing" and column.distinct > 2:
                term = (*term[:index], self.best_shape(factor, rest, fit), *term[index + 1 :])
            elif isinstance(column, Category) and factor.shape == "is" and rest:
                term = (*term[:index], self.best_levels(factor, rest, fit), *term[index + 1 :])
        offers += [term, *(term[:index] + term[index + 1 :] for index in range(len(term)) if len(term) > 1)]
        if len({factor.column for factor in term}) < len(term):  # One good shape may say what two poor ones do.
            offers += [self.reshaped(shorter, fit) for shorter in offers[2:]]
        return self.selection.best_of(list(dict.fromkeys(offers)), fit)[0]

    def slot(self, name: str, rest: Term, fit: Fit) -> Slot:
        column = self.table.columns[name]
        if name not in self.bins:
            is_number, cells = isinstance(column, Number), self.table.cells[name]
            x = cells[0] if is_number else np.nan_to_num(cells, nan=-1)
            self.bins[name] = Bins(x, exact=not is_number or (type(column) is Number and column.is_regular))
        values = self.table.value(rest) * self.selection.root
        return Slot(self.bins[name], values / (np.abs(values).max() or 1), self.selection.constant, fit)

    def gains(self, factor: Factor, a: np.ndarray, b: np.ndarray, slot: Slot) -> np.ndarray:
        """Of one shape, with each pair of numbers."""
        values = self.table.columns[factor.column].shaped(Factor(*factor[:2], a[:, None], b[:, None]), slot.x)
        return self.allowed(slot.gains(Curves.of(values), self.selection.fewest), [factor])

    def allowed(self, gains: np.ndarray, factors: list[Factor]) -> np.ndarray:
        """In noise variances, and none for a slope that `MONOTONE` forbids."""
        if self.selection.wanted(factors[0]):
            gains = np.where(gains * [self.selection.sign((factor,)) for factor in factors] > 0, gains, 0)
        return np.abs(gains) / self.selection.noise

    def best_shape(self, factor: Factor, rest: Term, fit: Fit) -> Factor:
        column, slot = self.table.columns[factor.column], self.slot(factor.column, rest, fit)
        if factor.column not in self.finer:
            finer = column.finer_factors()
            self.finer[factor.column] = finer, Curves.of(column.each_shaped(finer, slot.x))
        finer, curves = self.finer[factor.column]
        if (key := (factor.column, bool(rest))) not in self.prices:
            self.prices[key] = np.array([self.selection.factor_price(each, alone=not rest) for each in finer])
        options, own = [factor, *finer], Curves.of(column.shaped(factor, slot.x)[None])
        gains = self.allowed(
            np.concatenate([slot.gains(each, self.selection.fewest) for each in (own, curves)]), options
        )
        merits = gains - np.append(self.selection.factor_price(factor, alone=not rest) - MOVE_PRICE, self.prices[key])
        leaders: dict[str, int] = {}
        strong = max(30, 0.85 * gains.max())
        for index in np.argsort(-merits):
            if len(leaders) == 3 or (leaders and gains[index] < strong):
                break
            leaders.setdefault(options[index].shape, index)
        refined = [self.refined(options[index], gains[index], slot) for index in leaders.values()]
        return max(refined, key=lambda each: each[1] - self.selection.factor_price(each[0], alone=not rest))[0]

    def refined(self, factor: Factor, gain: float, slot: Slot) -> tuple[Factor, float]:
        """Move and stretch a factor on ever finer grids, as far as its strength can tell them apart."""
        column = self.table.columns[factor.column]
        if factor.shape in ("log", "log1p") or gain < 20 or (factor.shape, factor.a) == ("line", 0):
            return factor, gain
        rank = np.searchsorted(column.sorted, factor.a) / len(column.sorted)
        reach = (column.quantile(rank + 0.1) - column.quantile(rank - 0.1)) / 2 or column.spread / 10
        stretch, shrink, moves, stretches = 0.0, 6, ALONG, np.zeros(len(ALONG))
        if factor.shape == "season":
            reach = factor.b / 8
        elif "{b}" in SHAPE[factor.shape].text:
            stretch, shrink, (moves, stretches) = 0.4, 3, GRID
        if factor.shape == "wave":
            reach, stretch = factor.b / 16, min(0.1, factor.b / column.spread / 8)
        best, most = factor, gain
        for _ in range(int(np.log(gain) / np.log(2 * shrink)) + 1):
            a, b = best.a + reach * moves, best.b * np.exp(stretch * stretches)
            gains = self.gains(best, a, b, slot)
            at = np.argmax(gains)
            if gains[at] > most:
                best, most = best._replace(a=float(a[at]), b=float(b[at])), gains[at]
            reach, stretch = reach / shrink, stretch / shrink
        return (best, most) if most > gain + MOVE_PRICE else (factor, gain)

    def best_levels(self, factor: Factor, rest: Term, fit: Fit) -> Factor:
        """Levels join or leave, one at a time."""
        column, slot = self.table.columns[factor.column], self.slot(factor.column, rest, fit)
        count = len(column.levels)
        while True:
            sets = [factor.a, *filter(None, (tuple(sorted({*factor.a} ^ {place})) for place in range(count)))]
            options = [factor._replace(a=places) for places in sets]
            curves = Curves.of(np.array([column.value(option, slot.x) for option in options]))
            prices = self.selection.level_price * np.array([*map(len, sets)])
            merits = self.allowed(slot.gains(curves, 0), options) - prices
            if merits.max() <= merits[0] + MOVE_PRICE:
                return factor
            factor = options[np.argmax(merits)]

    def tidied(self, term: Term, fit: Fit) -> Term:
        """The term with the roundest numbers that explain nearly as much."""
        for index, factor in enumerate(term):
            if SHAPE[factor.shape].family == "flag":
                continue
            column, slot = (
                self.table.columns[factor.column],
                self.slot(factor.column, term[:index] + term[index + 1 :], fit),
            )
            widths = [rounded(factor.b, factor.b / 10**digits) for digits in range(6)]
            factor = self.roundest([factor._replace(b=b) for b in widths if factor.shape != "season"] + [factor], slot)
            places = [column.round(factor.a, 3 * column.spread / 10 ** (digits / 2)) for digits in range(14)]
            term = (*term[:index], self.roundest([factor._replace(a=a) for a in places], slot), *term[index + 1 :])
        return term

    def roundest(self, options: list[Factor], slot: Slot) -> Factor:
        a, b = np.array([option[2:] for option in options]).T
        gains = self.gains(options[0], a, b, slot)
        return options[np.argmax(gains >= gains[-1] - min(1 + self.selection.size_price / 2, gains[-1] / 10))]
