"""The `samples_*.jsonl` files of lm-evaluation-harness: one line for each document and filter."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from truegain._compare.results import NO_SEED, Row, key_text

# Older files do not list their metrics, which are whatever else a line holds.
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps"}


def lm_eval_rows(lines: Sequence[Mapping[str, Any]]) -> list[Row]:
    """Where there are several filters a metric is named `metric,filter`, as the harness itself names it."""
    filtered = len({line.get("filter") for line in lines}) > 1
    seen: Counter[tuple[str, Any]] = Counter()
    rows: dict[tuple[str, int], Row] = {}
    for line in lines:
        doc = key_text(line["doc_id"])
        seen[doc, line.get("filter")] += 1
        place = doc, seen[doc, line.get("filter")]  # a repeated line stays apart, to be named later
        metrics = {f"{name},{line['filter']}" if filtered else name: line[name] for name in _names(line)}
        earlier = rows[place].metrics if place in rows else {}
        rows[place] = Row(doc, NO_SEED, {**earlier, **metrics}, content=line.get("doc_hash") or "")
    return list(rows.values())


def _names(line: Mapping[str, Any]) -> list[str]:
    return line.get("metrics") or [key for key in line if key not in _NOT_METRICS and not key.endswith("_hash")]
