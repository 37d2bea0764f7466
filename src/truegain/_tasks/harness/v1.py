"""Version 1 of the rules, frozen."""

import random
import re

from truegain._core.records import SeenTrial
from truegain._tasks.frozen_model.item import Item
from truegain._tasks.harness.cues import Cues


def unit_of(text: str) -> str:
    return " ".join(text.casefold().split())


def hold_out(items: list[Item], share: float) -> tuple[list[Item], list[Item]]:
    return carve(items, share * len(items))


def carve(items: list[Item], wanted: float) -> tuple[list[Item], list[Item]]:
    units = list(dict.fromkeys(item.unit for item in random.Random("split").sample(items, len(items))))
    taken = set(units[: round(wanted * len(units) / max(len(items), 1))])
    return [item for item in items if item.unit not in taken], [item for item in items if item.unit in taken]


def read_cues(trial: SeenTrial) -> Cues:
    """Its outcomes hold no data, so the built-in proposer reads their text."""
    return Cues(
        confusion=_line(trial, "confusions.txt", "- "),
        dead_mechanism=_line(trial, "mechanisms.txt", "Dead mechanism"),
        tokens=_line(trial, "tokens.txt", "Each item took"),
    )


def _line(trial: SeenTrial, name: str, start: str) -> str | None:
    found = re.search(rf"^{start}.*", trial.files.get(name, ""), re.MULTILINE)
    return found[0].removeprefix("- ")[:300] if found else None
