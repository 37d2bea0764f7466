"""The harness task on the command line."""

from truegain._core.flags import TARGET, TIMEOUT, CommandLine, Flag
from truegain._tasks.frozen_model.flags import LEARNING


def _as_in_a_plan(columns: list[str]) -> str | list[str]:
    """Stored plans hold a lone column as text, and resume only if it is spelled the same."""
    return columns[0] if len(columns) == 1 else columns


COMMAND_LINE = CommandLine(
    flags=(
        TARGET,
        TIMEOUT,
        Flag("input", "COL", "A column that the model is asked about. Repeatable.", list[str], _as_in_a_plan),
        Flag("val", "FILE", "The items that candidates are selected on."),
        Flag("train_size", "N", "Learn from only N items.", int),
        Flag("scoring", "HOW", "label, exact, set, number, choice, any, fields or overlap."),
        LEARNING,
    ),
    has_frozen_model=True,
    # With no file to score, it takes the items that a search would select on, and leaves the holdout sealed.
    when_scoring=lambda options: {"holdout": 0} if "val" in options else {},
)
