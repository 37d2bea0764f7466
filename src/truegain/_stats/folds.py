"""Two models on one table, from their out-of-fold scores.

The rows of a fold share one fitted model and its luck, so a test on rows alone is too bold. Fold means hold that
luck, but share training rows. Each test covers for the other, and the larger p counts.
"""

from collections.abc import Callable
from dataclasses import replace

from numpy.typing import ArrayLike

from truegain._stats.effect import ALPHA, Effect, Interval, untestable
from truegain._stats.items import in_rmse, paired

FOLDS = 10

PairedTest = Callable[[ArrayLike, ArrayLike, ArrayLike | None, float], Effect]


def paired_folds(
    reference: ArrayLike,
    other: ArrayLike,
    folds: ArrayLike,
    units: ArrayLike | None = None,
    level: float = ALPHA,
    test: PairedTest = paired,
) -> Effect:
    """The mean of `other` minus that of `reference`. `folds` names each row's fold, which holds its whole unit.

    With a margin, `test` is `paired_for_margin`.
    """
    rows, means = (test(reference, other, each, level) for each in (units, folds))
    if means.interval is None:
        return untestable(rows.estimate, rows.n, level)
    return replace(
        rows,
        interval=_hull(rows.interval, means.interval),
        interval90=_hull(rows.interval90, means.interval90),
        p=max(rows.p, means.p),
        method=f"{rows.method}, and t on folds",
    )


def paired_rmse_folds(
    reference_squared: ArrayLike,
    other_squared: ArrayLike,
    folds: ArrayLike,
    units: ArrayLike | None = None,
    level: float = ALPHA,
    test: PairedTest = paired,
) -> Effect:
    """The reference's RMSE minus the other's, from their squared out-of-fold errors."""
    effect = paired_folds(other_squared, reference_squared, folds, units, level, test)
    return in_rmse(effect, reference_squared, other_squared)


def _hull(first: Interval | None, second: Interval | None) -> Interval | None:
    return first and second and (min(first[0], second[0]), max(first[1], second[1]))
