"""A run's verdict as people would have given it, from their scores for items that truegain drew."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from truegain._core.hashing import digest
from truegain._core.items import Items, predictions
from truegain._core.results import Verdict
from truegain._errors import BadInput
from truegain._history import History
from truegain._metrics import Mean
from truegain._results.verdict import verdict_of
from truegain._verdict.decision import matchup_of, recorded
from truegain._verdict.labels import Labels


def judged_tables(history: History) -> tuple[Items, Items]:
    if not (history.plan.single or history.plan.ab):
        raise BadInput("This run is a study. People's labels correct a search or an `ab`.")
    tables = matchup_of(history).pairs
    if not tables or any(predictions(items) is None for items in tables):
        raise BadInput("This run's items hold no answers for people to read. A command gives them as `prediction`.")
    if type(history.searches[0].metric) is not Mean:
        raise BadInput("People's labels correct a score that is a mean over items, and this run's is not.")
    return tables


def draw(history: History) -> pd.DataFrame:
    """All the items in a random order, each with a name that says nothing, and whether its answers are swapped.

    It follows from the plan, so that nobody can draw again until the items suit them.
    """
    ids = judged_tables(history)[0].index
    hashes = pd.Series([digest(f"{history.frozen.event.hash} {each}") for each in ids], ids).sort_values()
    return pd.DataFrame({"name": "item-" + hashes.str[-12:], "is_swapped": hashes.str[32] >= "8"})


def corrected(history: History, scores: Mapping[str, tuple[float, float]]) -> Verdict:
    judged = replace(verdict_of(history, recorded(history)), changes=None)
    order = [each for each in draw(history).index if each in scores]
    people = pd.DataFrame([scores[each] for each in order], order, ["old", "new"])
    labels = Labels(*judged_tables(history), people, judged.minimise, history.plan.margin, judged.level)
    # Stopping part of the way down the sheet leaves a random draw. Skipping the hard items does not.
    is_drawn = order == list(draw(history).index[: len(order)])
    return labels.correct(judged, is_drawn=is_drawn).verdict
