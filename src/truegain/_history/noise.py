"""How much of the difference between two trials is the luck of the search's items."""

import math

from truegain._core.items import have_same_ids
from truegain._core.stored import Trial
from truegain._history.searches import Search
from truegain._history.store import Store


def standard_error(store: Store, search: Search, first: Trial, second: Trial) -> float | None:
    """Of their paired difference. None where they have no items in common to pair."""
    ours, theirs = store.items(first.outcome), store.items(second.outcome)
    if ours is None or theirs is None or first.score is None or second.score is None:
        return None
    if len(ours) < 2 or not have_same_ids(ours, theirs):
        return None
    return math.sqrt(search.metric.variance(ours, theirs.loc[ours.index], first.score, second.score))
