"""A plain table of results: `id`, `score` or `correct`, and optionally `seed` and `unit`."""

from pathlib import Path

import pandas as pd

from truegain._compare.results import Row, key_text
from truegain._errors import BadInput
from truegain._tables import Units, column, read_table
from truegain._tables.names import matches

SCORE = "score"


def plain_rows(path: Path, written: pd.DataFrame, metric: str | None, units: Units) -> list[Row]:
    """`written` is the file with every cell as text, so that the ids 007 and 7 stay apart."""
    ids = map(key_text, written[column(written, "id", "the item")])
    usual = SCORE if matches(SCORE, written) or not matches("correct", written) else "correct"
    name = column(written, metric or usual, "the metric" if metric else "or 'correct'; --metric names another")
    # The scores alone are read again with types, since they may have decimal commas.
    scores = read_table(path, [other for other in written if other != name], units)[name]
    seeds = _optional(written, "seed")
    if any(seeds) and not all(seeds):
        raise BadInput(f"result number {seeds.index('') + 1} has no seed, and others have one.")
    return [
        Row(item, seed, {metric or SCORE: None if pd.isna(score) else score}, unit)
        for item, seed, score, unit in zip(ids, seeds, scores, _optional(written, "unit"), strict=True)
    ]


def _optional(written: pd.DataFrame, name: str) -> list[str]:
    if not matches(name, written):
        return [""] * len(written)
    return [key_text(cell) for cell in written[column(written, name, name)]]
