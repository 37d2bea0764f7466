"""Estimators that users pickled with the first release look for their class under this name."""

from truegain._tasks.table.training_range import TrainingRange

Seen = TrainingRange
