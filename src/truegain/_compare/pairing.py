"""Set two systems' results side by side, by id, and name whatever has no partner."""

from dataclasses import dataclass
from typing import NamedTuple

from truegain._compare.results import NO_SEED, System, in_order, listed
from truegain._errors import BadInput


class Pair(NamedTuple):
    reference: float
    other: float
    unit: str


@dataclass(frozen=True)
class Pairing:
    items: list[Pair]  # each item's mean over its seeds
    by_seed: dict[str, list[Pair]]  # empty unless there are several seeds
    left_out: list[str]
    warnings: list[str]


def pair(reference: System, other: System) -> Pairing:
    ids = in_order(reference.scores.keys() | other.scores.keys())
    units = _units(reference, other, ids)
    items, left_out = [], []
    for item in ids:
        first, second = reference.scores.get(item, {}), other.scores.get(item, {})
        if reference.seeds == other.seeds:  # a seed that one side lacks would tilt the other's mean
            first, second = ({seed: own[seed] for seed in first if seed in second} for own in (first, second))
        if first and second:
            items.append(Pair(_mean(first), _mean(second), units[item]))
        else:
            left_out.append(item)
    if not items:
        raise BadInput(
            f"{reference.name} and {other.name} have no id with a result in both. "
            f"The first has {listed(reference.scores)}; the second has {listed(other.scores)}."
        )
    warnings = [*_gaps(reference, ids), *_gaps(other, ids), *_mismatches(reference, other)]
    return Pairing(items, _by_seed(reference, other, units), left_out, warnings)


def _mean(by_seed: dict[str, float]) -> float:
    return sum(sorted(by_seed.values())) / len(by_seed)  # sorted, so that rounding ignores the seeds' order


def _units(reference: System, other: System, ids: list[str]) -> dict[str, str]:
    """Either file may give the units. An item that has none is its own."""
    if clash := [item for item, unit in reference.units.items() if other.units.get(item, unit) != unit]:
        raise BadInput(f"{reference.name} and {other.name} put these ids in different units: {listed(clash)}.")
    given = reference.units | other.units
    return {item: f"unit {given[item]}" if item in given else f"id {item}" for item in ids}


def _by_seed(reference: System, other: System, units: dict[str, str]) -> dict[str, list[Pair]]:
    """The pairs under each shared seed. A file without seeds stands against each of the other's."""
    own = [system.seeds for system in (reference, other) if system.seeds != {NO_SEED}]
    if all(len(seeds) < 2 for seeds in own):
        return {}
    by_seed: dict[str, list[Pair]] = {seed: [] for seed in in_order(set.intersection(*own))}
    for item, unit in units.items():
        sides = reference.scores.get(item, {}), other.scores.get(item, {})
        for seed in by_seed.keys() & {*sides[0], *sides[1]}:
            first, second = (side.get(seed, side.get(NO_SEED)) for side in sides)
            if first is not None and second is not None:
                by_seed[seed].append(Pair(first, second, unit))
    return {seed: pairs for seed, pairs in by_seed.items() if pairs}


def _gaps(system: System, ids: list[str]) -> list[str]:
    counts = {item: len(system.scores.get(item, {})) for item in ids}
    absent = [item for item, count in counts.items() if not count]
    partial = [item for item, count in counts.items() if 0 < count < len(system.seeds)]
    return [
        f"{system.name} is missing {what} for {len(gaps):,} of {len(ids):,} ids: {listed(gaps)}. "
        "Missing results are left out, not counted as wrong."
        for what, gaps in (("the result", absent), ("some seeds", partial))
        if gaps
    ]


def _mismatches(reference: System, other: System) -> list[str]:
    both, warnings = f"{reference.name} and {other.name}", []
    if reference.seeds != other.seeds and max(len(reference.seeds), len(other.seeds)) > 1:
        unshared = listed((reference.seeds ^ other.seeds) - {NO_SEED})
        warnings.append(f"Only one of {both} has the seeds {unshared}. Each is averaged over its own seeds.")
    if changed := [item for item, text in reference.contents.items() if other.contents.get(item, text) != text]:
        warnings.append(
            f"In {both} these ids are different items, so the pairs may be wrong: {listed(changed)}. "
            "Was the data changed, or shuffled before it was numbered?"
        )
    return warnings
