"""Version 1 of the rules, frozen."""

import random

from truegain._tasks.labelled.item import Item


def unit_of(text: str) -> str:
    return " ".join(text.casefold().split())


def hold_out(items: list[Item], share: float) -> tuple[list[Item], list[Item]]:
    return carve(items, share * len(items))


def carve(items: list[Item], wanted: float) -> tuple[list[Item], list[Item]]:
    units = list(dict.fromkeys(item.unit for item in random.Random("split").sample(items, len(items))))
    taken = set(units[: round(wanted * len(units) / max(len(items), 1))])
    return [item for item in items if item.unit not in taken], [item for item in items if item.unit in taken]
