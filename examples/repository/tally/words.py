def words_in(text: str) -> list[str]:
    """In lower case, without the marks around them."""
    words = []
    for part in text.split():
        word = part.strip(".,;:!?").lower()
        if word:
            words = [*words, word]
    return words
