"""The command task on the command line. Its other options are given with `--set`."""

from truegain._core.flags import TIMEOUT, CommandLine, Flag
from truegain._tasks.labelled.flags import FLAGS, when_scoring

FOLDER_FLAGS = (
    Flag("edit", "PATTERN", "The files that may change, such as 'app/**'. Repeatable.", list[str]),
    Flag("command", "COMMAND", "What scores the folder. {split} is search or holdout."),
    Flag("app", "COMMAND", "Or a program that answers the items of DATA, for truegain to mark."),
    Flag("require", "COMMAND", "What must pass before a candidate is scored. Repeatable.", list[str]),
    Flag("hide", "PATTERN", "Files to keep from the proposer and from an app. Repeatable.", list[str]),
    Flag("hide_holdout", "PATTERN", "Files that only the holdout's runs may read. Repeatable.", list[str]),
    Flag("grant", "WHAT", "network, gpu, a path to read, or write:PATH. Repeatable.", list[str]),
)
COMMAND_LINE = CommandLine(flags=(*FOLDER_FLAGS, TIMEOUT, *FLAGS), model_is_for="app", when_scoring=when_scoring)
