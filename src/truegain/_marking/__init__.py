"""Answers against truths, for the tasks that have answers. Each version of the rules has a module."""

from truegain._marking.options import MarkingOptions
from truegain._marking.scorer import load_scorer

__all__ = ["MarkingOptions", "load_scorer"]
