"""The text of the candidate that the proposer writes, and the settings at its top."""

import ast
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

PARTS = ("terms", "selection", "regressor")
_SETTING = re.compile(r"^([A-Z_]+) = (.+?)  # ", re.MULTILINE)


def _part(name: str) -> str:
    return files(__package__).joinpath("model", f"{name}.py").read_text(encoding="utf-8")


@cache
def _template() -> str:
    """The parts as one file: the docstring and the settings first, then all imports, then the code."""
    imports, bodies = set(), []
    for text in map(_part, PARTS):
        statements = [s for s in ast.parse(text).body if isinstance(s, ast.Import | ast.ImportFrom)]
        imports |= {ast.unparse(s) for s in statements if not getattr(s, "level", 0)}
        body = "\n".join(text.splitlines()[statements[-1].end_lineno :]).strip()
        bodies.append(f"# {ast.get_docstring(ast.parse(text))}\n\n{body}\n")
    head = "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line)))
    return "\n".join([_part("settings"), head + "\n", "\n\n".join(bodies)])


def defaults() -> dict[str, Any]:
    return {name: ast.literal_eval(value) for name, value in _SETTING.findall(_part("settings"))}


def write(settings: Mapping[str, Any], source: str | None = None) -> str:
    """The candidate with these settings. All else in `source` stays, so a user's own changes do."""

    def replace(line: re.Match[str]) -> str:
        return f"{line[1]} = {spelled(settings[line[1]])}  # " if line[1] in settings else line[0]

    return _SETTING.sub(replace, source or _template())


def spelled(value: Any) -> str:
    return repr(value).replace("'", '"')


def read(source: str) -> dict[str, Any] | None:
    """A candidate's settings, or None if it is not of this kind."""
    found = dict(_SETTING.findall(source))
    try:
        return {name: ast.literal_eval(found[name]) for name in defaults()}
    except (KeyError, ValueError, SyntaxError):
        return None
