"""Runs a candidate in a process of its own, and a command so that nothing of it is left behind."""

from .command import NOT_FOUND, TRY_LATER, run_command
from .faults import CandidateFault, outcome_of
from .guests import Guest, spawn, warm
from .limits import MAX_SOURCE_CHARACTERS, Limits
from .stopping import stop_all
from .system import confined, confinement
from .workers import map_guests, set_workers

__all__ = [
    "MAX_SOURCE_CHARACTERS",
    "NOT_FOUND",
    "TRY_LATER",
    "CandidateFault",
    "Guest",
    "Limits",
    "confined",
    "confinement",
    "map_guests",
    "outcome_of",
    "run_command",
    "set_workers",
    "spawn",
    "stop_all",
    "warm",
]
