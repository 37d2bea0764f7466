"""Inspect's logs. An `.eval` file is a zip archive of what a `.json` log holds."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from truegain._compare.results import Results, Row, last_message, results_of
from truegain._errors import BadInput
from truegain._tables import cell_text

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_MEMBER_BYTES = 1_000_000_000  # after unpacking
_USAGE = {
    "tokens": "total_tokens",
    "cost": "total_cost",
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
}


def read_eval(path: Path) -> Results:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is written again, and Inspect too keeps the last.
            rows = {(str(row.id), row.seed): row for row in map(_row, _samples(archive))}
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"it cannot be read as an Inspect log: {cause}.") from None
    return _results(list(rows.values()))


def inspect_results(samples: Iterable[Mapping[str, Any]]) -> Results:
    return _results(list(map(_row, samples)))


def _results(rows: list[Row]) -> Results:
    if not rows:
        raise BadInput("this Inspect log holds no samples. Run it without --no-log-samples.")
    return results_of(rows)


def _row(sample: Mapping[str, Any]) -> Row:
    answers = [score.get("answer") for score in (sample.get("scores") or {}).values()]
    written = (sample.get("output") or {}).get("completion")  # a summary has only what the scorers took from it
    return Row(
        sample["id"],
        sample["epoch"],
        _metrics(sample),
        content=str(sample.get("target")),
        input=last_message(sample.get("input")),
        truth=cell_text(sample.get("target")),
        prediction=next(filter(None, [written, *answers]), None),
        measures=_measures(sample),
        details=sample.get("metadata") or {},
    )


def _measures(sample: Mapping[str, Any]) -> dict[str, float | None]:
    """Over all the models that the sample called. The working time leaves out waits for a rate limit."""
    usages = (sample.get("model_usage") or {}).values()
    found = {"latency": sample.get("working_time") or sample.get("total_time")}
    for name, key in _USAGE.items():
        parts = [usage.get(key) for usage in usages]
        found[name] = sum(parts) if parts and None not in parts else None
    return found


def _samples(archive: zipfile.ZipFile) -> Iterator[Mapping[str, Any]]:
    if "summaries.json" in archive.namelist():  # the scores without the transcripts
        yield from _member(archive, "summaries.json")
    else:  # a run that was cut short
        yield from (_member(archive, name) for name in archive.namelist() if name.startswith("samples/"))


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
        raise BadInput(f"its {name!r} is larger than the limit of {MAX_MEMBER_BYTES // 10**6:,} MB.")
    return json.loads(archive.read(name))


def _metrics(sample: Mapping[str, Any]) -> dict[str, Any]:
    """Each scorer's value, or its several values as `scorer,key`. A sample that failed may still be scored."""
    metrics: dict[str, Any] = {}
    for scorer, score in (sample.get("scores") or {}).items():
        value = score["value"]
        metrics |= {f"{scorer},{k}": v for k, v in value.items()} if isinstance(value, dict) else {scorer: value}
    return metrics
