"""Paired tests on per-item scores. Items that share a unit count as one observation."""

import math
from collections.abc import Iterable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from truegain._stats.effect import (
    ALPHA,
    ROUNDING,
    Effect,
    Interval,
    deviation,
    numbers,
    t_effect,
    untestable,
    upper_ends,
)

BOOTSTRAP_DRAWS = 10_000
_CELLS_AT_ONCE = 1_000_000


def paired(reference: ArrayLike, other: ArrayLike, units: ArrayLike | None = None, level: float = ALPHA) -> Effect:
    """The mean of `other` minus the mean of `reference`. Without `units`, each item is its own."""
    totals, sizes = _unit_totals(reference, other, units)
    if len(totals) and (sizes == 1).all() and (counts := discordant(reference, other)):
        return _mcnemar_effect(*counts, len(totals), level)
    return _t_on_totals(totals, sizes, level)


def paired_rmse(
    reference_squared: ArrayLike, other_squared: ArrayLike, units: ArrayLike | None = None, level: float = ALPHA
) -> Effect:
    """The reference's RMSE minus the other's, from their squared errors."""
    effect = _t_on_totals(*_unit_totals(other_squared, reference_squared, units), level)
    # a - b = (a² - b²) / (a + b)
    both = sum(math.sqrt(np.sum(e / len(e))) for e in (numbers(reference_squared), numbers(other_squared)))
    return effect.scaled(1 / both) if both else effect


def discordant(reference: ArrayLike, other: ArrayLike) -> tuple[int, int] | None:
    """How many items only the reference got right, and only the other. None unless every score is 0 or 1."""
    first, second = numbers(reference), numbers(other)
    if not np.isin([first, second], (0, 1)).all():
        return None
    return int((first > second).sum()), int((second > first).sum())


def mcnemar(b: int, c: int) -> float:
    """The exact two-sided p of `b` discordant pairs one way against `c` the other."""
    return 1.0 if abs(b - c) <= 1 else float(2 * scipy.stats.binom.cdf(min(b, c), b + c, 0.5))


def mantel_haenszel(counts: Iterable[tuple[int, int]]) -> float:
    """The p of discordant counts pooled over seeds. It takes seeds as independent, so it never decides."""
    b, c = np.array([(0, 0), *counts], dtype=float).sum(axis=0)
    return float(scipy.stats.chi2.sf((b - c) ** 2 / (b + c), 1)) if b + c else 1.0


def bootstrap(reference: ArrayLike, other: ArrayLike, units: ArrayLike | None = None) -> Interval | None:
    """The 95% percentile interval of `other` minus `reference`, from resampling whole units with seed 0."""
    totals, sizes = _unit_totals(reference, other, units)
    if len(totals) < 2:
        return None
    rng = np.random.default_rng(0)
    # Sorted, so that the order of the items changes nothing.
    kinds, counts = np.unique(np.column_stack([totals, sizes]), axis=0, return_counts=True)
    batch = max(1, _CELLS_AT_ONCE // len(totals))
    sums = np.concatenate(
        [
            _resample(counts, min(batch, BOOTSTRAP_DRAWS - done), rng) @ kinds
            for done in range(0, BOOTSTRAP_DRAWS, batch)
        ]
    )
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975]).tolist()
    return low, high


def _resample(counts: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """How often each kind of unit comes up in each draw."""
    n = counts.sum()
    if 10 * len(counts) < n:  # with few kinds, as for right and wrong, there is no need to pick each unit
        return rng.multinomial(n, counts / n, size=draws)
    kind = np.repeat(np.arange(len(counts)), counts)
    return np.array([np.bincount(row, minlength=len(counts)) for row in kind[rng.integers(n, size=(draws, n))]])


def _unit_totals(reference: ArrayLike, other: ArrayLike, units: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's total of `other` minus `reference`, and its number of items."""
    first, second = numbers(reference), numbers(other)
    differences = np.where(np.isclose(first, second, rtol=ROUNDING, atol=0), 0.0, second - first)
    if units is None:
        return differences, np.ones(len(differences))
    _, unit = np.unique(np.asarray(units), return_inverse=True)
    return np.bincount(unit, weights=differences), np.bincount(unit)


def _t_on_totals(totals: np.ndarray, sizes: np.ndarray, level: float) -> Effect:
    n = len(totals)
    shares = totals / max(sizes.sum(), 1)  # these add up to the mean difference over items
    if n < 2:
        return untestable(shares.sum(), n, level)
    method = "paired t" if (sizes == 1).all() else "paired t on unit totals"
    return t_effect(shares.sum(), deviation(shares) * math.sqrt(n), n - 1, n, method, level)


def _mcnemar_effect(b: int, c: int, n: int, level: float) -> Effect:
    # Bonett and Price's interval is Wald's, after adding one pair to each discordant count.
    centre = (c - b) / (n + 2)
    error = math.sqrt(((b + c + 2) / (n + 2) - centre**2) / (n + 2))
    wide, narrow = (
        (max(centre - half, -1.0), min(centre + half, 1.0))
        for half in (scipy.stats.norm.ppf(upper_ends(level)) * error).tolist()
    )
    return Effect((c - b) / n, wide, narrow, mcnemar(b, c), n, "exact McNemar", level)
