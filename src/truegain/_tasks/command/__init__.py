"""Improve a folder or one file, against the user's own evaluator."""
