"""Finds the commonest words of a text."""

from tally.counting import commonest
from tally.words import words_in

__all__ = ["commonest", "words_in"]
