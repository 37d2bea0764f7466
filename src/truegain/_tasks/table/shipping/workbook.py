"""A formula as a workbook whose cells compute it. Each term has a column, so that it can be followed."""

import io
import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from truegain._errors import BadInput
from truegain._tasks.table.formula import SUMS, Formula, Node
from truegain._tasks.table.functions import MONTHS, SEPARATORS, WEEKDAYS
from truegain._tasks.table.shipping.inputs import STAND_INS, Inputs
from truegain._tasks.table.spelling import Spelling, holds_columns

DAY_OF_1970 = 25_569
MAX_CELL_CHARACTERS, MAX_TEXT_CHARACTERS = 8_192, 255  # Excel's
ROW = "\0"  # stands for a row's number
HELP = (
    "Put your rows under the first headings of the sheet 'rows', in place of the examples.",
    "Then fill the columns from 'prediction' to the right down, as far as your rows go.",
    "Those after the prediction are its working: the terms of the formula, one in each.",
    "Dates must be real dates. An empty cell stays empty.",
)


class _Excel(Spelling):
    """#N/A stands for NaN."""

    operators: Mapping[str, str] = {"**": "POWER({0},{1})", "//": "INT({0}/{1})", "%": "MOD({0},{1})"}
    functions: Mapping[str, str] = {
        **{name: name.upper() + "({all})" for name in ("max", "min", "abs", "exp", "sqrt", "sin", "cos", "tanh")},
        "clip": "MIN(MAX({0},{1}),{2})",
        "log": "LN({0})",
        "log1p": "LN(1+{0})",
        "isna": "IF(ISNA({0}),1,0)",
        "fillna": "_xlfn.IFNA({all})",
        "hour": "MOD(INT(ROUND({0}*86400,0)/3600),24)",
        "weekday": "CHOOSE(1+MOD(INT({0})+3,7)," + ",".join(f'"{name}"' for name in WEEKDAYS) + ")",
        "month": f"CHOOSE(MONTH({{0}}+{DAY_OF_1970})," + ",".join(f'"{name}"' for name in MONTHS) + ")",
    }

    def __init__(self, inputs: Inputs, columns: list[str], first_free: int) -> None:
        self._inputs, self._columns, self._first_free = inputs, columns, first_free
        self.working: dict[str, str] = {}  # each column's formula, by its heading

    def apart(self, heading: str, code: str) -> str:
        """The cell in which this is worked out."""
        self.working.setdefault(heading, code)
        return f"{get_column_letter(self._first_free + list(self.working).index(heading))}{ROW}"

    def text(self, text: str) -> str:
        pieces = [
            text[start : start + MAX_TEXT_CHARACTERS // 2]
            for start in range(0, len(text) or 1, MAX_TEXT_CHARACTERS // 2)
        ]
        return "&".join('"' + ILLEGAL_CHARACTERS_RE.sub("", piece).replace('"', '""') + '"' for piece in pieces)

    def date(self, days: float) -> str:
        return self.number(days)

    def column(self, name: str) -> str:
        cell, kind = f"{get_column_letter(1 + self._columns.index(name))}{ROW}", self._inputs.kinds[name]
        if kind == "category":
            gaps = ",".join(f"EXACT({cell},{self.text(each)})" for each in STAND_INS)
            return self.apart(f"{name}, as text", f'IF(OR({gaps}),NA(),{cell}&"")')
        value = f"ROUND(({cell}-{DAY_OF_1970})*86400,0)/86400" if kind == "date" else f"{cell}+0"
        return self.apart(f"{name}, as a number", f'IF({cell}="",NA(),{value})')

    def call(self, name: str, parts: tuple[Node, ...]) -> str:
        if name != "has":
            return super().call(name, parts)
        words = f"LOWER({self.of(parts[0])})"
        for separator in SEPARATORS[1:]:
            words = f'SUBSTITUTE({words},CHAR({ord(separator)})," ")'
        padded = self.apart(f"{parts[0].value}, as words", f'" "&{words}&" "')
        return f"IF(ISNUMBER(FIND({self.text(f' {parts[1].value} ')},{padded})),1,0)"

    def among(self, sought: Node, members: list[Node]) -> str:
        return self.flag([f"OR({','.join(self.compared(sought, '==', each) for each in members)})"])

    def compared(self, left: Node, sign: str, right: Node) -> str:
        if sign == "!=":  # which holds of an empty cell too
            return f"{self.flag([self.compared(left, '==', right)])}=0"
        if sign == "==" and self._inputs.is_text(left) and self._inputs.is_text(right):  # = would ignore the case
            return f"EXACT({self.of(left)},{self.of(right)})"
        return f"{self.of(left)}{'=' if sign == '==' else sign}{self.of(right)}"

    def flag(self, conditions: list[str]) -> str:
        return f"_xlfn.IFNA(IF(AND({','.join(conditions)}),1,0),0)"

    def chain(self, node: Node) -> str:
        if node.value[0] not in SUMS or len(node.value) < 2:
            return super().chain(node)
        cells = [
            self.apart(Spelling().of(part), self.of(part)) if holds_columns(part) else self.summand(part)
            for part in node.parts
        ]
        return "".join(sign + cell for sign, cell in zip(["", *node.value], cells, strict=True))


def written(formula: Formula, inputs: Inputs, sample: pd.DataFrame) -> bytes:
    columns = list(sample)
    excel = _Excel(inputs, columns, first_free=len(columns) + 2 + len(formula.labels))
    results = _of_classes(formula, excel) if formula.labels else {"prediction": excel.of(formula.parts[None])}
    headings, codes = [*columns, *results, *excel.working], [*results.values(), *excel.working.values()]
    if max(map(len, codes)) > MAX_CELL_CHARACTERS - 1_000:
        raise BadInput("A term of the formula is too long for a cell of a workbook. Export it as python or sql.")
    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "rows", "A2"
    for place, heading in enumerate(headings, 1):
        _put(sheet, 1, place, heading).font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(place)].width = min(max(len(heading) + 2, 12), 30)
    for row, cells in enumerate(sample.itertuples(index=False), 2):
        for place, (name, cell) in enumerate(zip(columns, cells, strict=True), 1):
            _put(sheet, row, place, _as_cell(cell, name in inputs.dates))
        for place, code in enumerate(codes, len(columns) + 1):
            sheet.cell(row, place, "=" + code.replace(ROW, str(row)))
    notes = book.create_sheet("how to use")
    for row, line in enumerate(HELP, 1):
        _put(notes, row, 1, line)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _of_classes(formula: Formula, excel: _Excel) -> dict[str, str]:
    scores = {
        label: excel.apart(f"log-odds of {label}", excel.of(formula.parts[label])) if label in formula.parts else "0"
        for label in formula.labels
    }
    highest = excel.apart("the highest log-odds", f"MAX({','.join(scores.values())})")
    total = excel.apart("the sum of the odds", "+".join(f"EXP({cell}-{highest})" for cell in scores.values()))
    place = "1" + "".join(
        f"+IF(MAX({','.join(list(scores.values())[:n])})<{highest},1,0)" for n in range(1, len(scores))
    )
    chances = {f"probability_{label}": f"EXP({cell}-{highest})/{total}" for label, cell in scores.items()}
    return {"prediction": f"CHOOSE({place},{','.join(map(excel.text, scores))})"} | chances


def _as_cell(value: Any, is_date: bool) -> object:
    if isinstance(value, float) and math.isnan(value):
        return None
    return datetime(1970, 1, 1) + timedelta(seconds=round(value * 86_400)) if is_date else value


def _put(sheet: Any, row: int, column: int, value: object) -> Any:
    """Text stays text, even if it begins with an equals sign."""
    cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value)
    if isinstance(value, str):
        cell.data_type = "s"
    return cell
