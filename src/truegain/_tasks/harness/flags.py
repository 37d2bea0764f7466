"""The harness task on the command line."""

from truegain._core.flags import TARGET, TIMEOUT, CommandLine, Flag
from truegain._tasks.frozen_model.flags import LEARNING

COMMAND_LINE = CommandLine(
    flags=(
        TARGET,
        TIMEOUT,
        Flag("input", "COL", "The column that the model is asked about."),
        Flag("val", "FILE", "The items that candidates are selected on."),
        Flag("train_size", "N", "Learn from only N items.", int),
        Flag("scoring", "HOW", "label, exact, set or number."),
        LEARNING,
    ),
    has_frozen_model=True,
    # With no file to score, it takes the items that a search would select on, and leaves the holdout sealed.
    when_scoring=lambda options: {"holdout": 0} if "val" in options else {},
)
