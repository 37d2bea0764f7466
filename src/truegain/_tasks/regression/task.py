"""The regression task: what it says of itself, and what an evaluation reports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from truegain._context import Context
from truegain._core.candidate import Candidate
from truegain._core.hashing import digest, seed_from
from truegain._core.records import Evidence, Metric, Outcome, Proposer, Split, TaskInfo, Usage
from truegain._core.task import BaseTask
from truegain._metrics import Mean, RootMean
from truegain._options import Json
from truegain._sandbox import CandidateFault, Limits, confinement, outcome_of
from truegain._stats import FOLDS
from truegain._tasks.regression import describe, fidelity, quiz, splits
from truegain._tasks.regression.builtin import builtin
from truegain._tasks.regression.data import Rows
from truegain._tasks.regression.fitting import DRIVER, fitted
from truegain._tasks.regression.generated import generate
from truegain._tasks.regression.options import RegressionOptions
from truegain._tasks.regression.reading import Judge, Reader, Reading
from truegain._tasks.regression.residuals import diagnose
from truegain._tasks.regression.scoring import Asked, Fit, fit_fold
from truegain._tasks.regression.table import Table
from truegain._tasks.regression.training_range import TrainingRange
from truegain._tasks.shipped import shipped

METRICS = {"rmse": RootMean("RMSE", minimise=True), "mae": Mean("MAE", minimise=True)}
REFERENCES = ("boosting", "ridge", "tree", "additive")
READABILITY = (
    Metric("terms", True, "model_text"),
    Metric("characters", True, "model_text"),
    Metric("fidelity", False, "model_text"),
)
SAMPLED_ROWS = 2_000  # for the plot of residuals, and to examine the final model
MAX_SEARCH_ITEMS = 5_000  # enough to show the skew of the gains, and quick to store with every trial


class RegressionTask(BaseTask):
    measures = ()

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        self._options = chosen = RegressionOptions.parse(options, "The regression task")
        self._sandbox, self._rules = context.sandbox, context.rules
        self._sandbox.warm(DRIVER)
        self._limits, self._by_time = Limits(chosen.timeout, chosen.memory_mb), bool(chosen.time)
        self._reader = chosen.reader and Reader(chosen.reader, context)
        self._judge = chosen.judge and Judge(chosen.judge, context)
        self._table = Table(chosen, context)
        self._layout = self._table.layout
        self.slices, self._is_compared = context.slices, False
        self.info = self._describe()
        self._table.slices(self._sides(Split())[1], self.slices)  # so that a misspelt name is refused now

    def prepare_comparison(self, candidates: Sequence[Candidate]) -> None:
        self._is_compared = True
        if not (self._options.test or self._by_time):
            self._table.hold_out_all()
            rows, _ = self._folds(Split("holdout"))
            self.info = replace(self.info, holdout_items=len(rows), holdout_units=len(set(rows.keys)))
        super().prepare_comparison(candidates)

    def builtin(self, options: Mapping[str, Any]) -> Proposer:
        return builtin(options, self._rules)

    def evaluate(self, candidate: Candidate, split: Split) -> Outcome:
        source = candidate.text
        rows, folds = self._folds(split)
        closing = split.part in ("holdout", "final")
        asked = Asked(seed_from(digest(rows.target.tobytes()), source), bool(self._reader), closing)
        outputs: list[list[str]] = [[] for _ in folds]

        def fit(number: int) -> Fit:
            train, test = folds[number]
            wanted = None if number else asked
            features = rows.features.take(test)
            return fit_fold(self._sandbox, source, rows.take(train), features, self._limits, wanted, outputs[number])

        try:
            fits = self._sandbox.map(fit, range(len(folds)))
        except CandidateFault as fault:
            return outcome_of(fault, "".join(outputs[0]))
        outcome = self._examined(fits, "".join(outputs[0]), describe.holds_targets(source, rows.target))
        with np.errstate(over="ignore", invalid="ignore"):
            return outcome if split.part == "final" else self._scored(outcome, rows, folds, fits, split)

    def diagnostics(self) -> Json:
        return self._table.diagnostics().model_dump(mode="json")

    def holdout_keys(self, replicate: int, seed: int) -> list[str]:
        return self._table.holdout_keys(replicate, seed)

    def predict(self, winner: Candidate, data: Path, files: Mapping[str, str]) -> pd.DataFrame:
        features = self._layout.features(self._layout.read(data))
        rows = self._labelled()
        TrainingRange(rows.features).warn_of(features)
        with fitted(self._sandbox, winner.text, rows, self._limits, []) as model:
            return pd.DataFrame({"prediction": model.predict(features)})

    def estimator(self, winner: Candidate) -> object:
        from truegain._tasks.regression.estimator import Winner  # scikit-learn takes a second to import

        rows = self._labelled()
        return Winner(winner.text, dict(self._layout.types))._fit(rows.features, rows.target)

    def _labelled(self) -> Rows:
        return self._table.whole(0, 0)

    def _sides(self, split: Split) -> tuple[Rows, Rows]:
        return self._table.sides(split.replicate, split.seed)

    def _folds(self, split: Split) -> tuple[Rows, list[splits.Fold]]:
        if split.part == "final":
            rows = self._table.whole(split.replicate, split.seed)
            return rows, [(np.arange(len(rows)), np.arange(0, len(rows), len(rows) // SAMPLED_ROWS + 1))]
        search, holdout = self._sides(split)
        if split.part == "holdout" and not len(search):
            return holdout, splits.folds(holdout.keys, split.replicate, by_time=False, count=FOLDS)
        if split.part == "holdout":
            return search + holdout, [(np.arange(len(search)), len(search) + np.arange(len(holdout)))]
        if split.part == "placebo":
            rng = np.random.default_rng(seed_from("placebo", split.seed, split.replicate))
            search = replace(search, target=rng.permutation(search.target))
        # With nothing held out, the folds are plain KFold's, so that scores compare with other tools'.
        plain = not (len(holdout) or self._options.group or self._by_time)
        keys = np.arange(len(search)) if plain else search.keys
        return search, splits.folds(keys, split.replicate, by_time=self._by_time)

    def _examined(self, fits: list[Fit], output: str, holds_targets: bool) -> Outcome:
        first, printed = fits[0], fits[0].samples[0].printed
        metrics, warnings = fidelity.measure([sample for fit in fits for sample in fit.samples])
        reading = Reading(metrics, [Evidence("model_text", "model.txt", printed)], first.files, warnings)
        if self._reader:
            self._reader.read(printed, first.questions, reading)
        if self._judge:
            self._judge.read(printed, reading)
        if barred := first.breach or self._over_limit(metrics):
            warnings.append(f"The candidate cannot win: {barred}.")
        if holds_targets:
            warnings.append("The candidate holds a table of the targets. Trust only its holdout score.")
        return Outcome(
            metrics=reading.metrics,
            evidence=(*reading.evidence, *[Evidence("output", "output.txt", output)] * bool(output)),
            files=reading.files,
            warnings=tuple(warnings),
            barred=barred,
            confinement=confinement(),
            usage=reading.usage,
        )

    def _over_limit(self, metrics: Mapping[str, float]) -> str | None:
        most, least = self._options.max_terms, self._options.min_fidelity
        if most and metrics.get("terms", np.inf) > most:
            return f"it prints no formula of at most {most} terms"
        # A short formula that is not the model would otherwise pass for a short model.
        least = fidelity.UNFAITHFUL if least is None and most else least
        if least is not None and metrics.get("fidelity", -np.inf) < least:
            return f"it prints no formula with a fidelity of {least:g}"
        return None

    def _scored(self, outcome: Outcome, rows: Rows, folds: list[splits.Fold], fits: list[Fit], split: Split) -> Outcome:
        power = 2 if self._options.metric == "rmse" else 1
        tested = rows.take(np.concatenate([test for _, test in folds]))
        losses = [np.abs(rows.target[t] - fit.predictions) ** power for (_, t), fit in zip(folds, fits, strict=True)]
        scores = [float(loss.mean() ** (1 / power)) for loss in losses]
        predictions = np.concatenate([fit.predictions for fit in fits])
        if split.part == "holdout":
            items = self._held_out_items(split, rows, folds, predictions, np.concatenate(losses))
            pairs = pd.DataFrame({"actual": tested.target, "predicted": predictions})
            files = {
                **outcome.files,
                "residuals.csv": pairs[:: len(pairs) // SAMPLED_ROWS + 1].to_csv(index=False),
            }
            return replace(outcome, score=METRICS[self._options.metric].score(items), items=items, files=files)
        table = f"fold,{self._options.metric}\n" + "".join(f"{n},{s:.6g}\n" for n, s in enumerate(scores, 1))
        evidence = (
            Evidence("scores", "folds.csv", table),
            diagnose(tested.features, tested.target, predictions),
        )
        searched = self._search_items(tested.keys, np.concatenate(losses)) if self._rules > 1 else None
        return replace(outcome, score=float(np.mean(scores)), items=searched, evidence=(*evidence, *outcome.evidence))

    def _held_out_items(
        self, split: Split, rows: Rows, folds: list[splits.Fold], predictions: np.ndarray, losses: np.ndarray
    ) -> pd.DataFrame:
        positions = np.concatenate([test for _, test in folds])
        tested, held = rows.take(positions), self._sides(split)[1]
        units = splits.units_of(tested.keys, by_time=self._by_time)
        items = pd.DataFrame({"id": range(len(tested)), "unit": units, "score": losses})
        if len(folds) > 1:
            held = tested
            items["fold"] = np.repeat(range(len(folds)), [len(test) for _, test in folds])
        if self._rules > 1:
            seen = [self._table.found_in(rows.take(test), rows.take(train)) for train, test in folds]
            items["seen"] = np.concatenate(seen)
        if self._is_compared:
            ids = [f"row {number}" for number in self._table.line_numbers(held)]
            items = items.assign(id=ids, prediction=predictions, truth=tested.target)
        return items.assign(**self._table.slices(held, self.slices))

    def _search_items(self, keys: np.ndarray, losses: np.ndarray) -> pd.DataFrame:
        """The same rows for every candidate."""
        # Blocks of time are as long as the holdout's, so that the gains in both are spread alike.
        blocks = splits.TIME_BLOCKS * len(keys) // (self.info.holdout_items or len(keys))
        every = math.ceil(len(keys) / MAX_SEARCH_ITEMS)
        units = splits.units_of(keys[::every], by_time=self._by_time, blocks=max(blocks, splits.TIME_BLOCKS))
        return pd.DataFrame({"id": range(len(units)), "unit": units, "score": losses[::every]})

    def _describe(self) -> TaskInfo:
        options, layout, candidates = self._options, self._layout, shipped(__file__)
        search, holdout = self._sides(Split())
        self._folds(Split())  # so that too few groups are refused now
        columns = describe.column_facts(search, layout)
        roles = [role for role in (self._reader, self._judge) if role]
        warnings = list(self._table.warnings)
        if not options.generate:
            warnings += describe.traps(search, layout, checked=self._rules > 1 and len(holdout) > 0)
            warnings += describe.respellings(search + holdout, layout)
            warnings += describe.stand_ins(search + holdout, layout)
        units = len(set(splits.units_of(holdout.keys, by_time=self._by_time)))
        if units == 1 and self._rules > 1:
            noun = "group" if options.group else "time" if options.time else "distinct row"
            warnings.append(f"The holdout is a single {noun}, so it can confirm nothing. Add more, or hold out more.")
        calls = 12 * quiz.EACH_KIND * bool(self._reader) + bool(self._judge)
        return TaskInfo(
            instructions=describe.instructions(layout, len(search), columns, options),
            baseline=candidates["ridge"],
            metric=METRICS[options.metric],
            search_items=len(search),
            holdout_items=len(holdout),
            kinds=("scores", "errors", "output", "model_text", "residuals"),
            facts={
                "rows": len(search),
                "target": layout.target,
                "columns": [column.model_dump(exclude_none=True) for column in columns],
                "positive_target": bool(search.target.min() >= 0),
                "max_terms": options.max_terms,
                "front": options.front,
            },
            unit="group" if options.group else "time block" if options.time else "item",
            holdout_units=units,
            other_metrics=(*READABILITY, *(metric for role in roles for metric in role.metrics)),
            cost="terms",
            candidates=candidates,
            references=REFERENCES,
            replicates="fresh" if options.generate else "same" if options.test or self._by_time else "resplit",
            extra_parts=("placebo", "final"),
            portable=not roles,
            likely_usage=Usage(calls, 600 * calls, 200 * calls),
            warnings=tuple(warnings),
        )


TASK = RegressionTask


def starter() -> dict[str, str]:
    """What `init` writes beside the study file."""
    return {"data.csv": generate(1_000, 0).to_csv(index=False), "candidate.py": shipped(__file__)["ridge"]}
