"""Improve any file, against the user's own evaluator."""
