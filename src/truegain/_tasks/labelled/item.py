"""One question, and its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Item:
    id: str
    input: str
    answer: str  # empty where a judge or a scorer needs none
    unit: str  # items that share it count as one observation
    solution: str | None = None  # how the answer is reached, where the task knows
    slices: tuple[tuple[str, str], ...] = ()  # the columns that the user named with --by, and its value in each
    cells: Mapping[str, str] = field(default_factory=dict, compare=False)  # the input, column by column
    row: Mapping[str, str] = field(default_factory=dict, compare=False)  # every column, the truth's too
    turns: tuple[tuple[str, str], ...] = ()  # where the input is a conversation: each message's role and text
    rollout: int = 0  # which of several samples of its answer this is
