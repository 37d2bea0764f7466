"""Version 1 of the rules, frozen: its outcomes hold no data, so the built-in proposer reads their text."""

import re

from truegain._core.records import SeenTrial
from truegain._tasks.regression.diagnosis import Diagnosis, Finding

_FINDING = re.compile(r"^- (\w+): (.+) explains ([\d.]+)% \(z ([\d.]+)\)", re.MULTILINE)


def read_diagnosis(trial: SeenTrial) -> Diagnosis:
    text = trial.files.get("residuals.txt", "")
    findings = tuple(
        Finding(shape=shape, term=term, percent=float(percent), z=float(z))
        for shape, term, percent, z in _FINDING.findall(text)
    )
    return Diagnosis(
        findings=findings, growth=_figure(text, "with the prediction at"), kurtosis=_figure(text, "kurtosis is")
    )


def _figure(text: str, words: str) -> float | None:
    found = re.search(rf"{words} ([-+]?\d+\.\d+)", text)
    return float(found[1]) if found else None
