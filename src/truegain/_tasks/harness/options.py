"""What a user can set in the harness task."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from truegain._options import OneOrMore, Share
from truegain._tasks.frozen_model.options import FrozenOptions

Scoring = Literal["label", "exact", "set", "number", "choice", "any", "fields", "overlap"]


class HarnessOptions(FrozenOptions):
    data: OneOrMore[str] = Field(min_length=1)
    val: str | None = None
    test: str | None = None
    holdout: Share = 0.2
    target: str | None = None  # chat messages need none
    input: OneOrMore[str] = Field(default_factory=list)
    train_size: PositiveInt | None = None
    seeds: OneOrMore[int] = Field(default_factory=list)
    scoring: Scoring | None = None  # None tells it from the answers
    separator: str | None = Field(None, min_length=1)  # between the members of a set
    tolerance: NonNegativeFloat = 1e-6  # for a number, as a share of it
    scorer: str | None = None  # "file.py:function"
