"""Verdicts on per-item results from any tool."""

from truegain._compare.asked import Asked
from truegain._compare.comparison import compare, compared

__all__ = ["Asked", "compare", "compared"]
