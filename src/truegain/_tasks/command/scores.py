"""What an evaluator printed: a score for each item or one for all, with optional feedback."""

import json
import math
from collections.abc import Mapping
from typing import NamedTuple

from truegain._options import Json

MAX_FEEDBACK_CHARACTERS = 100_000
MOST_KEYS, MOST_CHARACTERS = 50, 2_000
CLASSES = ("prediction", "truth")  # an item with both needs no score
_RESERVED = ("id", "unit", "score", "feedback", "error", "mishap", "seen", "fold")


class Unreadable(Exception):
    """The message is in our words."""


class Item(NamedTuple):
    id: str
    unit: str
    score: float
    mishap: str
    others: Mapping[str, float | str]  # its other keys: numbers are measures, and texts slice the items


class Printed(NamedTuple):
    score: float
    items: list[Item]
    feedback: str
    overall: float | None  # a score for all that was printed beside the items' own
    measures: Mapping[str, float]  # the other numbers on the line of the one score


def read_scores(output: str) -> Printed:
    """Lines that are neither a number nor a JSON object are the evaluator's own chatter."""
    records = [record for line in output.splitlines() if (record := _record(line))]
    items = [record for record in records if "id" in record]
    overall = [record for record in records if "score" in record and "id" not in record]
    if not (items or overall):
        raise Unreadable("the command printed no score: no line is a number or a JSON object with a score")
    scores = [_score(record) for record in items or overall[-1:]]
    rows = [
        Item(
            str(item["id"]),
            str(item.get("unit", item["id"])),
            score,
            "failed" if item.get("error") else "",
            _others(item),
        )
        for item, score in zip(items, scores, strict=False)
    ]
    if len({row.id for row in rows}) < len(rows):
        raise Unreadable("the command printed one id twice")
    feedback = [
        f"{r['id']}: {r['feedback']}" if "id" in r else str(r["feedback"]) for r in records if r.get("feedback")
    ]
    # Only after the items, since a bare number before them is as likely to be a count.
    last = records[-1]["score"] if items and overall and records[-1] is overall[-1] else None
    beside = float(last) if isinstance(last, int | float) and abs(last) < 1e100 else None
    others = {} if items else _others(overall[-1])
    measures = {name: value for name, value in others.items() if isinstance(value, float)}
    return Printed(sum(scores) / len(scores), rows, "\n".join(feedback)[:MAX_FEEDBACK_CHARACTERS], beside, measures)


def as_class(value: object) -> str:
    """1, 1.0 and "1" are one class."""
    return f"{float(value):.15g}" if isinstance(value, int | float) and abs(value) < 1e100 else str(value)


def _others(record: Json) -> dict[str, float | str]:
    found: dict[str, float | str] = {}
    for name, value in record.items():
        if name in _RESERVED or len(found) == MOST_KEYS:
            continue
        if isinstance(value, str):
            found[name] = value[:MOST_CHARACTERS]
        elif isinstance(value, int | float) and abs(value) < 1e100:
            found[name] = float(value)
    return found


def _record(line: str) -> Json | None:
    try:
        value = json.loads(line) if line.lstrip().startswith("{") else {"score": float(line)}
    except (ValueError, RecursionError):
        return None
    return {key.strip().lower(): each for key, each in value.items()}


def _score(record: Json) -> float:
    if "score" not in record and all(name in record for name in CLASSES):
        return float(as_class(record["prediction"]) == as_class(record["truth"]))
    try:
        score = float(record["score"])
    except (KeyError, TypeError, ValueError, OverflowError):
        score = math.nan
    if not abs(score) < 1e100:
        raise Unreadable("the command printed a score that is not a finite number")
    return score
