"""The marking that each version of the rules uses."""

from collections.abc import Sequence
from typing import Protocol

from truegain._marking import v1
from truegain._marking.mark import Mark
from truegain._marking.marker import NewestMarker
from truegain._marking.options import MarkingOptions
from truegain._tables import NEWEST_RULES


class Marker(Protocol):
    """`question` is the item's input, in which a multiple choice lists its options."""

    scoring: str
    labels: list[str] | None
    fields: Sequence[str]  # where the truths are JSON objects
    measures: Sequence[str]  # that each mark has
    assumptions: Sequence[str]  # what was guessed from the truths, and that the user should check

    def __call__(self, answer: str, truth: str, question: str = "") -> float:
        """From 0 to 1."""

    def mark(self, answer: str, truth: str, question: str = "") -> Mark:
        """The score, with all else that can be said of the answer."""

    def key(self, answer: str, question: str = "") -> object:
        """What two answers share if they are the same."""


class _FirstMarker(v1.Marker):
    fields: Sequence[str] = ()
    measures: Sequence[str] = ()
    assumptions: Sequence[str] = ()

    def __call__(self, answer: str, truth: str, question: str = "") -> float:
        return super().__call__(answer, truth)

    def mark(self, answer: str, truth: str, question: str = "") -> Mark:
        is_readable = not self.labels or self.key(answer) in map(self.key, self.labels)
        return Mark(self(answer, truth), is_readable=is_readable)

    def key(self, answer: str, question: str = "") -> object:
        return super().key(answer)


def marker_for(
    options: MarkingOptions, training: Sequence[str], known: Sequence[str], rules: int = NEWEST_RULES
) -> Marker:
    """The labels come from the `training` truths, and the scoring from all that are `known`."""
    if rules == 1:
        return _FirstMarker(options, training, known)
    return NewestMarker(options, training, known)
