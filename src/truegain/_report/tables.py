"""A run's tables, which the page, the export and the Python API share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from truegain._study import process
from truegain._study.gain import holdout_items
from truegain._study.history import History
from truegain._study.result import leaderboard


def trials_frame(history: History) -> pd.DataFrame:
    return pd.DataFrame(
        [{k: v for k, v in row.items() if k != "metrics"} | row["metrics"] for row in leaderboard(history)]
    )


def holdout_frame(history: History) -> pd.DataFrame:
    frames = [
        items.rename_axis("id")
        .reset_index()
        .assign(task=search.task, arm=search.arm, replicate=search.replicate, role=role)
        for search in history.searches
        for role in (("baseline", "winner") if history.plan.budget else ("winner",))
        if history.verdict and (items := holdout_items(history, search, role)) is not None
    ]
    first = ["task", "arm", "replicate", "role", "id", "unit", "score"]
    frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=first)
    return frame[first + [name for name in frame if name not in first]]


def all_tables(history: History, found: Mapping[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "leaderboard", trials_frame(history)
    yield "holdout", holdout_frame(history)
    yield "steps", pd.DataFrame(process.steps(history))
    for name in ("hypotheses", "exploratory", "arms", "process", "prompt_effects", "references", "front"):
        yield name, _flat(found.get(name, ()))


def _flat(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    frame = pd.json_normalize([{k: v for k, v in row.items() if k != "tasks"} for row in rows])
    return frame.map(lambda cell: "; ".join(map(str, cell)) if isinstance(cell, list) else cell)
