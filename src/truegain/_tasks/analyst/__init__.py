"""A frozen model analyses a table by writing code, and the harness around it supplies memory."""

from truegain._tasks.analyst.task import AnalystTask

__all__ = ["AnalystTask"]
