"""Text with blanks between its cells, as instruments and older data sets write it."""

import re

from truegain._tables import dates, numbers
from truegain._tables.sheet import SAMPLE_CHARACTERS, SAMPLE_ROWS

_CELL = re.compile(r'"[^"]*"|\S+')
_SEPARATOR = re.compile(r"[;|]|(?<!\d),|,(?!\d)")  # a comma between digits may be a decimal mark


def to_tabs(text: str) -> str:
    """Blanks also stand in prose, so they part cells only where they cut every line alike, and part numbers."""
    lines = [line for line in text[:SAMPLE_CHARACTERS].split("\n")[:SAMPLE_ROWS] if line.strip()]
    if len(lines) < 2 or not all(map(_is_parted_by_blanks, lines[1:])):
        return text
    if len({len(_CELL.findall(line)) for line in lines}) > 1:
        return text
    return "\n".join("\t".join(_CELL.findall(line)) for line in text.split("\n"))


def _is_parted_by_blanks(line: str) -> bool:
    unquoted = re.sub(r'"[^"]*"', "", line)
    return not _SEPARATOR.search(unquoted) and any(map(_holds_several_values, unquoted.split("\t")))


def _holds_several_values(cell: str) -> bool:
    values = [word for word in cell.split() if numbers.is_number(word) or word == "?"]
    return len(values) > 1 and not numbers.is_number(cell.strip()) and not dates.days_of(cell)
