"""A table whose target is a number. The work is in `table`."""
