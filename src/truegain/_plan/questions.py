"""What is asked of a change besides whether it is better: a margin, guards on other measures, and slices."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from pydantic import Field, PositiveFloat, field_validator

from truegain._errors import BadInput
from truegain._options import OneOrMore, Options, suggest
from truegain._stats import Limit

Gate = Literal["better", "no-worse"]
_GUARD = re.compile(r"(?P<name>.+?)\s*:\s*(?P<limit>[+-]\s*(\d+\.?\d*|\.\d+)(e-?\d{1,2})?)\s*(?P<percent>%?)")


class Guard(NamedTuple):
    name: str  # of the measure
    limit: Limit
    text: str  # the limit, as it was written


class Questions(Options):
    margin: PositiveFloat | None = None  # the loss that is acceptable, on the score's scale
    guard: OneOrMore[str] = Field(default_factory=list)
    by: OneOrMore[str] = Field(default_factory=list)

    @field_validator("guard")
    @classmethod
    def _are_guards(cls, texts: list[str]) -> list[str]:
        for text in texts:
            if not _GUARD.fullmatch(text.strip()):
                raise ValueError(
                    f"{text!r} is no guard. Write NAME:+10% for a measure that may rise by a tenth at most, "
                    "or NAME:-0.02 for one that may fall by 0.02 at most."
                )
        return texts

    @property
    def guards(self) -> list[Guard]:
        found = []
        for parts in filter(None, (_GUARD.fullmatch(text.strip()) for text in self.guard)):
            written = parts["limit"].replace(" ", "")
            amount = float(written) / 100 if parts["percent"] else float(written)
            found.append(Guard(parts["name"], Limit(amount, bool(parts["percent"])), written + parts["percent"]))
        return found

    def check_names(self, measures: Collection[str], columns: Collection[str]) -> None:
        for guard in self.guards:
            if guard.name not in measures:
                raise BadInput(f"There is no measure {guard.name!r} to guard. {suggest(guard.name, measures)}")
        for name in self.by:
            if name not in columns:
                raise BadInput(f"There is no column {name!r} to slice by. {suggest(name, columns)}")

    def check_gate(self, gate: str | None) -> None:
        if gate not in (None, "better", "no-worse"):
            raise BadInput(f"There is no gate {gate!r}. Choose from: better, no-worse.")
        if gate == "no-worse" and self.margin is None:
            raise BadInput("--gate no-worse needs --margin: the loss that you accept, such as 0.02 for two points.")
