"""The errors that end a command. A candidate's fault is not among them: that is data."""


class TruegainError(Exception):
    """The base of every error that truegain raises on purpose."""

    exit_code = 1


class BadInput(TruegainError):
    """The user's file, option or setting is wrong. The message names the cause."""

    exit_code = 2


class Outage(TruegainError):
    """Something outside stayed down. It spends no trial, and the run can resume."""


class CapReached(TruegainError):
    """The run has used the money, tokens or time that it was allowed."""
