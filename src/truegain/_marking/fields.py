"""JSON objects, compared field by field."""

import json
import re
from collections.abc import Collection
from typing import Any

from truegain._marking.numbers import bare_number
from truegain._marking.replies import folded

FIELD = "field."  # begins the name of a field's own score
MOST_FIELDS = 50  # that get one: the commonest
MOST_DEPTH = 20  # deeper values are compared whole


def fields_in(reply: str) -> dict[str, Any] | None:
    """The values of the reply's last JSON object, each under its path, such as `address.city`."""
    found, end = None, 0
    for opening in re.finditer(r'\{\s*["}]', reply):
        if opening.start() >= end:
            try:
                found, end = json.JSONDecoder().raw_decode(reply, opening.start())
            except json.JSONDecodeError as error:
                found, end = None, error.pos
            except (ValueError, RecursionError):
                return None
    return None if found is None else _flat(found, "")


def share_right(given: dict[str, Any], truth: dict[str, Any], asked: Collection[str], tolerance: float) -> float:
    """A field that is `asked` of other items, and made up for this one, counts as wrong."""
    names = {*truth, *(name for name in given if name in asked and given[name] is not None)}
    if not names:
        return 1.0
    return sum(is_same(given.get(name), truth.get(name), tolerance) for name in names) / len(names)


def _flat(value: dict[str, Any], prefix: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, each in value.items():
        if isinstance(each, dict) and each and prefix.count(".") < MOST_DEPTH:
            fields |= _flat(each, f"{prefix}{name}.")
        else:
            fields[prefix + name] = each
    return fields


def is_same(given: Any, truth: Any, tolerance: float) -> bool:
    if type(truth) in (int, float) and (right := bare_number(str(truth))):
        number = bare_number(str(given))
        return number is not None and number.is_close(right, tolerance)
    return _spelled(given) == _spelled(truth)


def _spelled(value: Any) -> str:
    return folded(value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False))
