"""What a user can set in any task with labelled items."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from truegain._llm import ModelSpec
from truegain._options import OneOrMore, Options, Share

Scoring = Literal["label", "exact", "set", "number", "choice", "any", "fields", "overlap", "judge"]


class FrozenModel(ModelSpec):
    """The model under test. A task's options inherit these."""

    temperature: NonNegativeFloat | None = 0.0

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.model_dump(include=set(ModelSpec.model_fields)))


class LabelledOptions(Options):
    data: OneOrMore[str] = Field(min_length=1)
    val: str | None = None
    test: str | None = None
    holdout: Share = 0.2
    target: str | None = None  # chat messages need none, and nor do a judge and a scorer
    input: OneOrMore[str] = Field(default_factory=list)
    group: str | None = None  # items that share its value stay on one side, and count once
    train_size: PositiveInt | None = None
    seeds: OneOrMore[int] = Field(default_factory=list)
    rollouts: int = Field(1, ge=1, le=100)  # answers that are sampled for each item
    scoring: Scoring | None = None  # None tells it from the answers
    separator: str | None = Field(None, min_length=1)  # between the members of a set
    tolerance: NonNegativeFloat = 1e-6  # for a number, as a share of it
    metric: Literal["accuracy", "macro_f1"] | None = None  # None is the mean of the items' scores
    scorer: str | None = None  # "file.py:function"
    judge: ModelSpec | str | None = None  # a name alone is a model on the task's own server
    second_judge: ModelSpec | str | None = None  # it marks the holdout alone
    rubric: str | None = None
    allow_unreadable: bool = False  # search even if hardly any of the baseline's replies can be read

    @property
    def is_judged(self) -> bool:
        """Beside a scorer, the judge is only the model that the scorer calls."""
        return bool(self.judge and not self.scorer)

    @property
    def needs_truths(self) -> bool:
        return not (self.scorer or (self.judge and self.rubric))

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.scoring == "judge" and not self.judge:
            raise ValueError("--scoring judge needs --judge MODEL.")
        if self.is_judged and self.scoring not in (None, "judge"):
            raise ValueError(f"--judge marks the answers, so --scoring {self.scoring} would do nothing. Give one.")
        if (self.rubric or self.second_judge) and not self.judge:
            raise ValueError("--rubric and --second-judge need --judge MODEL.")
        if self.rubric and self.scorer:
            raise ValueError("the scorer marks the answers, so --rubric would do nothing. Give one.")
        if self.metric == "macro_f1" and (self.judge or self.scorer):
            raise ValueError("macro_f1 is made of labels, so it takes no judge and no scorer.")
        return self
