"""The harness task on the command line."""

from truegain._core.flags import TIMEOUT, CommandLine
from truegain._tasks.frozen_model.flags import LEARNING
from truegain._tasks.labelled.flags import FLAGS, when_scoring

COMMAND_LINE = CommandLine(flags=(*FLAGS, TIMEOUT, LEARNING), has_frozen_model=True, when_scoring=when_scoring)
