"""What a user can set in a regression task."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from truegain._llm import ModelSpec
from truegain._options import OneOrMore, Options, Share


class RegressionOptions(Options):
    data: OneOrMore[str] = Field(default_factory=list)
    generate: int | None = Field(None, ge=50, le=1_000_000)  # rows of a fresh table for each replicate
    target: str | None = None
    drop: OneOrMore[str] = Field(default_factory=list)
    holdout: Share = 0.2
    test: str | None = None
    group: str | None = None
    time: str | None = None
    metric: Literal["rmse", "mae"] = "rmse"
    timeout: float = Field(120, gt=0, le=1e6)  # seconds for one fold
    memory_mb: int = Field(2048, ge=64, le=10**7)
    max_terms: PositiveInt | None = None
    min_fidelity: float | None = Field(None, le=1)
    front: bool = False
    reader: ModelSpec | None = None
    judge: ModelSpec | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.data) == bool(self.generate):
            raise ValueError("give either `data`, your table, or `generate`, a number of rows.")
        if self.data and not self.target:
            raise ValueError("name the column to predict with --target, or `target` in a study file.")
        if self.generate and (self.test or self.group or self.time or self.drop):
            raise ValueError("a generated table takes no `test`, `group`, `time` or `drop`.")
        if self.group and self.time:
            raise ValueError("choose `group` to predict new groups, or `time` to predict later rows.")
        return self
