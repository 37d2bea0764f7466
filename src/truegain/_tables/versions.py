"""What each version of the rules adds to the reading of a file.

A stored run reads its files again to resume and to predict, and must find the rows and types that it found at first.
So whatever would change or refuse a file that an earlier version read is a step of a later version.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from truegain._tables import blanks, headers, spellings, summaries, workbook
from truegain._tables.sheet import Row, Sheet, refuse_huge_cells

T = TypeVar("T")


@dataclass(frozen=True)
class Steps:
    """In the order in which a file meets them. A step gives its input back, mended, or refuses it."""

    workbook: Sequence[Callable[[bytes], bytes]] = ()
    delimited: Sequence[Callable[[str], str]] = ()
    rows: Sequence[Callable[[Iterator[Row]], Iterator[Row]]] = ()
    sheet: Sequence[Callable[[Sheet], Sheet]] = ()
    # These two apply only where cells get types.
    typed_sheet: Sequence[Callable[[Sheet], Sheet]] = ()
    typed_column: Sequence[Callable[[pd.Series, Sheet], pd.Series]] = ()


STEPS = {
    1: Steps(),
    2: Steps(
        workbook=[workbook.refuse_stray_cells],
        delimited=[blanks.to_tabs],
        rows=[headers.supply_header],
        sheet=[refuse_huge_cells],
        typed_sheet=[spellings.tidy_cells, summaries.refuse_summary_rows],
        typed_column=[
            spellings.quarters_to_dates,
            spellings.day_numbers_to_dates,
            spellings.refuse_quantities,
            spellings.refuse_doubtful_marks,
        ],
    ),
}
NEWEST_RULES = max(STEPS)


def through(steps: Sequence[Callable[[T], T]], value: T) -> T:
    for step in steps:
        value = step(value)
    return value
