"""What the evidence on a harness says, as data. Each record prints as its line of the text."""

from pydantic import BaseModel


class Confusion(BaseModel):
    label: str
    answer: str
    count: int

    def __str__(self) -> str:
        return f"{self.label!r} was answered {self.answer!r} {self.count} times"


class Confusions(BaseModel):
    commonest: tuple[Confusion, ...] = ()


class DeadMechanisms(BaseModel):
    warnings: tuple[str, ...] = ()


class Tokens(BaseModel):
    """For one item, on average."""

    input: int
    output: int

    def __str__(self) -> str:
        return f"Each item took {self.input} input and {self.output} output tokens."
