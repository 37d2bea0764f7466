"""A formula as a Python file that needs only NumPy and pandas."""

import re
from collections.abc import Mapping

from truegain._tables.text import MISSING
from truegain._tasks.table.classes import as_given
from truegain._tasks.table.formula import SUMS, Formula, Node, walk
from truegain._tasks.table.functions import SEPARATORS
from truegain._tasks.table.shipping.inputs import Inputs
from truegain._tasks.table.spelling import ZERO, Spelling, as_date

HEAD = '''"""A fitted model. `predict(rows)` takes a table as `pandas.read_csv` gives it, and returns an array."""

import numpy as np
import pandas as pd
'''
HELPERS = {
    "numbers": """
def numbers(cells):
    values = pd.to_numeric(cells).to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)""",
    "texts": f"""
def texts(cells):
    written = cells.astype(object).map(lambda cell: f"{{cell:.15g}}" if isinstance(cell, float) else str(cell).strip())
    return written.mask(cells.isna() | written.str.fullmatch({MISSING!r})).to_numpy(object)""",
    "days": '''
def days(cells, spelling="ISO8601"):
    """Since 1970."""
    moments = pd.to_datetime(cells, format=spelling, utc=True)
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), float)''',
    "calendar": """
def calendar(days):
    return pd.to_datetime(np.round(days * 86_400), unit="s")""",
    "fill": """
def fill(values, instead):
    return np.where(pd.isna(values), instead, values)""",
    "one": '''
def one(holds):
    """1 where it holds, and else 0."""
    return np.asarray(holds, float)''',
    "has": f"""
def has(cells, word):
    blanks = str.maketrans(dict.fromkeys({SEPARATORS!r}, " "))
    found = [isinstance(cell, str) and word in cell.lower().translate(blanks).split(" ") for cell in cells]
    return np.array(found, float)""",
}
OF_CLASSES = """
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def predict(rows):
    return np.array(CLASSES)[predict_proba(rows).argmax(axis=1)]"""


class _Python(Spelling):
    functions: Mapping[str, str] = {
        **{
            name: f"np.{name}({{all}})" for name in ("abs", "log", "log1p", "exp", "sqrt", "sin", "cos", "tanh", "clip")
        },
        "isna": "one(pd.isna({0}))",
        "fillna": "fill({all})",
        "weekday": "calendar({0}).day_name().str[:3].to_numpy(object)",
        "month": "calendar({0}).month_name().str[:3].to_numpy(object)",
        "hour": "calendar({0}).hour.to_numpy(float)",
    }

    def text(self, text: str) -> str:
        return repr(text)

    def date(self, days: float) -> str:
        return f"days({as_date(days)!r})"

    def column(self, name: str) -> str:
        return f"x[{name!r}]"

    def call(self, name: str, parts: tuple[Node, ...]) -> str:
        if name not in ("max", "min"):
            return super().call(name, parts)
        rest = self.call(name, parts[1:]) if parts[2:] else self.of(parts[1])
        return f"np.{name}imum({self.of(parts[0])}, {rest})"

    def among(self, sought: Node, members: list[Node]) -> str:
        return f"one(pd.Series({self.of(sought)}).isin([{', '.join(map(self.of, members))}]))"

    def flag(self, conditions: list[str]) -> str:
        return "*".join(f"one({each})" for each in conditions)

    def chain(self, node: Node) -> str:
        """A long sum has a line for each term."""
        if node.value[0] not in SUMS or len(node.value) < 2:
            return super().chain(node)
        terms = (
            f"\n        {sign} {self.summand(part)}" for sign, part in zip(node.value, node.parts[1:], strict=True)
        )
        return f"(\n        {self.summand(node.parts[0])}{''.join(terms)}\n    )"


def written(formula: Formula, inputs: Inputs) -> str:
    fills = _fills(formula)
    readers = "".join(f"        {name!r}: {_reader(name, inputs, fills.get(name))},\n" for name in inputs.kinds)
    parts = {label: _Python().of(_unfilled(part, fills)) for label, part in formula.parts.items()}
    start = f"    x = {{\n{readers}    }}\n"
    if formula.labels:
        labels = dict(sorted(zip(as_given(formula.labels), formula.labels, strict=True)))
        scores = "".join(
            f"    scores[:, {place}] = {parts[label]}\n"
            for place, label in enumerate(labels.values())
            if label in parts
        )
        body = (
            f"CLASSES = {list(labels)!r}\n\n\n"
            f'def predict_proba(rows):\n    """A column for each of CLASSES."""\n{start}'
            f"    scores = np.zeros((len(rows), len(CLASSES)))\n{scores}{OF_CLASSES[1:]}"
        )
    else:
        body = f"def predict(rows):\n{start}    return np.zeros(len(rows)) + {parts.get(None, _Python().of(ZERO))}"
    used = [code for name, code in HELPERS.items() if re.search(rf"\b{name}\(", body)]
    return "\n\n".join([HEAD, body, *used]) + "\n"


def _reader(name: str, inputs: Inputs, fill: float | None) -> str:
    cells, kind = f"rows[{name!r}]", inputs.kinds[name]
    code = {"number": f"numbers({cells})", "category": f"texts({cells})"}.get(kind)
    code = code or f"days({cells}, {inputs.date_formats.get(name, 'ISO8601')!r})"
    return code if fill is None else f"fill({code}, {fill:.15g})"


def _fills(formula: Formula) -> dict[str, float]:
    """Of the columns that have the same fill wherever they stand, which then needs saying only once."""
    nodes = [node for part in formula.parts.values() for node in walk(part)]
    found = {}
    for name in formula.columns:
        own = [node.parts[1] for node in nodes if node.value == "fillna" and node.parts[:1] == (Node("column", name),)]
        if (
            len(own) == nodes.count(Node("column", name))
            and all(each == own[0] for each in own)
            and isinstance(own[0].value, float)
        ):
            found[name] = own[0].value
    return found


def _unfilled(node: Node, fills: Mapping[str, float]) -> Node:
    if (
        node.kind == "call"
        and node.value == "fillna"
        and node.parts[0].kind == "column"
        and node.parts[0].value in fills
    ):
        return node.parts[0]
    return node._replace(parts=tuple(_unfilled(part, fills) for part in node.parts))
