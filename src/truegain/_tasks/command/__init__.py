"""Improve any file, against the user's own evaluator."""

from truegain._tasks.command.task import CommandTask

__all__ = ["CommandTask"]
