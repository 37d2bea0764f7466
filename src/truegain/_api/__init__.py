"""Whole jobs, for Python and for the command line."""
