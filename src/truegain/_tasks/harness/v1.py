"""Version 1 of the rules, frozen."""

import re

from truegain._core.records import SeenTrial
from truegain._tasks.harness.cues import Cues


def read_cues(trial: SeenTrial) -> Cues:
    """Its outcomes hold no data, so the built-in proposer reads their text."""
    return Cues(
        confusion=_line(trial, "confusions.txt", "- "),
        dead_mechanism=_line(trial, "mechanisms.txt", "Dead mechanism"),
        tokens=_line(trial, "tokens.txt", "Each item took"),
    )


def _line(trial: SeenTrial, name: str, start: str) -> str | None:
    found = re.search(rf"^{start}.*", trial.files.get(name, ""), re.MULTILINE)
    return found[0].removeprefix("- ")[:300] if found else None
