def commonest(words: list[str], how_many: int) -> list[tuple[str, int]]:
    """Each with its count. Ties are in the order of the alphabet."""
    counts = {word: words.count(word) for word in set(words)}
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:how_many]
