"""Simulated scores for items. `scores[part]` has a row for each item and a column for each candidate."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from experiments.kinds import Plain, bare_test

ACCURACY = 0.6  # the old candidate's
FLATTERY = 0.1  # what the new one gains by suiting the search's items


def marks(rng, count, **accuracies):
    """Right or wrong. An item that is hard for one candidate is mostly hard for the others, so 20% are discordant."""
    hardness = rng.normal(size=count)
    columns = {
        name: 0.9 * hardness + 0.436 * rng.normal(size=count) < ndtri(np.clip(accuracy, 0, 1))
        for name, accuracy in ({"old": ACCURACY} | accuracies).items()
    }
    return pd.DataFrame(columns, dtype=float)


def no_gain(rng, count=200):
    """The new candidate suits the search's items, and is no better on any others."""
    return {"search": marks(rng, count, new=ACCURACY + FLATTERY), "holdout": marks(rng, count, new=ACCURACY)}


def gain(rng, points, count=200):
    return in_both_parts(lambda part: marks(rng, count, new=ACCURACY + points))


def in_both_parts(draw):
    return {part: draw(part) for part in ("search", "holdout")}


def plain_loop(scores, units=None):
    """Take the best of the search, and set it against the old candidate on the held-out items."""
    best = scores["search"].mean().idxmax()
    if best == "old":
        return Plain()
    both = scores["holdout"][["old", best]].dropna()
    return bare_test(both["old"], both[best], units)
