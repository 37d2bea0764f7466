"""Paired tests on per-item result files from any tool."""

from truegain._compare.comparison import compare

__all__ = ["compare"]
