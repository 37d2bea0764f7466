"""Version 1 of the rules, frozen.

Its holdout is a shuffle of the units. Its outcomes hold no data, so the built-in proposer reads their text.
"""

import re

import numpy as np
import pandas as pd

from truegain._core.hashing import seed_from
from truegain._core.records import SeenTrial
from truegain._tasks.table import splits
from truegain._tasks.table.diagnosis import Diagnosis, Finding

_FINDING = re.compile(r"^- (\w+): (.+) explains ([\d.]+)% \(z ([\d.]+)\)", re.MULTILINE)


def held(keys: np.ndarray, share: float, replicate: int) -> np.ndarray:
    units, names = pd.factorize(keys)
    order = np.random.default_rng(seed_from("holdout", replicate)).permutation(len(names))
    return splits.leading(units, order, share)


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
