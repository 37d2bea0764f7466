"""What a user can set for a folder."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from truegain._options import OneOrMore, Options

WALL_TIME = "wall_time"


def _inside(pattern: str) -> str:
    bare = pattern.removeprefix("!")
    if not bare.strip() or bare.startswith("~") or ".." in bare.split("/"):
        raise ValueError(f"{pattern!r} leads outside the working folder. Run truegain in a folder that holds it.")
    return pattern


Patterns = OneOrMore[Annotated[str, AfterValidator(_inside)]]
Command = str | list[str]


class FolderOptions(Options):
    edit: Patterns = Field(min_length=1)
    hide: Patterns = Field(default_factory=list)
    hide_holdout: Patterns = Field(default_factory=list)
    require: OneOrMore[Command] = Field(default_factory=list)
    grant: OneOrMore[str] = Field(default_factory=list)
    env: OneOrMore[str] = Field(default_factory=list)  # variables with keys that the commands may have
    instructions: str = ""
    timeout: float = Field(600, gt=0, le=1e6)


class ScoredFolderOptions(FolderOptions):
    command: Command
    build: Command | None = None  # runs first, in the same copy, and is not timed
    metric: str = "score"
    minimise: bool | None = None  # None tells it from the metric's name
    junit: Annotated[str, AfterValidator(_inside), Field(pattern="^[^/]")] | None = (
        None  # the reports that the command writes, where it cannot be told a path
    )
    items: PositiveInt | None = None  # in the holdout
    repeats: int = Field(10, ge=2, le=1_000)
