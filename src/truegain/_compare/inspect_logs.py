"""Inspect's logs. An `.eval` file is a zip archive of what a `.json` log holds."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from truegain._compare.results import Row, key_text
from truegain._errors import BadInput

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_MEMBER_BYTES = 1_000_000_000  # after unpacking


def read_eval(path: Path) -> list[Row]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is written again, and Inspect too keeps the last.
            return list({row[:2]: row for row in inspect_rows(_samples(archive))}.values())
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"it cannot be read as an Inspect log: {cause}.") from None


def inspect_rows(samples: Iterable[Mapping[str, Any]]) -> list[Row]:
    rows = [Row(key_text(s["id"]), key_text(s["epoch"]), _metrics(s), content=str(s.get("target"))) for s in samples]
    if not rows:
        raise BadInput("this Inspect log holds no samples. Run it without --no-log-samples.")
    return rows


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
    """Each scorer's value, or its several values as `scorer,key`. A sample that ended in an error has none."""
    metrics: dict[str, Any] = {}
    for scorer, score in ({} if sample.get("error") else sample.get("scores") or {}).items():
        value = score["value"]
        metrics |= {f"{scorer},{k}": v for k, v in value.items()} if isinstance(value, dict) else {scorer: value}
    return metrics
