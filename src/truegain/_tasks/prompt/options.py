"""What a user can set in the prompt task."""

from typing import Any

from pydantic import Field, model_validator

from truegain._tasks.labelled.options import FrozenModel, LabelledOptions


class PromptOptions(FrozenModel, LabelledOptions):
    examples: int = Field(6, ge=1, le=1_000)  # how many `{examples}` stands for

    @model_validator(mode="before")
    @classmethod
    def _has_no_instructions(cls, given: Any) -> Any:
        if "instructions" in given:
            raise ValueError(
                "the model's instructions are the prompt: put them in a file, and give it with --candidate. "
                "Words for the proposer go in --proposer-instructions."
            )
        return given
