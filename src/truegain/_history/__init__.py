"""What a ledger says has happened, as objects. Every view of a run starts here."""

from truegain._core.stored import Trial
from truegain._history.history import History, read
from truegain._history.searches import Search

__all__ = ["History", "Search", "Trial", "read"]
