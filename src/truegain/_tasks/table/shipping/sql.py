"""A formula as one SELECT. It is written for SQLite or for DuckDB, from which sqlglot makes the other dialects."""

import re
from collections.abc import Iterable, Mapping

import sqlglot
from sqlglot import exp
from sqlglot.dialects import Dialects

from truegain._errors import BadInput
from truegain._options import suggest
from truegain._tasks.table.formula import Formula, Node
from truegain._tasks.table.functions import MONTHS, SEPARATORS, WEEKDAYS
from truegain._tasks.table.shipping.inputs import STAND_INS, Inputs
from truegain._tasks.table.spelling import Spelling

OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}
BOUNDING = ("max", "min", "clip", "exp")
DATES = "-- Each date must be stored as a date, or as text such as 2024-01-31.\n"


def _literal(text: str) -> str:
    return exp.Literal.string(text).sql("duckdb")


def _literals(texts: Iterable[str]) -> str:
    return ", ".join(map(_literal, texts))


def _name(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")


class _DuckDb(Spelling):
    """NULL stands for NaN. What would be an error in SQL, such as the logarithm of zero, is NULL too."""

    operators: Mapping[str, str] = {
        "**": "POWER({0}, {1})",
        "/": "{0} / NULLIF({1}, 0)",
        "//": "FLOOR({0} / NULLIF({1}, 0))",
        "%": "({0} - {1} * FLOOR({0} / NULLIF({1}, 0)))",
    }
    functions: Mapping[str, str] = {
        "max": "GREATEST({all})",
        "min": "LEAST({all})",
        "clip": "LEAST(GREATEST({0}, {1}), {2})",
        "log": "LN(NULLIF(GREATEST({0}, 0), 0))",
        "log1p": "LN(NULLIF(GREATEST(1 + {0}, 0), 0))",
        "exp": "EXP(LEAST(GREATEST({0}, -200), 700))",  # PostgreSQL refuses a number that is too small to hold
        "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
        "isna": "CASE WHEN {0} IS NULL THEN 1.0 ELSE 0.0 END",
        "fillna": "COALESCE({all})",
        "hour": "FLOOR((ROUND({0} * 86400) - 86400 * FLOOR({0})) / 3600.0)",
    }
    days, month = "(EPOCH(CAST({} AS TIMESTAMP)) / 86400.0)", "EXTRACT(MONTH FROM CAST({} AS TIMESTAMP))"
    real = "CAST({} AS DOUBLE)"

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    def whole(self, part: Node) -> str:
        return self.of(part)

    def text(self, text: str) -> str:
        return _literal(text)

    def number(self, value: float) -> str:
        """With an exponent, it is no whole number and no fixed-point decimal, which have an arithmetic of their own."""
        text = f"{value:.15g}"
        return text if "e" in text else f"{text}e0"

    def date(self, days: float) -> str:
        return f"({round(days * 86_400)} / 86400e0)"

    def column(self, name: str) -> str:
        cell, kind = _name(name), self._inputs.kinds[name]
        if name in self._inputs.truths:
            return (
                f"CASE WHEN LOWER(CAST({cell} AS TEXT)) IN ('true', "
                f"'1') THEN 1e0 WHEN LOWER(CAST({cell} AS TEXT)) IN ('false', '0') THEN 0e0 END"
            )
        return (
            f"NULLIF(TRIM(CAST({cell} AS TEXT)), '')"
            if kind == "category"
            else (self.days if kind == "date" else self.real).format(cell)
        )

    def call(self, name: str, parts: tuple[Node, ...]) -> str:
        if name == "has":
            return self.flag([self.has(f"LOWER(CAST({_name(parts[0].value)} AS TEXT))", str(parts[1].value))])
        if name in ("weekday", "month"):
            return _chosen(self._place(name, parts[0]), WEEKDAYS if name == "weekday" else MONTHS)
        if name == "isna" and self._inputs.is_text(parts[0]):
            return self.flag([f"COALESCE({self.of(parts[0])}, '') IN ({_literals(STAND_INS)})"])
        # GREATEST and LEAST pass over a NULL in some databases.
        gaps = [f"{self.of(part)} IS NULL" for part in parts if name in BOUNDING and _may_be_empty(part)]
        return (
            f"CASE WHEN {' OR '.join(gaps)} THEN NULL ELSE {super().call(name, parts)} END"
            if gaps
            else super().call(name, parts)
        )

    def has(self, text: str, word: str) -> str:
        edge, plain = f"[{SEPARATORS}]", re.sub(r"([][^$*+{}|\\])", r"\\\1", word)
        return f"REGEXP_MATCHES(' ' || {text} || ' ', {_literal(edge + plain + edge)})"

    def among(self, sought: Node, members: list[Node]) -> str:
        return self.flag([f"{self.of(sought)} IN ({', '.join(map(self.of, members))})"])

    def compared(self, left: Node, sign: str, right: Node) -> str:
        if self._inputs.is_text(left) != self._inputs.is_text(right):
            return "1 = 1" if sign == "!=" else "1 = 0"
        if sign == "!=":  # which holds of an empty cell too
            return f"{self.flag([self.compared(left, '==', right)])} = 0"
        return f"{self.of(left)} {'=' if sign == '==' else sign} {self.of(right)}"

    def flag(self, conditions: list[str]) -> str:
        return f"CASE WHEN {' AND '.join(conditions)} THEN 1e0 ELSE 0e0 END"

    def _place(self, part: str, column: Node) -> str:
        if part == "month":
            return self.month.format(_name(column.value))
        days = f"(FLOOR({self.of(column)}) + 3)"
        return f"1 + {days} - 7 * FLOOR({days} / 7e0)"


class _Sqlite(_DuckDb):
    """It keeps dates as text, and an import leaves an empty cell as text too."""

    days, month = "(STRFTIME('%s', {}) / 86400.0)", "CAST(STRFTIME('%m', {}) AS INTEGER)"
    real = "CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END"
    functions: Mapping[str, str] = {
        name: code.replace("GREATEST", "MAX").replace("LEAST", "MIN") for name, code in _DuckDb.functions.items()
    }

    def whole(self, part: Node) -> str:
        """Where other databases refuse a cell such as 31.01.2024 or 1,5, this one would take it for a gap."""
        unread = [
            f"{self.column(name)} IS NULL AND TRIM({_name(name)}) NOT IN ({_literals(STAND_INS)})"
            for name, kind in self._inputs.kinds.items()
            if kind != "category"
        ]
        return f"CASE WHEN {' OR '.join(unread)} THEN NULL ELSE {self.of(part)} END" if unread else self.of(part)

    def has(self, text: str, word: str) -> str:
        """Its LOWER knows only ASCII."""
        letters = (f"[{each}{each.upper()[0]}]" if not each.isascii() or each in "*[" else each for each in word)
        return f"(' ' || {text} || ' ') GLOB {_literal(f'*[{SEPARATORS}]' + ''.join(letters) + f'[{SEPARATORS}]*')}"


def written(formula: Formula, inputs: Inputs, table: str, dialect: str) -> str:
    dialect, known = OTHER_NAMES.get(dialect, dialect), [each.value for each in Dialects if each.value]
    if dialect not in known:
        raise BadInput(f"There is no dialect {dialect!r}. {suggest(dialect, known)}")
    spelling = (_Sqlite if dialect == "sqlite" else _DuckDb)(inputs)
    parts = {label: spelling.whole(part) for label, part in formula.parts.items()}
    source = ".".join(
        each if re.fullmatch(r"[a-z_][a-z\d_]*", each) and _is_free(each) else _name(each) for each in table.split(".")
    )
    select = (
        _of_classes(formula, parts, source, spelling)
        if formula.labels
        else f"SELECT\n  {parts[None]} AS prediction,\n  t.*\nFROM {source} AS t"
    )
    if dialect != "sqlite":
        select = sqlglot.transpile(select, read="duckdb", write=dialect, pretty=True, max_text_width=200)[0]
    return DATES * ("date" in inputs.kinds.values()) + select + ";\n"


def _of_classes(formula: Formula, parts: Mapping[str | None, str], source: str, spelling: _DuckDb) -> str:
    names = {
        label: _name(f"log_odds_{place}") if label in parts else "0e0" for place, label in enumerate(formula.labels, 1)
    }
    highest = spelling.functions["max"].format(all=", ".join(names.values()))
    odds = {label: spelling.functions["exp"].format(f"{name} - {highest}") for label, name in names.items()}
    likeliest = " ".join(f"WHEN {name} THEN {_literal(label)}" for label, name in names.items())
    chances = "".join(
        f"  {own} / ({' + '.join(odds.values())}) AS {_name(f'probability_{label}')},\n" for label, own in odds.items()
    )
    scores = "".join(f",\n    {parts[label]} AS {name}" for label, name in names.items() if label in parts)
    return (
        f"SELECT\n  CASE {highest} {likeliest} END AS prediction,\n{chances}  t.*\nFROM (\n  SELECT s.*{scores}\n  "
        f"FROM {source} AS s\n) AS t"
    )


def _is_free(name: str) -> bool:
    """Whether it is no keyword, and so needs no quotes, which some databases read as a demand for its case."""
    return name.upper() not in sqlglot.Tokenizer.KEYWORDS and name != "user"


def _chosen(place: str, names: tuple[str, ...]) -> str:
    return f"CASE {place} {' '.join(f'WHEN {n} THEN {_literal(name)}' for n, name in enumerate(names, 1))} END"


def _may_be_empty(node: Node) -> bool:
    if node.kind == "call" and node.value in ("fillna", "isna", "has"):
        return node.value == "fillna" and _may_be_empty(node.parts[1])
    return node.kind == "column" or (node.kind in ("call", "chain") and any(map(_may_be_empty, node.parts)))
