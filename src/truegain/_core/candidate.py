"""What is being improved: some files, by their paths."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass

from truegain._core.hashing import canonical, digest

TREE = "tree:"  # begins the hash of a candidate that is more than its main file
MOST_DIFF_LINES = 2_000


@dataclass(frozen=True)
class Candidate:
    files: Mapping[str, str]
    main: str  # the file that a proposal replaces, and in the common case the only one

    @classmethod
    def of(cls, path: str, text: str) -> "Candidate":
        return cls({path: text}, path)

    @property
    def text(self) -> str:
        return self.files[self.main]

    @property
    def manifest(self) -> str:
        """Each path with the hash of its text. The ledger stores a text once, however many candidates hold it."""
        return canonical({path: digest(text) for path, text in self.files.items()})

    @property
    def hash(self) -> str:
        """A lone file is named by its text, so it needs no manifest."""
        return digest(self.text) if list(self.files) == [self.main] else TREE + digest(self.manifest)

    def diff(self, parent: "Candidate") -> str:
        """What changed since the parent, for a person to read."""
        lines: list[str] = []
        for path in sorted({*parent.files, *self.files}):
            old, new = (each.files.get(path, "").splitlines()[:MOST_DIFF_LINES] for each in (parent, self))
            lines += difflib.unified_diff(old, new, path, path, n=1, lineterm="")
        return "\n".join(lines)
