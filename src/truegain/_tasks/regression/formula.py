"""Reads a printed formula and computes it. Nothing in it is ever executed."""

import json
import keyword
import re
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MAX_CHARACTERS = 100_000
MAX_NESTING = 40

# With the fewest and the most arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int, int]] = {
    "max": (lambda *values: reduce(np.maximum, values), 2, 1000),
    "min": (lambda *values: reduce(np.minimum, values), 2, 1000),
    "clip": (np.clip, 3, 3),
    "isna": (pd.isna, 1, 1),
    "fillna": (lambda values, fill: np.where(pd.isna(values), fill, values), 2, 2),
    **{name: (getattr(np, name), 1, 1) for name in ["abs", "log", "log1p", "exp", "sqrt", "sin", "cos", "tanh"]},
}
COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
SUMS = {"+": np.add, "-": np.subtract}
PRODUCTS = {"*": np.multiply, "/": np.divide, "//": np.floor_divide, "%": np.mod}
OPERATORS = {**SUMS, **PRODUCTS, "**": np.power}

_UNREADABLE = "is not arithmetic that can be read"
_START = re.compile(r"^([ \t]*+)y[ \t]*+=(?!=)(.*+(?:\n\1[ \t].*+)*+)", re.MULTILINE)
_TOKEN = re.compile(
    r"""\s++|\#.*+|(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)|(?P<name>[^\W\d]\w*+)
    |`(?P<column>(?:[^`\n]|``)*+)`|(?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
    |(?P<sign>\*\*|//|[=!<>]=|[-+*/%<>(),])|(?P<other>.)""",
    re.VERBOSE,
)


class BadFormula(Exception):
    """Its text completes "The printed formula ..." and quotes nothing of it."""


class Node(NamedTuple):
    kind: str  # "constant", "column", "call", "chain" or "comparison"
    value: Any  # the constant, the name, or the signs between the parts
    parts: tuple["Node", ...] = ()


def quoted(column: str) -> str:
    plain = column.isascii() and column.isidentifier() and not keyword.iskeyword(column)
    return column if plain and column not in FUNCTIONS else "`" + column.replace("`", "``") + "`"


def spelled(level: str) -> str:
    return json.dumps(level, ensure_ascii=not level.isprintable())


def find(printed: str) -> Node | None:
    """The formula in a printed model, if it holds one."""
    if len(printed) > MAX_CHARACTERS:
        raise BadFormula(f"is longer than the limit of {MAX_CHARACTERS:,} characters")
    found = _START.search(printed.replace("\r\n", "\n"))
    return _Parser(found[2]).whole() if found else None


def terms(node: Node) -> int:
    """Summands that are not constant, however deep in brackets or functions they are put."""
    counts = [count for part in node.parts if (count := terms(part))]
    if node.kind == "chain" and node.value[0] in SUMS:
        return sum(counts)
    return 1 + sum(counts) - len(counts) if counts else int(node.kind == "column")


def compute(node: Node, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """The formula on each row. Text columns are arrays of objects."""
    try:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_number(_value(node, columns)), len(next(iter(columns.values()))))
    except (TypeError, ValueError):
        raise BadFormula("does arithmetic on text") from None


def tokens(text: str) -> Iterator[tuple[str, str]]:
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "other":  # at once, or each unclosed quote would be scanned to the end again
            raise BadFormula(_UNREADABLE)
        if kind := token.lastgroup:
            yield kind, token[kind].replace("``", "`") if kind == "column" else token[kind]


def _value(node: Node, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    if node.kind == "constant":
        return np.asarray(node.value, object if isinstance(node.value, str) else float)
    if node.kind == "column":
        if node.value not in columns:
            raise BadFormula("names a column that the table does not have")
        return columns[node.value]
    values = (_value(part, columns) for part in node.parts)
    if node.kind == "call":
        takes_text = node.value in ("isna", "fillna")
        return np.asarray(FUNCTIONS[node.value][0](*(values if takes_text else map(_number, values))))
    left, holds = next(values), np.True_
    for sign, right in zip(node.value, values, strict=True):
        if node.kind == "chain":
            left = OPERATORS[sign](_number(left), _number(right))
        else:
            left, holds = right, holds & COMPARISONS[sign](left, right)
    return np.asarray(left if node.kind == "chain" else holds)


def _number(values: Any) -> np.ndarray:
    if values.dtype == object:
        raise TypeError
    return np.asarray(values, float)


class _Parser:
    """Python's precedence. A run of one level's operators is one node, so a long sum is not deep."""

    def __init__(self, text: str) -> None:
        self._ahead = [("end", ""), *reversed(list(tokens(text)))]
        self._depth = 0

    def whole(self) -> Node:
        node = self._comparison()
        self._expect(len(self._ahead) == 1)
        return node

    def _comparison(self) -> Node:
        return self._run("comparison", COMPARISONS, self._sum)

    def _sum(self) -> Node:
        return self._run("chain", SUMS, lambda: self._run("chain", PRODUCTS, self._signed))

    def _run(self, kind: str, level: Mapping[str, Any], part: Callable[[], Node]) -> Node:
        signs, parts = [], [part()]
        while sign := self._take(*level):
            signs.append(sign)
            parts.append(part())
        return Node(kind, signs, tuple(parts)) if signs else parts[0]

    def _signed(self) -> Node:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise BadFormula(f"is nested more than {MAX_NESTING} deep")
        if sign := self._take("+", "-"):
            node = Node("chain", [sign], (Node("constant", 0.0), self._signed()))
        else:
            node = self._atom()
            if self._take("**"):
                node = Node("chain", ["**"], (node, self._signed()))
        self._depth -= 1
        return node

    def _atom(self) -> Node:
        if self._take("("):
            node = self._comparison()
            self._expect(self._take(")"))
            return node
        self._expect(self._ahead[-1][0] in ("number", "text", "name", "column"))
        kind, text = self._ahead.pop()
        if kind == "name" and self._take("("):
            return self._call(text)
        if kind == "number" or (kind == "name" and text in ("True", "False")):
            return Node("constant", float(text if kind == "number" else text == "True"))
        return Node("constant", _unquoted(text)) if kind == "text" else Node("column", text)

    def _call(self, name: str) -> Node:
        if name not in FUNCTIONS:
            raise BadFormula("calls a function that formulas do not have")
        arguments = [self._comparison()]
        while self._take(","):
            arguments.append(self._comparison())
        self._expect(self._take(")") and FUNCTIONS[name][1] <= len(arguments) <= FUNCTIONS[name][2])
        return Node("call", name, tuple(arguments))

    def _take(self, *signs: str) -> str | None:
        kind, text = self._ahead[-1]
        return self._ahead.pop()[1] if kind == "sign" and text in signs else None

    def _expect(self, condition: object) -> None:
        if not condition:
            raise BadFormula(_UNREADABLE)


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text, strict=False))
    except ValueError:  # single quotes, or an escape that only Python has
        return re.sub(r"\\(['\"\\])", r"\1", text[1:-1])
