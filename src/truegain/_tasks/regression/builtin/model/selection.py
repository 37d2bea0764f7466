"""Choosing terms: add the best, reshape each in the light of the others, and drop those that do not pay."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from .settings import MAX_FACTORS, PENALTY, SHAPES, SHRINKAGE
from .terms import MIN_ROWS, SHAPE, Factor, Number, Table, Term, rounded

# Prices are in noise variances: what a term must explain to be kept.
BASE_PRICE = 2.5
MOVE_PRICE = 2.0  # of changing a chosen term's shape
FEW_ROWS = 6  # a term that so few rows carry costs double
RIDGE = 10.0


class Fit:
    """A ridge fit of centred rows of length 1, which tells what one more row would explain."""

    def __init__(self, rows: np.ndarray, target: np.ndarray, ridge: float) -> None:
        self.ridge = ridge
        lower = np.linalg.cholesky(rows @ rows.T + ridge * np.eye(len(rows)))
        self.inverse = solve_triangular(lower, np.eye(len(rows)), lower=True, check_finite=False)
        self.basis = self.inverse @ rows
        self.weights = self.inverse.T @ (self.basis @ target)
        self.residual = target - self.weights @ rows
        spare = max(len(target) - 2 * len(rows) - 1, len(target) / 4)
        self.noise = max(self.residual @ self.residual / spare, 1e-12)

    def gains(self, rows: np.ndarray) -> np.ndarray:
        """The fall in squared error that each of these centred rows would bring."""
        length = np.einsum("ij,ij->i", rows, rows)
        shared = rows @ self.basis.T.astype(rows.dtype)
        fresh = np.maximum(length * (1 + self.ridge) - np.einsum("ij,ij->i", shared, shared), length * 1e-5)
        return (rows @ self.residual.astype(rows.dtype)) ** 2 / (fresh + 1e-30)

    def worth(self) -> np.ndarray:
        """What each row explains, in units of the noise where it acts, so that chasing outliers earns little."""
        influence = self.inverse.T @ self.basis
        leverage = np.minimum((self.basis**2).sum(axis=0), 0.95)
        local = influence**2 @ (self.residual / (1 - leverage)) ** 2
        return self.weights**2 / np.maximum(local, self.noise * (self.inverse**2).sum(axis=0))


class Screen:
    """The gain of every parent term times every coarse factor, kept up to date as terms are added."""

    def __init__(self, selection: "Selection") -> None:
        self.selection = selection
        self.parents: list[Term] = []
        self.rows = np.empty((0, selection.table.rows), np.float32)
        self.length, self.shared, self.price = np.empty((3, 0, len(selection.factors)), np.float32)

    def admit(self, parents: list[Term], fit: Fit) -> None:
        selection, values = self.selection, self.selection.coarse
        parents = [p for p in dict.fromkeys(parents) if len(p) < MAX_FACTORS and p not in self.parents]
        if not parents:
            return
        rows = scaled(selection.table.values(parents) * selection.root)
        total = rows**2 @ selection.coarse_squared
        length = total - ((rows * selection.constant.astype(np.float32)) @ values) ** 2
        basis = fit.basis.astype(np.float32)
        shared = np.array([(((basis * row) @ values) ** 2).sum(axis=0) for row in rows])
        price = np.array([selection.list_price((*p, Factor(None, "line"))) for p in parents])[:, None]
        rare = (rows != 0).astype(np.float32) @ selection.coarse_support < selection.min_rows
        price = np.where(rare | (length <= 1e-5 * total), np.inf, price + selection.coarse_price)
        self.parents += parents
        self.rows, self.length = np.vstack([self.rows, rows]), np.vstack([self.length, length])
        self.shared, self.price = np.vstack([self.shared, shared]), np.vstack([self.price, price])

    def deduct(self, direction: np.ndarray) -> None:
        self.shared += ((self.rows * direction.astype(np.float32)) @ self.selection.coarse) ** 2

    def best(self, fit: Fit) -> Term:
        along = (self.rows * fit.residual.astype(np.float32)) @ self.selection.coarse
        fresh = np.maximum(self.length * (1 + fit.ridge) - self.shared, self.length * 1e-4)
        merit = along**2 / (np.abs(fresh) + 1e-30) / fit.noise - self.price
        at = np.unravel_index(np.argmax(merit), merit.shape)
        self.price[at] = np.inf  # each is offered once
        return (*self.parents[at[0]], self.selection.factors[at[1]])


def scaled(rows: np.ndarray) -> np.ndarray:
    """Rows in single precision, which is twice as fast, on a scale where it cannot overflow."""
    return (rows / (np.abs(rows).max(axis=-1, keepdims=True) + 1e-300)).astype(np.float32)


class Selection:
    """The terms chosen so far for one table, under weights and a target that may change between rounds."""

    def __init__(self, table: Table, limit: int) -> None:
        self.table, self.limit = table, limit
        self.terms: list[Term] = []
        self.min_rows = max(MIN_ROWS, table.rows**0.5 / 3)
        self.factors = [factor for column in table.columns.values() for factor in column.factors()]
        self.coarse = np.empty((len(self.factors), table.rows), np.float32).T
        for index, factor in enumerate(self.factors):
            self.coarse[:, index] = scaled(table.value((factor,)))
        self.coarse_squared, self.coarse_support = self.coarse**2, (self.coarse != 0).astype(np.float32)
        self.coarse_price = PENALTY * np.array([SHAPE[factor.shape].price for factor in self.factors])
        self.finer: dict[Any, tuple[list[Factor], np.ndarray]] = {}
        self.noise = 1.0

    def aim(self, target: np.ndarray, weights: np.ndarray) -> None:
        self.root = np.sqrt(weights / weights.mean())
        self.constant = self.root / np.linalg.norm(self.root)
        self.target = self.centred(target * self.root)
        self.target /= self.target.std() or 1
        self.known: dict[Term, np.ndarray] = {}

    def centred(self, rows: np.ndarray) -> np.ndarray:
        constant = self.constant.astype(rows.dtype)
        return rows - (rows @ constant)[..., None] * constant

    def row(self, term: Term) -> np.ndarray:
        if term not in self.known:
            row = self.centred(self.table.value(term) * self.root)
            self.known[term] = row / (np.linalg.norm(row) or 1)
        return self.known[term]

    def fit(self, terms: list[Term]) -> Fit:
        rows = np.array([self.row(term) for term in terms]).reshape(len(terms), self.table.rows)
        return Fit(rows, self.target, self.ridge)

    @property
    def ridge(self) -> float:
        return SHRINKAGE * RIDGE * self.noise / self.table.rows + 1e-9

    def price(self, term: Term) -> float:
        """Dearer where a handful of rows carry the term, for it may be chasing them."""
        shares = self.row(term) ** 2
        carriers = 1 / max(shares @ shares, 1e-30)
        return self.list_price(term) * (1 + (FEW_ROWS / carriers) ** 2) + 1e6 * (carriers < 2)

    def list_price(self, term: Term) -> float:
        # The more columns there are, the more pairs can fit by chance.
        pairing = 3 + 1.5 * np.log(len(self.table.columns))
        return PENALTY * (BASE_PRICE + sum(SHAPE[f.shape].price for f in term) + pairing * (len(term) - 1))

    def merit(self, term: Term, fit: Fit) -> float:
        return fit.gains(self.row(term)[None])[0] / fit.noise - self.price(term)

    def grow(self) -> None:
        """Somewhat past the limit and the price, since some terms pay only beside others."""
        fit, screen = self.fit(self.terms), Screen(self)
        lines = [(f,) for f in self.factors if f.shape == "line" and f.a == self.table.columns[f.column].fill]
        screen.admit([(), *lines[:100], *(p for term in self.terms for p in parents_in(term))], fit)
        misses = 0
        while len(self.terms) < self.limit * 1.25 + 2 and misses < 3:
            offers = [screen.best(fit), *((wave,) for wave in self.waves(fit.residual * self.root))]
            term = max(offers, key=lambda offer: self.merit(offer, fit))
            term = self.reshaped(term, fit)
            merit = self.merit(term, fit)
            misses = misses + 1 if merit < 0 or term in self.terms else 0
            if merit > -0.6 * self.price(term) and term not in self.terms:
                self.terms.append(term)
                fit = self.fit(self.terms)
                screen.deduct(fit.basis[-1])
                screen.admit(parents_in(term), fit)
        self.noise = fit.noise

    def waves(self, residual: np.ndarray, names: Any = None) -> list[Factor]:
        """The strongest period in the residuals, from a periodogram of each column."""
        best, found = 0.0, []
        for name in (names or self.table.columns) if "wave" in SHAPES else ():
            column = self.table.columns[name]
            if not isinstance(column, Number) or column.distinct < 12:
                continue
            start, span = column.sorted[0], column.sorted[-1] - column.sorted[0]
            # Quick waves are for days, hours and counts. On other columns they would memorise the values.
            is_regular = column.distinct > 0.7 * span and not (column.sorted % 1).any()
            cycles = int(min(span / 2.5, 1000)) if is_regular else min(column.distinct // 8, 12)
            cells = 128 if cycles <= 12 else 4096
            x = np.nan_to_num(self.table.cells[name], nan=column.fill)
            bins = np.rint(np.clip((x - start) / span, 0, 1) * cells).astype(int)
            spectrum = np.fft.rfft(np.bincount(bins, residual), 4 * cells)
            peak = 5 + np.argmax(np.abs(spectrum[5 : 4 * cycles + 2]))
            if abs(spectrum[peak]) > best:
                best, period = abs(spectrum[peak]), 4 * span / peak
                crossing = start - period * (np.angle(spectrum[peak]) / (2 * np.pi) + 0.25)
                crossing += period / 2 * round((column.fill - crossing) / (period / 2))
                found = [Factor(name, "wave", float(crossing), float(period))]
        return found

    def gains(self, values: np.ndarray, rest: np.ndarray, fit: Fit) -> np.ndarray:
        rows = values * rest
        enough = np.count_nonzero(rows, axis=1) >= self.min_rows
        return np.where(enough, fit.gains(self.centred(rows)) / fit.noise, -np.inf)

    def varied(self, factor: Factor, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        many = factor._replace(a=a[:, None], b=b[:, None])
        return scaled(self.table.columns[factor.column].value(many, self.table.cells[factor.column]))

    def reshaped(self, term: Term, fit: Fit) -> Term:
        """The term with each factor in the shape that serves best beside the fitted terms."""
        for index, factor in enumerate(term):
            column = self.table.columns[factor.column]
            if SHAPE[factor.shape].family != "flag" and column.distinct > 2:
                rest = scaled(self.table.value(term[:index] + term[index + 1 :]) * self.root)
                term = (*term[:index], self.best_shape(factor, rest, fit), *term[index + 1 :])
        shorter = [term[:index] + term[index + 1 :] for index in range(len(term)) if len(term) > 1]
        return max([*shorter, term], key=lambda each: self.merit(each, fit))

    def best_shape(self, factor: Factor, rest: np.ndarray, fit: Fit) -> Factor:
        if factor.column not in self.finer:
            finer = self.table.columns[factor.column].finer_factors()
            self.finer[factor.column] = finer, scaled(self.table.values([(f,) for f in finer]))
        finer, values = self.finer[factor.column]
        extra = [factor, *self.waves(fit.residual * rest, [factor.column])]
        options = extra + finer
        gains = self.gains(np.vstack([scaled(self.table.values([(f,) for f in extra])), values]), rest, fit)
        merits = gains - PENALTY * np.array([SHAPE[f.shape].price for f in options])
        merits[0] += MOVE_PRICE
        leaders: dict[str, int] = {}
        for index in np.argsort(-merits):
            if len(leaders) == 3 or (leaders and gains[index] < max(30, 0.85 * gains.max())):
                break
            leaders.setdefault(options[index].shape, index)
        refined = [self.refined(options[index], gains[index], rest, fit) for index in leaders.values()]
        return max(refined, key=lambda each: each[1] - PENALTY * SHAPE[each[0].shape].price)[0]

    def refined(self, factor: Factor, gain: float, rest: np.ndarray, fit: Fit) -> tuple[Factor, float]:
        """Move and stretch a factor on ever finer grids, as far as its strength can tell them apart."""
        column = self.table.columns[factor.column]
        if factor.shape == "log" or gain < 20:
            return factor, gain
        rank = np.searchsorted(column.sorted, factor.a) / len(column.sorted)
        reach = (column.quantile(rank + 0.1) - column.quantile(rank - 0.1)) / 2 or column.spread / 10
        stretch, shrink, moves, stretches = 0.0, 6, np.linspace(-1, 1, 13), np.zeros(13)
        if "{b}" in SHAPE[factor.shape].text:
            stretch, shrink, (moves, stretches) = 0.4, 2, np.mgrid[-1:2, -1:2].reshape(2, -1)
        if factor.shape == "wave":
            reach, stretch = factor.b / 16, min(0.1, factor.b / column.spread / 8)
        best, most = factor, gain
        for _ in range(int(np.log(gain) / np.log(2 * shrink)) + 1):
            a, b = best.a + reach * moves, best.b * np.exp(stretch * stretches)
            gains = self.gains(self.varied(best, a, b), rest, fit)
            at = np.argmax(gains)
            if gains[at] > most:
                best, most = best._replace(a=float(a[at]), b=float(b[at])), gains[at]
            reach, stretch = reach / shrink, stretch / shrink
        return (best, most) if most > gain + MOVE_PRICE else (factor, gain)

    def polish(self, change: Any) -> None:
        for index, term in enumerate(self.terms):
            others = self.terms[:index] + self.terms[index + 1 :]
            fit = self.fit(others)
            fit.noise = self.noise
            self.terms[index] = change(term, fit)
        self.terms = list(dict.fromkeys(self.terms))
        self.known = {}

    def simplify(self) -> None:
        """Several terms can end up imitating one shape. Try a line and one shape in their place."""
        for name, column in self.table.columns.items():
            own = [term for term in self.terms if len(term) == 1 and term[0].column == name]
            if len(own) < 2 or not isinstance(column, Number):
                continue
            line = (Factor(name, "line"),)
            rest = [*(term for term in self.terms if term not in own), line]
            fit = self.fit(rest)
            fit.noise = self.noise
            other = list(dict.fromkeys([*rest, self.reshaped(line, fit)]))
            self.terms = min(self.terms, other, key=self.cost)

    def cost(self, terms: list[Term]) -> float:
        residual = self.fit(terms).residual
        return residual @ residual / self.noise + sum(map(self.price, terms))

    def prune(self, strictness: float = 1.0) -> None:
        while self.terms:
            fit = self.fit(self.terms)
            self.noise = fit.noise
            surplus = fit.worth() - strictness * np.array([self.price(term) for term in self.terms])
            if surplus.min() > 0 and len(self.terms) <= self.limit:
                break
            del self.terms[np.argmin(surplus)]

    def tidied(self, term: Term, fit: Fit) -> Term:
        """The term with the roundest numbers that explain nearly as much."""
        for index, factor in enumerate(term):
            if SHAPE[factor.shape].family == "flag":
                continue
            rest = scaled(self.table.value(term[:index] + term[index + 1 :]) * self.root)
            spread = self.table.columns[factor.column].spread
            for field, scale in (("b", factor.b), ("a", spread * 3)):
                values: list[Any] = [rounded(getattr(factor, field), scale / 10**digits) for digits in range(9)]
                options = [factor._replace(**{field: value}) for value in values]
                a, b = np.array([option[2:] for option in options]).T
                gains = self.gains(self.varied(factor, a, b), rest, fit)
                factor = options[np.argmax(gains >= gains[-1] - 0.5)]
            term = (*term[:index], factor, *term[index + 1 :])
        return term


def parents_in(term: Term) -> list[Term]:
    return [term, *(term[:index] + term[index + 1 :] for index in range(len(term)))]
