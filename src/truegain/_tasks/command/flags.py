"""The command task on the command line. Its other options are given with `--set`."""

from truegain._core.flags import METRIC, TIMEOUT, CommandLine

COMMAND_LINE = CommandLine(flags=(TIMEOUT, METRIC))
