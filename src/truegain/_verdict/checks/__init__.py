"""Whether the experiment was sound. Each check is a pure function of the ledger, so `verify` repeats it."""

from collections.abc import Iterable

from truegain._core.records import Check

_SEVERITY = ("not run", "passed", "doubt", "failed")


def worst_of_each(checks: Iterable[Check]) -> list[Check]:
    """One check for each name, where several searches or a task gave it."""
    found: dict[str, Check] = {}
    for check in checks:
        earlier = found.setdefault(check.name, check)
        if _SEVERITY.index(check.status) > _SEVERITY.index(earlier.status):
            found[check.name] = check
    return list(found.values())


def failures(checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if check.status == "failed"]


def objections(checks: Iterable[Check]) -> list[Check]:
    """Those that failed, and then those in doubt."""
    found = list(checks)
    return failures(found) + [check for check in found if check.status == "doubt"]
