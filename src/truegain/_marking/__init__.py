"""Answers against truths, for the tasks that have answers."""

from truegain._marking.options import MarkingOptions
from truegain._marking.scorer import load_scorer
from truegain._marking.scorings import FreeText
from truegain._marking.versions import Marker, marker_for

__all__ = ["FreeText", "Marker", "MarkingOptions", "load_scorer", "marker_for"]
