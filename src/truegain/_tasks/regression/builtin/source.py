"""The text of the candidate that the proposer writes, and the settings at its top."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from truegain._options import Json
from truegain._tasks.shipped import joined, literal

Settings = Json  # the literals at the top of a candidate, which a user may have edited

MODEL = Path(__file__).with_name("model")
PARTS = ("terms", "selection", "regressor")
_SETTING = re.compile(r"^([A-Z_]+) = (.+?)  # ", re.MULTILINE)


@cache
def _template() -> str:
    return joined((MODEL / "settings.py").read_text("utf-8"), (MODEL / f"{name}.py" for name in PARTS))


@cache
def defaults() -> Settings:
    return {name: literal(value) for name, value in _SETTING.findall(_template())}


def write(settings: Mapping[str, Any], source: str | None = None) -> str:
    """The candidate with these settings. All else in `source` stays, so a user's own changes do."""

    def replace(line: re.Match[str]) -> str:
        return f"{line[1]} = {spelled(settings[line[1]])}  # " if line[1] in settings else line[0]

    return _SETTING.sub(replace, source or _template())


def spelled(value: Any) -> str:
    return repr(value).replace("'", '"')


def read(source: str) -> Settings | None:
    """A candidate's settings, or None if it is not of this kind."""
    found = dict(_SETTING.findall(source))
    try:
        return {name: literal(found[name]) for name in defaults()}
    except (KeyError, ValueError, SyntaxError):
        return None
