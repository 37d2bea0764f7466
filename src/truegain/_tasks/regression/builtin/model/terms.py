"""The terms of a formula: their values, their text, and which of them a column offers."""

import json
import keyword
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .settings import SHAPES

MIN_ROWS = 5  # no term rests on fewer
MAX_LEVELS = 100  # of one category; rarer ones share the constant
FUNCTIONS = (
    "max",
    "min",
    "abs",
    "clip",
    "log",
    "log1p",
    "exp",
    "sqrt",
    "sin",
    "cos",
    "tanh",
    "isna",
    "fillna",
)


class Shape(NamedTuple):
    family: str
    price: float  # in noise variances: about what the best of its kind explains of pure noise
    value: Any
    text: str
    bounded: bool = True  # whether it stays finite however far out its column goes


# `a` is a position on the column, and `b` a width.
SHAPE = {
    "line": Shape("line", 0, lambda x, a, b: x - a, "{centred}", False),
    "above": Shape("hinge", 4, lambda x, a, b: np.maximum(0, x - a), "max(0, {shifted})", False),
    "below": Shape("hinge", 4, lambda x, a, b: np.maximum(0, a - x), "max(0, {a} - {x})", False),
    "rise": Shape("hinge", 7, lambda x, a, b: np.clip(x - a, 0, b), "clip({shifted}, 0, {b})"),
    "fall": Shape("hinge", 7, lambda x, a, b: np.clip(a - x, 0, b), "clip({a} - {x}, 0, {b})"),
    "abs": Shape("hinge", 5, lambda x, a, b: np.abs(x - a), "abs({shifted})", False),
    "over": Shape("step", 5, lambda x, a, b: x > a, "({x} > {a})"),
    "under": Shape("step", 5, lambda x, a, b: x <= a, "({x} <= {a})"),
    "log": Shape("curve", 1.5, lambda x, a, b: np.log1p(np.maximum(0, x) / b), "log1p(max(0, {x})/{b})"),
    "square": Shape("curve", 4, lambda x, a, b: (x - a) ** 2, "{centred}**2", False),
    "tanh": Shape("curve", 6, lambda x, a, b: np.tanh((x - a) / b), "tanh({centred}/{b})"),
    "bump": Shape("curve", 8, lambda x, a, b: np.exp(-(((x - a) / b) ** 2)), "exp(-({centred}/{b})**2)"),
    "wave": Shape("wave", 35, lambda x, a, b: np.sin(6.283 * (x - a) / b), "sin(6.283*{centred}/{b})"),
    "is": Shape("flag", 0.5, None, "({x} == {a})"),
    "missing": Shape("flag", 0.5, None, "isna({x})"),
}


class Factor(NamedTuple):
    column: Any
    shape: str
    a: Any = 0.0
    b: Any = 1.0


Term = tuple[Factor, ...]


def number(value: float) -> str:
    return f"{value + 0.0:.15g}"


def rounded(value: float, within: float) -> float:
    """The value without the digits that are worth less than `within`."""
    return round(float(value), -int(np.floor(np.log10(within)))) if within > 0 else float(value)


def quoted(column: Any) -> str:
    name = str(column)
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name not in FUNCTIONS
    return name if plain else "`" + name.replace("`", "``") + "`"


class Category:
    """A column of labels."""

    def __init__(self, name: Any, cells: pd.Series) -> None:
        self.name = name
        counts = cells.dropna().astype(str).value_counts()
        common = counts.index[(counts >= MIN_ROWS) & (counts <= len(cells) - MIN_ROWS)][:MAX_LEVELS]
        self.levels = pd.Index(common)
        self.gaps = bool(cells.isna().any())
        self.width = len(common)

    def read(self, cells: pd.Series) -> np.ndarray:
        codes = self.levels.get_indexer(cells.astype(str))
        return np.where(cells.isna(), np.nan, codes)

    def factors(self) -> list[Factor]:
        found = [Factor(self.name, "is", level) for level in self.levels]
        return found + [Factor(self.name, "missing")] * self.gaps

    def value(self, factor: Factor, x: np.ndarray) -> np.ndarray:
        if factor.shape == "missing":
            return np.isnan(x)
        return x == self.levels.get_loc(factor.a)

    def text(self, factor: Factor) -> str:
        level = json.dumps(factor.a, ensure_ascii=not str(factor.a).isprintable())
        return SHAPE[factor.shape].text.format(x=quoted(self.name), a=level)


class Number:
    """A column of numbers. An empty cell counts as the median, and a long tail is cut off."""

    width = 1

    def __init__(self, name: Any, cells: pd.Series) -> None:
        self.name = name
        x = self.read(cells)
        self.gaps = bool(np.isnan(x).any())
        self.sorted = np.sort(x[np.isfinite(x)]) if np.isfinite(x).any() else np.zeros(1)
        self.distinct = len(np.unique(self.sorted))
        least, low, middle, high, most = self.quantile(np.array([0, 0.05, 0.5, 0.95, 1]))
        self.spread = (high - low) or (most - least)
        self.fill = rounded(middle, self.spread / 30)
        floor, ceiling = (rounded(edge, self.spread / 30) for edge in self.quantile(np.array([0.002, 0.998])))
        self.low = floor if low - least > self.spread / 2 and floor < middle else -np.inf
        self.high = ceiling if most - high > self.spread / 2 and ceiling > middle else np.inf

    def quantile(self, share: Any) -> Any:
        return self.sorted[np.rint(np.clip(share, 0, 1) * (len(self.sorted) - 1)).astype(int)]

    def read(self, cells: pd.Series) -> np.ndarray:
        return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)

    def knots(self, count: int) -> list[float]:
        knots = np.unique(self.quantile((np.arange(count) + 0.5) / count))
        return [float(knot) for knot in knots if knot < self.sorted[-1]]

    def factors(self) -> list[Factor]:
        """A coarse choice, which is tried with every other column."""
        found = [("line", 0.0, 1.0)] * (self.distinct > 1) + [("missing", 0.0, 1.0)] * self.gaps
        if self.distinct == 2:
            found += [("under", float(self.sorted[0]), 1.0)]
        if self.distinct > 2:
            found += [("line", self.fill, 1.0), ("square", self.fill, 1.0)]
            found += [(shape, a, 1.0) for a in self.knots(5) for shape in ("above", "below", "over", "under")]
            found += self.logs()[1:2]
        return self.allowed(found)

    def finer_factors(self) -> list[Factor]:
        """What a factor of this column may turn into, once it is chosen."""
        if self.distinct <= 2:
            return self.factors()
        found = [("line", 0.0, 1.0), *self.logs()]
        found += [(shape, a, 1.0) for a in self.knots(12) for shape in ("above", "below", "over", "under")]
        knots = self.knots(6)
        found += [(shape, a, 1.0) for a in knots for shape in ("line", "abs", "square")]
        for index, a in enumerate(knots):
            found += [("rise", a, b - a) for b in knots[index + 1 : index + 4]]
            found += [("fall", a, a - b) for b in knots[max(0, index - 3) : index]]
            found += [(shape, a, self.spread / parts) for shape in ("tanh", "bump") for parts in (3, 8)]
        return self.allowed(found)

    def logs(self) -> list[tuple[str, float, float]]:
        if self.sorted[0] < 0 or self.sorted[0] > self.spread:
            return []
        return [("log", 0.0, float(f"{self.spread / parts:.0e}")) for parts in (4, 30, 300)]

    def allowed(self, found: list[tuple[str, float, float]]) -> list[Factor]:
        families = ("line", "flag", *SHAPES)
        return [Factor(self.name, *each) for each in found if SHAPE[each[0]].family in families]

    def value(self, factor: Factor, x: np.ndarray) -> np.ndarray:
        if factor.shape == "missing":
            return np.isnan(x)
        shape = SHAPE[factor.shape]
        x = np.where(np.isnan(x), self.fill, x)
        return shape.value(x if shape.bounded else np.clip(x, self.low, self.high), factor.a, factor.b)

    def text(self, factor: Factor) -> str:
        x, shape = quoted(self.name), SHAPE[factor.shape]
        if self.gaps and factor.shape != "missing":
            x = f"fillna({x}, {number(self.fill)})"
        low = self.low > -np.inf and not shape.bounded and factor.shape != "above"
        high = self.high < np.inf and not shape.bounded and factor.shape != "below"
        if low and high:
            x = f"clip({x}, {number(self.low)}, {number(self.high)})"
        elif low or high:
            x = f"max({x}, {number(self.low)})" if low else f"min({x}, {number(self.high)})"
        shifted = f"{x} {'+' if factor.a < 0 else '-'} {number(abs(factor.a))}" if factor.a else x
        centred = f"({shifted})" if factor.a else x
        return shape.text.format(x=x, shifted=shifted, centred=centred, a=number(factor.a), b=number(factor.b))


def describe(features: pd.DataFrame) -> dict[Any, Any]:
    numeric = pd.api.types.is_numeric_dtype
    return {name: (Number if numeric(cells) else Category)(name, cells) for name, cells in features.items()}


class Table:
    """Rows as the terms read them."""

    def __init__(self, columns: dict[Any, Any], features: pd.DataFrame) -> None:
        self.columns, self.rows = columns, len(features)
        self.cells = {name: column.read(features[name]) for name, column in columns.items()}

    def value(self, term: Term) -> np.ndarray:
        product = np.ones(self.rows)
        for factor in term:
            product = product * self.columns[factor.column].value(factor, self.cells[factor.column])
        return product

    def values(self, terms: list[Term]) -> np.ndarray:
        return np.array([self.value(term) for term in terms]).reshape(len(terms), self.rows)
