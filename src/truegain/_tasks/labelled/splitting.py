"""Which items are held out. An item's side follows from its own text, so it stays when the file changes."""

import unicodedata

from truegain._core.hashing import seed_from
from truegain._tasks.labelled.item import Item


def unit_of(text: str) -> str:
    """Inputs that differ only in case, spacing or their last marks are one question."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.rstrip(".!?。 ") or folded


def hold_out(items: list[Item], share: float) -> tuple[list[Item], list[Item]]:
    """The rest, and about this share of the items."""
    return _parted(items, {item.unit for item in items if seed_from("holdout", item.unit) < share * 2**32})


def carve(items: list[Item], wanted: float) -> tuple[list[Item], list[Item]]:
    """The rest, and about so many items to validate on."""
    units = sorted({item.unit for item in items}, key=lambda unit: (seed_from("validation", unit), unit))
    return _parted(items, set(units[: round(wanted * len(units) / max(len(items), 1))]))


def _parted(items: list[Item], taken: set[str]) -> tuple[list[Item], list[Item]]:
    return [item for item in items if item.unit not in taken], [item for item in items if item.unit in taken]
