"""The rules, by version. A run is resumed, verified and reported by the one that its plan names.

A released version is never edited. A task keeps its own rules, for splitting, marking and barring, the same way:
it reads the version from its context, and has the released ones in its `v1.py`.
"""

from truegain._errors import BadInput
from truegain._history import History
from truegain._verdict.rules.protocol import Rules
from truegain._verdict.rules.v1 import Version1
from truegain._verdict.rules.v2 import Version2

__all__ = ["NEWEST", "VERSIONS", "Rules", "level_of", "rules_of"]

VERSIONS: dict[int, Rules] = {1: Version1(), 2: Version2()}
NEWEST = max(VERSIONS)


def rules_of(history: History) -> Rules:
    version = history.frozen.event.rules_version
    if version not in VERSIONS:
        raise BadInput(f"{history.ledger.folder} follows the rules of a newer truegain. Upgrade truegain to open it.")
    return VERSIONS[version]


def level_of(history: History) -> float:
    """At which this run's look at its holdout is tested."""
    return rules_of(history).level(history.look.number if history.look else 1)
