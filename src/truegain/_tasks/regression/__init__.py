"""Predict a number from a table, with a model that prints itself."""

from truegain._tasks.regression.task import RegressionTask

__all__ = ["RegressionTask"]
