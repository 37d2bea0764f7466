"""What a user can set in a task with a frozen model."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from truegain._llm import ModelSpec
from truegain._options import OneOrMore, Share


class FrozenOptions(ModelSpec):
    temperature: NonNegativeFloat | None = 0.0
    instructions: str | None = None
    learning: Literal["offline", "online"] = "offline"
    max_calls: int = Field(8, ge=1, le=1_000)  # for one item
    timeout: float = Field(60, gt=0, le=1e6)  # seconds for one item or one batch, without waiting for the model
    memory_mb: int = Field(2048, ge=64, le=10**7)

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.model_dump(include=set(ModelSpec.model_fields)))


class HarnessOptions(FrozenOptions):
    data: OneOrMore[str] = Field(min_length=1)
    val: str | None = None
    test: str | None = None
    holdout: Share = 0.2
    target: str
    input: OneOrMore[str] = Field(default_factory=list)
    train_size: PositiveInt | None = None
    seeds: OneOrMore[int] = Field(default_factory=list)
    scoring: Literal["label", "exact", "set", "number"] | None = None  # None tells it from the answers
    separator: str | None = Field(None, min_length=1)  # between the members of a set
    tolerance: NonNegativeFloat = 1e-6  # for a number, as a share of it
    scorer: str | None = None  # "file.py:function"
