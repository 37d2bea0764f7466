def close_pairs(values: list[float], gap: float) -> int:
    """How many pairs of the values lie at most `gap` apart."""
    count = 0
    for index, first in enumerate(values):
        for second in values[index + 1 :]:
            count += abs(first - second) <= gap
    return count
