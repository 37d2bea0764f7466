"""Numbers and classes are shown by the same code."""

from truegain._tasks.table.views import TableViews

VIEWS = TableViews()
