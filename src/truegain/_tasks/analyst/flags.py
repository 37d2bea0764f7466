"""The analyst task on the command line."""

from truegain._core.flags import TIMEOUT, CommandLine
from truegain._tasks.frozen_model.flags import LEARNING

COMMAND_LINE = CommandLine(flags=(TIMEOUT, LEARNING), has_frozen_model=True)
