"""What per-item results say beyond the verdict: the noise floor, and what the prompts held."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from truegain._stats import logistic
from truegain._study.gain import holdout_items
from truegain._study.history import History, Search

HELD = "held_"


def noise_floor(history: History, searches: list[Search]) -> dict[str, Any] | None:
    """How many outcomes and answers flipped when the same prompts were asked again, past the cache."""
    items = outcomes = answers = 0
    for search in searches:
        first = history.items((search.winner or search.best).outcome)
        again = history.items(search.closing.get("again"))
        if first is not None and again is not None:
            flipped = first.ne(again.reindex(first.index))
            items, outcomes = items + len(first), outcomes + int(flipped["score"].sum())
            answers += int(flipped.get("answer", flipped["score"]).sum())
    return {"items": items, "flipped_outcomes": outcomes, "flipped_answers": answers} if items else None


def attribution(history: History, searches: list[Search]) -> dict[str, Any] | None:
    """Wrong answers, split by whether the prompt held the true label, and whether they named a cued one."""
    items = _pooled(history, searches)
    if "named_cued" not in items:
        return None
    wrong = items[items["score"] < 1]
    cued, held = wrong["named_cued"].astype(bool), wrong.filter(regex=f"^{HELD}").any(axis=1)
    return {
        "wrong": len(wrong),
        "named_cued": int(cued.sum()),
        "named_cued_share": float(cued.mean()) if len(wrong) else None,
        "other_with_true_label_shown": int((~cued & held).sum()),
        "other_without": int((~cued & ~held).sum()),
    }


def prompt_effects(history: History, task: str) -> list[dict[str, Any]]:
    """The logistic regression of correctness on what the prompt held. It is exploratory, and not causal."""
    items = _pooled(history, [search for search in history.searches if search.task == task])
    held = items.filter(regex=f"^{HELD}")
    if held.empty or not items["score"].isin([0, 1]).all():
        return []
    features = held.astype(float).rename(columns=lambda name: name[len(HELD) :])
    return [asdict(each) for each in logistic(features, items["score"], items["unit"])]


def _pooled(history: History, searches: list[Search]) -> pd.DataFrame:
    frames = []
    for search in searches:
        items = holdout_items(history, search)
        if items is None:
            continue
        if "named_cued" not in items:
            break
        frames.append(items.filter(regex=f"^({HELD}|named_cued$|score$|unit$)"))
    return pd.concat(frames) if frames else pd.DataFrame()
