"""A table's metrics. Each but macro-F1 is the mean of a score for each row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from truegain._core.items import POSITIVE
from truegain._metrics import Auc, ItemMetric, MacroF1, Mean, RootMean
from truegain._tasks.table.data import Rows

# A model that rules out what then happens would otherwise lose without bound on one row.
LEAST_PROBABILITY = LEAST_COUNT = 1e-6


class Scoring(NamedTuple):
    metric: ItemMetric
    of_rows: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the targets and the predictions

    def items(self, rows: Rows, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """`predictions` are numbers, or a probability for each class."""
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights / (rows.weights.mean() or 1)
        if isinstance(self.metric, Auc):
            is_positive = self.of_rows(rows.target, predictions)
            return {"score": auc_shares(is_positive, predictions[:, 1], weights), POSITIVE: is_positive}
        found = {"score": weights * self.of_rows(rows.target, predictions)}
        if isinstance(self.metric, MacroF1):
            found |= {"prediction": predictions.argmax(axis=1), "truth": rows.target.astype(int)}
        return found

    def score(self, items: dict[str, np.ndarray]) -> float:
        if isinstance(self.metric, MacroF1):
            return self.metric.score(pd.DataFrame(items))
        mean = float(items["score"].mean())
        return mean**0.5 if isinstance(self.metric, RootMean) else mean


def auc_shares(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's part in the AUC. Their mean is the AUC, and a paired t-test on them is DeLong's test."""
    totals = weights[is_positive].sum(), weights[~is_positive].sum()
    if not all(totals):
        return np.full(len(scores), 0.5)
    _, places = np.unique(scores, return_inverse=True)
    positives, negatives = (
        np.bincount(places, weights * side) / total
        for side, total in zip((is_positive, ~is_positive), totals, strict=True)
    )
    beats, is_beaten = negatives.cumsum() - negatives / 2, 1 - positives.cumsum() + positives / 2
    auc, placed = positives @ beats, np.where(is_positive, beats[places], is_beaten[places])
    return np.asarray(auc + len(scores) * weights * (placed - auc) / np.where(is_positive, *totals))


def _deviance(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    expected = np.maximum(expected, LEAST_COUNT)
    return np.asarray(2 * (xlogy(counts, counts / expected) - counts + expected))


def _log_loss(codes: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log(np.maximum(chances[np.arange(len(codes)), codes.astype(int)], LEAST_PROBABILITY)))


def _brier(codes: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """As scikit-learn has it, which halves it for two classes."""
    squares = ((chances - np.eye(chances.shape[1])[codes.astype(int)]) ** 2).sum(axis=1)
    return np.asarray(squares / 2 if chances.shape[1] == 2 else squares)


def _is_right(codes: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return np.asarray(chances.argmax(axis=1) == codes, float)


def _is_positive(codes: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return np.asarray(codes == 1)


SCORINGS = {
    "rmse": Scoring(RootMean("RMSE", minimise=True), lambda actual, predicted: np.abs(actual - predicted) ** 2),
    "mae": Scoring(Mean("MAE", minimise=True), lambda actual, predicted: np.abs(actual - predicted)),
    "poisson": Scoring(Mean("poisson_deviance", minimise=True), _deviance),
    "log_loss": Scoring(Mean("log_loss", minimise=True), _log_loss),
    "brier": Scoring(Mean("brier", minimise=True), _brier),
    "accuracy": Scoring(Mean("accuracy"), _is_right),
    "macro_f1": Scoring(MacroF1("macro_f1"), _is_right),
    "auc": Scoring(Auc("AUC"), _is_positive),
}
