"""What a user can set in any task with a frozen model."""

from typing import Literal

from pydantic import Field

from truegain._tasks.labelled.options import FrozenModel


class FrozenOptions(FrozenModel):
    instructions: str | None = None
    learning: Literal["offline", "online"] = "offline"
    max_calls: int = Field(8, ge=1, le=1_000)  # for one item
    timeout: float = Field(60, gt=0, le=1e6)  # seconds for one item or one batch, without waiting for the model
    memory_mb: int = Field(2048, ge=64, le=10**7)
