"""How each search went: Study A's search metrics, and whether the evidence led to the edits that paid."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from truegain._proposers.designer import summary
from truegain._records import Metric
from truegain._study.brief import Files, visible
from truegain._study.history import History, Search, Trial

RECENT = 3  # a cue is sought in the parent's evidence, and in that of this many latest trials
NO_KIND = "not in the brief"
_WORD = re.compile(r"\d+\.\d+|\w+")
_COMMON = frozenset(
    [
        "a",
        "an",
        "and",
        "are",
        "as",
        "at",
        "be",
        "but",
        "by",
        "for",
        "from",
        "has",
        "have",
        "in",
        "is",
        "it",
        "its",
        "of",
        "on",
        "or",
        "that",
        "the",
        "their",
        "there",
        "this",
        "to",
        "with",
        "nothing",
        "points",
        "cause",
        "anywhere",
        "brief",
    ]
)
_AMOUNT = re.compile(r"(?:\b(to)\b\D{0,15})?(?<![\w.])(\d*\.?\d+(?:e[-+]?\d+)?) ?(%|points?|pp)?", re.IGNORECASE)
_DOWN = re.compile(r"\b(fall|drop|decreas|declin|lower|reduc|down)|(?<![\w.])-\d", re.IGNORECASE)
_UP = re.compile(r"\b(ris(e|ing)|increas|higher|up|grow)", re.IGNORECASE)


def search_metrics(search: Search, budget: int, target: float | None) -> dict[str, float | None]:
    scored = [(trial.number, trial.score) for trial in search.spent if trial.score is not None and not _dropped(trial)]
    scores, baseline = [score for _, score in scored], search.trials[0].score
    leaders = list(running_best(search, scores))
    best = leaders[-1] if leaders else None
    setbacks = sum(search.gain(lead, score) < 0 for lead, score in zip(leaders, scores[1:], strict=False))
    reached = (number for number, score in scored if target is not None and search.gain(target, score) >= 0)
    return {
        "best_at_budget": best,
        "gain_per_iteration": None if best is None else search.gain(scores[0], best) / len(scores),
        "gain_per_budget": None if best is None or baseline is None else search.gain(baseline, best) / budget,
        "regression_rate": setbacks / (len(scores) - 1) if len(scores) > 1 else None,
        "failed_edit_rate": sum(t.score is None for t in search.spent) / len(search.spent) if search.spent else None,
        "iterations_to_target": next(reached, None),
    }


def running_best(search: Search, scores: Sequence[float]) -> Iterator[float]:
    best = None
    for score in scores:
        best = score if best is None or search.gain(best, score) > 0 else best
        yield best


def steps(history: History) -> list[dict[str, Any]]:
    """For each trial with a rationale: its cue, where that stood, and the expected and the real gain."""
    lines = lru_cache(64)(lambda blob: _lines(history.ledger.text(blob)))
    return [
        {"task": search.task, "arm": search.arm, "replicate": search.replicate, "trial": trial.number}
        | vars(trial.rationale)
        | {"cue_kind": _cue_kind(history, search, trial, lines)}
        | movement(search, trial)
        for search in history.searches
        for trial in search.spent
        if trial.rationale
    ]


def by_kind(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["arm"], row["cue_kind"]].append(row)
    return [
        {
            "arm": arm,
            "kind": kind,
            "trials": len(group),
            "improved": sum((row["real_gain"] or 0) > 0 for row in group),
            "mean_relative_gain": mean([row["relative_gain"] for row in group]),
        }
        for (arm, kind), group in groups.items()
    ]


def movement(search: Search, trial: Trial) -> dict[str, float | None]:
    """Gains over the parent, so that a positive number is always an improvement."""
    before = None if trial.parent is None else search.trials[trial.parent].score
    if before is None:
        return dict.fromkeys(["expected_gain", "real_gain", "relative_gain"])
    real = None if trial.score is None or _dropped(trial) else search.gain(before, trial.score)
    return {
        "expected_gain": expected_gain(trial.rationale.expected if trial.rationale else "", before, search.info.metric),
        "real_gain": real,
        "relative_gain": real / abs(before) if real is not None and before else None,
    }


def expected_gain(text: str, before: float, metric: Metric) -> float | None:
    """The gain that a rationale's last line names, where it names one."""
    *is_change, rest = re.split(r"(?i)\bby\b", text, maxsplit=1)
    if not (amounts := _AMOUNT.findall(rest)):
        return None
    to, digits, unit = amounts[0 if is_change else -1]
    if float(digits) > 1e100:
        return None
    amount, better = float(digits), -1 if metric.minimise else 1
    if unit:  # points of a share, or else percent of the score
        amount *= (abs(before) if metric.minimise else 1) / 100
    if to and not is_change:
        return better * (amount - before)
    return better * amount * (-1 if _DOWN.search(text) else 1 if _UP.search(text) else better)


def mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _dropped(trial: Trial) -> bool:
    """From a race, so that its score is on fewer items than any other's."""
    return bool(trial.outcome and trial.outcome.split.share < 1)


def _cue_kind(history: History, search: Search, trial: Trial, lines: Callable[[str], list[set[str]]]) -> str:
    """The kind of the brief's line that shares most of the cue's words, if that is at least half."""
    assert trial.rationale
    cue, first = _words(trial.rationale.cue), trial.number
    while search.trials[first - 1].step == trial.step:
        first -= 1
    shares = {NO_KIND: 0.499}
    for number in dict.fromkeys([trial.parent or 0, *range(max(0, first - RECENT), first)]):
        seen = visible(history, search, search.trials[number])
        assert isinstance(seen.files, Files)
        found = [(kind, lines(seen.files.hashes[name])) for name, kind in seen.kinds.items()]
        for line in summary(seen, search.info.metric).splitlines():
            if kind := {"Result": "scores", "Error": "errors"}.get(line.partition(":")[0]):
                found.append((kind, _lines(f"trial {number} {line}")))
        for kind, each in found:
            shares[kind] = max(shares.get(kind, 0), *(_shared(cue, line) for line in each), 0)
    return max(shares, key=shares.__getitem__)


def _shared(cue: set[str], line: set[str]) -> float:
    common = cue & line
    # A figure with several digits does not turn up by chance.
    quotes_figure = any("." in word and len(word.lstrip("0.")) > 3 for word in common)
    return max(len(common) / max(len(cue), 1), 0.5 * quotes_figure)


def _lines(text: str) -> list[set[str]]:
    return [_words(line) for line in text.splitlines()[:2_000]]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold())) - _COMMON
