"""Per-item results, whichever tool wrote them."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from truegain._errors import BadInput

MAX_SCORE = 1e100  # sums of larger ones could overflow
NO_SEED = ""
_NAMED = 10  # ids in a message
# The single letters are Inspect's: correct, partial, incorrect and no answer.
_WORDS = {
    **dict.fromkeys(["true", "yes", "pass", "correct", "c"], 1.0),
    **dict.fromkeys(["false", "no", "fail", "incorrect", "i", "n"], 0.0),
    "p": 0.5,
}


class Row(NamedTuple):
    """One item under one seed. A metric that is absent or None has no result."""

    id: str
    seed: str
    metrics: Mapping[str, Any]
    unit: str = ""
    content: str = ""  # what the tool says the item is, to notice one id on two different items


@dataclass
class System:
    """What one model, prompt or harness scored."""

    name: str
    metric: str
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by id, then seed; gaps left out
    seeds: set[str] = field(default_factory=set)
    units: dict[str, str] = field(default_factory=dict)
    contents: dict[str, str] = field(default_factory=dict)


def system_of(name: str, metric: str, rows: list[Row]) -> System:
    _refuse_repeats(rows)
    system = System(name, metric, seeds={row.seed for row in rows})
    for row in rows:
        by_seed = system.scores.setdefault(row.id, {})
        if (score := _score(row, metric)) is not None:
            by_seed[row.seed] = score
        if row.unit and system.units.setdefault(row.id, row.unit) != row.unit:
            raise BadInput(f"the id {row.id!r} stands in more than one unit.")
        if row.content:
            system.contents[row.id] = row.content
    if not any(system.scores.values()):
        raise BadInput(f"no item has a value for {metric!r}.")
    return system


def key_text(value: Any) -> str:
    """An id, seed or unit as text, so that JSON's 7 is a spreadsheet's "7" or "7.0"."""
    text = "" if value is None or value != value else str(value).strip()
    return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else text


def in_order(keys: Iterable[str]) -> list[str]:
    """Sorted so that 2 comes before 10."""
    return sorted(keys, key=lambda key: (len(key), key))


def listed(keys: Collection[str]) -> str:
    shown = ", ".join(repr(key[:80]) for key in in_order(keys)[:_NAMED])
    return shown + (f" and {len(keys) - _NAMED:,} more" if len(keys) > _NAMED else "")


def _refuse_repeats(rows: list[Row]) -> None:
    seen, repeated = set(), set()
    for number, row in enumerate(rows, 1):
        if not row.id:
            raise BadInput(f"result number {number} has no id.")
        if (row.id, row.seed) in seen:
            repeated.add(row.id)
        seen.add((row.id, row.seed))
    if repeated:
        raise BadInput(
            f"these ids are repeated: {listed(repeated)}. "
            "Keep one result for each id, or give each repeat its own `seed`."
        )


def _score(row: Row, metric: str) -> float | None:
    value = row.metrics.get(metric)
    try:
        score = math.nan if value is None else float(_WORDS.get(str(value).strip().casefold(), value))
    except (TypeError, ValueError, OverflowError):
        score = math.inf
    if abs(score) > MAX_SCORE:
        raise BadInput(
            f"the {metric!r} of id {row.id!r} is {str(value)[:60]!r}. It must be true, false, "
            f"or one number of at most {MAX_SCORE:g}. Leave it empty where there is no result."
        )
    return None if math.isnan(score) else score
