"""What a user can set in the harness task."""

from truegain._tasks.frozen_model.options import FrozenOptions
from truegain._tasks.labelled.options import LabelledOptions


class HarnessOptions(FrozenOptions, LabelledOptions):
    pass
