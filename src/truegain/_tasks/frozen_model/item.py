"""One question for a frozen model, and its answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    id: str
    input: str
    answer: str
    unit: str  # items that share it count as one observation
    solution: str | None = None  # how the answer is reached, where the task knows
    slices: tuple[tuple[str, str], ...] = ()  # the columns that the user named with --by, and its value in each
