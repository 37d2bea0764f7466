"""One evaluation: fit on each fold in the sandbox, then score and examine outside it."""

import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from truegain._sandbox import CandidateFault, Limits, Sandbox
from truegain._tasks.regression import probes, quiz
from truegain._tasks.regression.data import Rows
from truegain._tasks.regression.fidelity import Sample
from truegain._tasks.regression.fitting import Model, fitted

INCONSISTENT = "its predictions are inconsistent: a row's differs alone, in a batch or in another order"
FRAGILE = "its consistency cannot be checked: it fails on single, reordered or perturbed rows"
PLOTTED_FEATURES, PLOTTED_POINTS, PLOTTED_ROWS = 12, 25, 30


@dataclass(frozen=True)
class Asked:
    """What is wanted of a fitted model besides its predictions."""

    seed: int  # from the labels and the candidate's text, so that neither it nor the proposer can know it
    quiz: bool = False
    effects: bool = False


@dataclass
class Fit:
    samples: list[Sample]  # the real rows first
    breach: str | None = None
    questions: list[quiz.Question] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def predictions(self) -> np.ndarray:
        return self.samples[0].predictions


def fit_fold(
    sandbox: Sandbox,
    source: str,
    train: Rows,
    test: pd.DataFrame,
    limits: Limits,
    asked: Asked | None,
    output: list[str],
) -> Fit:
    with fitted(sandbox, source, train, limits, output) as model:
        fit = Fit([Sample(model.printed, test, model.predict(test))])
        try:
            if asked:
                _examine(model, fit, train.features, asked)
        except CandidateFault as fault:
            fit.breach = FRAGILE
            output.append(f"{fault.how}\n{fault.detail}\n")
    return fit


def _examine(model: Model, fit: Fit, features: pd.DataFrame, asked: Asked) -> None:
    rng, real = np.random.default_rng(asked.seed), fit.samples[0]
    if not probes.is_consistent(model, real.rows, real.predictions, rng):
        fit.breach = INCONSISTENT
    rows = probes.perturbed(features, rng)
    fit.samples.append(Sample(model.printed, rows, model.in_batches(rows, [None])[0]))
    if asked.quiz:
        # Real rows, since those are what the score is earned on, and the extremes, to show rare effects.
        order = np.argsort(real.predictions, kind="stable")
        chosen = np.r_[order[[0, -1]], rng.permutation(len(order))[: quiz.ROWS - 2]]
        rows = real.rows.take(chosen)
        sweeps = probes.sweeps(model, features, rows, quiz.POINTS)
        fit.questions = quiz.Quiz(rows, real.predictions[chosen], sweeps).draw(rng)
    if asked.effects:
        rows = features.take(rng.permutation(len(features))[:PLOTTED_ROWS])
        means = {
            s.feature: (s.values, s.predictions.mean(axis=0))
            for s in probes.sweeps(model, features, rows, PLOTTED_POINTS)
        }
        strongest = sorted(means, key=lambda name: -np.ptp(means[name][1]))[:PLOTTED_FEATURES]
        effects = {name: {"x": means[name][0], "y": means[name][1].tolist()} for name in strongest}
        fit.files["effects.json"] = json.dumps({name: e for name, e in effects.items() if np.ptp(e["y"])})
