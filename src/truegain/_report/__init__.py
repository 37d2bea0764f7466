"""Views of a run: one HTML page, and plain files. Matplotlib is imported only when a figure is drawn."""

from truegain._report.page import write_comparison, write_report

__all__ = ["write_comparison", "write_report"]
