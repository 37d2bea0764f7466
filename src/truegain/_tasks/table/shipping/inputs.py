"""The columns that an exported formula reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from truegain._tasks.table.formula import Node

STAND_INS = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL")  # for an empty cell


@dataclass(frozen=True)
class Inputs:
    kinds: Mapping[str, str]  # "number", "date" or "category"
    truths: Collection[str]  # numbers that the user writes as true and false
    date_formats: Mapping[str, str]
    dates: Collection[str]  # among all the features, read or not

    def is_text(self, node: Node) -> bool:
        match node:
            case Node("column", name):
                return self.kinds[name] == "category"
            case Node("call", "fillna", (value, _)):
                return self.is_text(value)
        return isinstance(node.value, str) and (node.kind == "constant" or node.value in ("weekday", "month"))
