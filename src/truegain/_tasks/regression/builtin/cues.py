"""What the built-in proposer reads out of its evidence. An arm that may not see a kind finds nothing."""

import re
from typing import NamedTuple

from truegain._records import Brief, SeenTrial

CHANCE_Z = 4.0
_FINDING = re.compile(r"^- (\w+): (.+) explains ([\d.]+)% \(z ([\d.]+)\)", re.MULTILINE)


class Finding(NamedTuple):
    z: float
    shape: str
    term: str
    share: float
    line: str  # as the evidence has it


def findings(trial: SeenTrial) -> list[Finding]:
    """The terms that the residuals point at, the strongest first."""
    found = _FINDING.finditer(trial.files.get("residuals.txt", ""))
    return sorted((Finding(float(m[4]), m[1], m[2], float(m[3]) / 100, m[0][2:]) for m in found), reverse=True)


def figure(trial: SeenTrial, words: str) -> tuple[float, str] | None:
    """The number that follows some words in the residuals' summary, and the passage that holds both."""
    found = re.search(rf"{words} ([-+]?\d+\.\d+)", trial.files.get("residuals.txt", ""))
    return (float(found[1]), found[0]) if found else None


def standing(brief: Brief) -> str:
    """The cue of last resort."""
    score = brief.history[brief.parent].score
    if score is None:
        return "nothing in the brief points anywhere"
    return f"trial {brief.parent} has {brief.metric.name} {score:.6g}, and nothing points at a cause"


def expected_fall(brief: Brief, share: float) -> str:
    score = brief.history[brief.parent].score
    amount = f"{share:.1%}" if score is None else f"{score * share:.2g}"
    return f"{brief.metric.name} falls by about {amount}"
