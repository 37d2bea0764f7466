"""The Pareto front of a loss against a cost."""

from collections.abc import Mapping


def front(points: Mapping[int, tuple[float, float]]) -> list[int]:
    """The keys of the (loss, cost) points that no other beats on both, best loss first."""
    kept: list[int] = []
    for key in sorted(points, key=lambda key: points[key]):
        if not kept or points[key][1] < points[kept[-1]][1]:
            kept.append(key)
    return kept
