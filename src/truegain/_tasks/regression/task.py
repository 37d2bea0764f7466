"""A target of text cannot be a number, so it is taken for classes."""

from truegain._tasks.table import candidates
from truegain._tasks.table.generated import generate
from truegain._tasks.table.task import TableTask

TASK = TableTask


def starter() -> dict[str, str]:
    """What `init` writes beside the study file."""
    return {"data.csv": generate(1_000, 0).to_csv(index=False), "candidate.py": candidates.for_numbers()["ridge"]}
