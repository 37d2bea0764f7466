"""Estimators that users pickled with the first release look for their class in this module."""

from truegain._tasks import pickled_class as __getattr__

__all__ = ["__getattr__"]
