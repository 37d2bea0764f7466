"""Scores that need all the items at once, such as a median or macro-F1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy

from truegain._core.items import Items
from truegain._metrics.base import ItemMetric
from truegain._stats import ALPHA, Effect, swap_test


@dataclass(frozen=True)
class WholeSet(ItemMetric):
    function: Callable[[Items], float] = field(kw_only=True, compare=False)

    def score(self, items: Items) -> float:
        return float(self.function(items))

    def test(self, reference: Items, other: Items, level: float, *, for_margin: bool = False) -> Effect:
        stacked = pd.concat([reference, other])

        def goodness(rows: np.ndarray) -> float:
            return self.gain(0, self.score(stacked.take(rows)))

        return swap_test(goodness, reference["unit"], level)

    def variance(self, reference: Items, other: Items, before: float, after: float) -> float:
        low, high = self.test(reference, other, ALPHA).interval90 or (0.0, 0.0)
        return float(((high - low) / 2 / scipy.stats.norm.isf(ALPHA)) ** 2)

    def pooled(self, tables: Sequence[Items]) -> Items:
        numbered = [table.sort_index().rename(lambda name, n=n: f"{n}/{name}") for n, table in enumerate(tables)]
        return pd.concat(numbered)
