"""The prompt task on the command line."""

from truegain._core.flags import CommandLine
from truegain._tasks.labelled.flags import FLAGS, when_scoring

COMMAND_LINE = CommandLine(flags=FLAGS, has_frozen_model=True, when_scoring=when_scoring)
