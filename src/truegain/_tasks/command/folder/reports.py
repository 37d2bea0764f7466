"""The scores of evaluators that people already have: `METRIC name=value` lines, and JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from truegain._tasks.command.scores import MAX_FEEDBACK_CHARACTERS, MOST_KEYS, Item, Printed, Unreadable
from truegain._text import clipped

MAX_REPORT_BYTES = 100_000_000
_METRIC = re.compile(r"(?im)^[ \t]*METRIC:?[ \t]+(.*)")
_PAIR = re.compile(r"([^\s=,]{1,100})[ \t]*=[ \t]*([^\s,]+)")


def metric_lines(output: str) -> dict[str, float]:
    """The last value of each name, in lower case."""
    found = {}
    for name, value in (pair for line in _METRIC.findall(output) for pair in _PAIR.findall(line)):
        with suppress(ValueError):
            found[name.lower()] = float(value)
    return found


def one_score(measures: dict[str, float], name: str) -> Printed:
    finite = {each: value for each, value in measures.items() if abs(value) < 1e100}
    if name not in finite:
        raise Unreadable(f"the command printed no finite METRIC {name}")
    score = finite.pop(name)
    return Printed(score, [], "", None, dict(list(finite.items())[:MOST_KEYS]))


def junit(reports: Iterable[Path], inside: Path) -> Printed:
    """Each test is an item that scores 1 if it passed. One that was skipped scores 0, so skipping gains nothing."""
    items, feedback, counts = [], [], Counter[str]()
    for case in (case for path in sorted(reports) for case in _cases(path, inside)):
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        counts[name] += 1
        flaws = [child for child in case if child.tag in ("failure", "error", "skipped")]
        own = name if counts[name] == 1 else f"{name} #{counts[name]}"
        items.append(Item(own, name, float(not flaws), "", {}))
        feedback += [f"{own}: {clipped(flaw.get('message') or flaw.text or flaw.tag, 500)}" for flaw in flaws[:1]]
    if not items:
        raise Unreadable("the command wrote no JUnit report with a test in it")
    score = sum(item.score for item in items) / len(items)
    return Printed(score, items, "\n".join(feedback)[:MAX_FEEDBACK_CHARACTERS], None, {})


def _cases(path: Path, inside: Path) -> Iterator[ElementTree.Element]:
    """We may read more than the command may, so a link must not lend it our rights."""
    if not (path.is_file() and path.resolve().is_relative_to(inside)):
        return
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise Unreadable(f"the command's JUnit report is larger than the limit of {MAX_REPORT_BYTES // 10**6} MB")
    try:
        yield from ElementTree.parse(path).iter("testcase")
    except (ElementTree.ParseError, ValueError, LookupError, OSError):
        raise Unreadable("the command's JUnit report is not XML") from None
