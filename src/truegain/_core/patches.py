"""Patches that `git apply` takes: written from texts, read back, and applied exactly.

They are plain unified diffs. With git's own headers, `git apply` in a subfolder of a repository would skip every
file in silence. Only an empty file needs those headers, since it has no lines to show.
"""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

FILENAME = "changes.patch"
HEADING = "Changes to the folder whose hash is "  # git passes over what comes before the first file
NO_FILE = "/dev/null"
NO_NEWLINE = "\\ No newline at end of file\n"
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_EMPTY_FILE = re.compile(r"diff --git a/(.+) b/\1\n(new|deleted) file mode \d+\n(?!index \w+\.\.\w+\n---|---)")
_UNKNOWN = "\0"  # begins a line that no patch shows. Text files hold none

Texts = Mapping[str, str | None]  # by path, with None for a file that is not there


class Misfit(Exception):
    """A patch or an edit does not apply. The message completes "it …"."""


@dataclass
class Hunk:
    start: int  # the index of its first old line
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    last: str = ""  # the sign of its last line

    @property
    def ends_file(self) -> bool:
        """Else unchanged lines would follow its last change."""
        return self.last != " "

    @property
    def last_sides(self) -> list[list[str]]:
        return {" ": [self.old, self.new], "-": [self.old], "+": [self.new]}.get(self.last, [])


@dataclass
class FilePatch:
    path: str
    adds: bool
    deletes: bool
    hunks: list[Hunk] = field(default_factory=list)

    def applied(self, text: str | None) -> str | None:
        if self.adds != (text is None):
            raise Misfit(f"adds {self.path}, which exists" if self.adds else f"edits {self.path}, which is missing")
        old, new, done, shift = lines(text or ""), [], 0, 0
        for hunk in self.hunks:
            if (start := _place(hunk, old, hunk.start + shift, done)) is None:
                raise Misfit(f"does not fit {self.path} near line {hunk.start + 1}")
            new += old[done:start] + hunk.new
            done, shift = start + len(hunk.old), start - hunk.start
        if self.deletes and (new or old[done:]):
            raise Misfit(f"deletes {self.path}, which holds other lines")
        return None if self.deletes else "".join(new + old[done:])


def lines(text: str) -> list[str]:
    """As git counts them: only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def written(old: Texts, new: Texts, context: int = 3) -> str:
    """The patch that gives each path of `new` its text there."""
    changed = [path for path in sorted(new) if new[path] != old.get(path)]
    parts = [line for path in changed for line in _diff(path, old.get(path), new[path], context)]
    for path in changed:
        if not (new[path] or old.get(path)):
            parts.append(f"diff --git a/{path} b/{path}\n{'deleted' if path in old else 'new'} file mode 100644\n")
    return "".join(parts)


def read(patch: str) -> list[FilePatch]:
    files, before = list[FilePatch](), None
    rest = iter(lines(patch))
    for line in rest:
        if line.startswith("--- "):
            before = _path(line)
        elif line.startswith("+++ ") and before:
            after = _path(line)
            files.append(FilePatch(before if after == NO_FILE else after, before == NO_FILE, after == NO_FILE))
        elif (heading := _HUNK.match(line)) and files:
            files[-1].hunks.append(_hunk(heading, rest))
        elif line.startswith("\\") and files and files[-1].hunks:  # after a hunk's last line
            _drop_newline(files[-1].hunks[-1])
    empty = [FilePatch(path, how == "new", how == "deleted") for path, how in _EMPTY_FILE.findall(patch)]
    return files + empty


def applied(patch: str, text_of: Callable[[str], str | None]) -> dict[str, str | None]:
    """The new text of each file that the patch touches."""
    changed: dict[str, str | None] = {}
    for each in read(patch):
        changed[each.path] = each.applied(changed[each.path] if each.path in changed else text_of(each.path))
    return changed


def between(first: str, second: str) -> str:
    """From one patch's result to another's. The two show every line in which their results can differ."""
    shown: dict[str, dict[int, str]] = {}
    for each in (*read(first), *read(second)):
        if not each.adds:
            known = shown.setdefault(each.path, {})
            known.update(pair for hunk in each.hunks for pair in enumerate(hunk.old, hunk.start))
    start = {
        path: "".join(known.get(n, f"{_UNKNOWN}{n}\n") for n in range(max(known, default=-1) + 1))
        for path, known in shown.items()
    }
    old, new = (start | applied(patch, start.get) for patch in (first, second))
    present = {path: text for path, text in old.items() if text is not None}
    return re.sub(rf"{_UNKNOWN}\d+", "…", written(present, dict.fromkeys(old) | new, context=2))


def _diff(path: str, old: str | None, new: str | None, context: int) -> Iterator[str]:
    names = (NO_FILE if old is None else f"a/{path}", NO_FILE if new is None else f"b/{path}")
    # Without the tab, what follows a blank is taken for a date.
    before, after = (f"{name}\t" if " " in name else name for name in names)
    for line in difflib.unified_diff(lines(old or ""), lines(new or ""), before, after, n=context):
        yield line if line.endswith("\n") else f"{line}\n{NO_NEWLINE}"


def _path(line: str) -> str:
    return re.sub(r"^[ab]/", "", line[4:].rstrip("\r\n").partition("\t")[0])


def _hunk(heading: re.Match[str], rest: Iterator[str]) -> Hunk:
    old, new = (int(count or 1) for count in heading.group(2, 3))
    hunk = Hunk(int(heading[1]) - bool(old))
    while len(hunk.old) < old or len(hunk.new) < new:
        line = next(rest, "")
        if line.startswith("\\"):
            _drop_newline(hunk)
        elif line.startswith((" ", "-", "+")):
            hunk.last = line[0]
            for side in hunk.last_sides:
                side.append(line[1:])
        else:
            raise Misfit("is no whole patch: a hunk is shorter than its heading says")
    return hunk


def _drop_newline(hunk: Hunk) -> None:
    for side in hunk.last_sides:
        side[-1] = side[-1].removesuffix("\n")


def _place(hunk: Hunk, old: list[str], expected: int, first: int) -> int | None:
    """Where it was made, or else the only other place that fits."""
    last = len(old) - len(hunk.old)
    starts = range(max(first, last) if hunk.ends_file else first, last + 1)
    if expected in starts and old[expected : expected + len(hunk.old)] == hunk.old:
        return expected
    fitting = [start for start in starts if old[start : start + len(hunk.old)] == hunk.old]
    return fitting[0] if len(fitting) == 1 and hunk.old else None
