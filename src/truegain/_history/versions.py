"""What differs between two sets of versions that a run has met."""

from collections.abc import Iterator

from truegain._core.events import Registered, Upgraded


def version_changes(before: Registered | Upgraded, after: Registered | Upgraded) -> Iterator[str]:
    old, new = ({"truegain": each.version, **each.libraries} for each in (before, after))
    for name, version in old.items():
        if new.get(name) != version:
            yield f"{name} {version} became {new.get(name, 'absent')}"
