"""Taking a folder's winner home: into the working tree, or onto a branch with a commit for each step."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from truegain._api.jobs import finished_search
from truegain._core import patches
from truegain._core.patches import Misfit, Texts
from truegain._core.results import SearchResult
from truegain._errors import BadInput
from truegain._git import git, listed_paths
from truegain._history import History, Search, Trial
from truegain._results.result import result
from truegain._sandbox import scratch_folder
from truegain._text import clipped, harmless, number

UNCOMMITTED = "Keep the uncommitted changes to the files that the search edited"


@dataclass(frozen=True)
class Applied:
    folder: str
    files: list[str]
    branch: str | None
    commits: int
    conclusion: str | None
    sentence: str


def apply(history: History, branch: str | None) -> Applied:
    """Nothing is written until all of it is known to fit."""
    search, root, found = finished_search(history), history.frozen.home, result(history)
    assert isinstance(found, SearchResult)
    line = [(trial, history.ledger.text(trial.candidate or "")) for trial in _line(search)]
    if not line[-1][1].startswith(patches.HEADING):
        raise BadInput("This run improved one file, and no folder. Its winner is in the run folder, to copy.")
    paths = sorted({each.path for _, patch in line for each in patches.read(patch)})
    now = {path: _text(root, path) for path in paths}
    try:
        steps = [(trial, now | patches.applied(patch, now.get)) for trial, patch in (line if branch else line[-1:])]
    except Misfit as flaw:
        raise BadInput(
            f"Nothing was changed: the patch {flaw}. Either it is applied already, or that file has moved on since "
            f"the run. To merge it by hand: git apply --reject {history.ledger.folder / 'best.patch'}"
        ) from None
    changed = {path: text for path, text in steps[-1][1].items() if text != now[path]}
    commits = []
    if branch and changed:
        messages = [_message(search, trial, found.sentence if trial is search.best else "") for trial, _ in steps]
        commits = _commit(
            root, branch, [(UNCOMMITTED, now), *zip(messages, (texts for _, texts in steps), strict=True)]
        )
    _write(root, changed)
    if commits:
        git(root, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
        git(root, "reset", "-q", "--", *(f":(literal){path}" for path in paths))
    return Applied(
        str(root), sorted(changed), branch if commits else None, len(commits), found.conclusion, found.sentence
    )


def _line(search: Search) -> list[Trial]:
    """From the start to the winner."""
    line = [search.best]
    while (parent := line[0].parent) is not None:
        line.insert(0, search.trials[parent])
    return line


def _text(root: Path, path: str) -> str | None:
    if (root / path).resolve() != root / path:
        raise BadInput(f"Nothing was changed: {path} is a link now, or leads outside {root}.")
    try:
        return (root / path).read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def _write(root: Path, changed: Texts) -> None:
    for path, text in changed.items():
        if text is None:
            (root / path).unlink()
            with suppress(OSError):
                os.removedirs((root / path).parent)
        else:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode(errors="surrogateescape"))


def _message(search: Search, trial: Trial, verdict: str) -> str:
    if not trial.rationale or trial.parent is None:
        return "Start from the search's first candidate"
    subject = clipped(" ".join(trial.rationale.edit.split()), 72)
    moved = f"{number(search.trials[trial.parent].score)} to {number(trial.score)}"
    score = f"Trial {trial.number}: in the search, {search.metric.name} went from {moved}."
    return harmless(f"{subject}\n\n{trial.rationale}\n{score}\n{verdict}")


def _commit(root: Path, branch: str, steps: Sequence[tuple[str, Texts]]) -> list[str]:
    """Through an index of its own, so that the user's staged and unstaged work stays as it is."""
    git(root, "check-ref-format", "--branch", branch)
    prefix, head = (_said(root, "rev-parse", word) for word in ("--show-prefix", "HEAD"))
    commits: list[str] = []
    with scratch_folder() as scratch:
        index = {"GIT_INDEX_FILE": str(scratch / "index")}
        git(root, "read-tree", head, env=index)
        for message, texts in steps:
            entries = b"".join(_entry(root, prefix, path, text) for path, text in texts.items())
            git(root, "update-index", "-z", "--index-info", given=entries, env=index)
            if (tree := _said(root, "write-tree", env=index)) != _said(root, "rev-parse", f"{head}^{{tree}}"):
                commits.append(head := _said(root, "commit-tree", tree, "-p", head, given=message.encode()))
    git(root, "branch", "--", branch, head)
    return commits


def _entry(root: Path, prefix: str, path: str, text: str | None) -> bytes:
    content = (text or "").encode(errors="surrogateescape")
    blob = _said(root, "hash-object", "-w", "--stdin", f"--path={path}", given=content)
    known = listed_paths(root, "ls-files", "--stage", "--", f":(literal){path}")
    mode = "0" if text is None else known[0].split()[0] if known else "100644"
    return os.fsencode(f"{mode} {blob}\t{prefix}{path}\0")


def _said(root: Path, *words: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    return os.fsdecode(git(root, *words, given=given, env=env)).rstrip("\n")
