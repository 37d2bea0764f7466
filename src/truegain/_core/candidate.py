"""What is being improved: one file's text or, for a folder, a patch to it."""

import difflib
from dataclasses import dataclass

from truegain._core import patches
from truegain._core.hashing import digest

MOST_DIFF_LINES = 2_000


@dataclass(frozen=True)
class Candidate:
    name: str
    text: str

    @property
    def hash(self) -> str:
        return digest(self.text)

    def diff(self, parent: "Candidate") -> str:
        """What changed since the parent, for a person to read."""
        if self.name == patches.FILENAME and self.text.startswith(patches.HEADING):
            return patches.between(parent.text, self.text)
        old, new = (each.text.splitlines()[:MOST_DIFF_LINES] for each in (parent, self))
        return "\n".join(difflib.unified_diff(old, new, self.name, self.name, n=1, lineterm=""))
