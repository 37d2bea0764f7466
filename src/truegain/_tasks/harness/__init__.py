"""Keep the model frozen, and improve the code around it."""

from truegain._tasks.harness.task import HarnessTask

__all__ = ["HarnessTask"]
