"""Numbers and classes have the same flags."""

from truegain._tasks.table.flags import COMMAND_LINE

__all__ = ["COMMAND_LINE"]
