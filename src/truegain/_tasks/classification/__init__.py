"""A table whose target is a class. The work is in `table`."""
