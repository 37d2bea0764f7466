"""A brief as text: what the designer's template is given, and the rule by which it is shortened."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from truegain._context import Context, render
from truegain._core.records import Brief, Metric, SeenTrial
from truegain._core.repository import Repository
from truegain._options import Json
from truegain._proposers.fences import fenced
from truegain._proposers.proposal_text import BLANK


@dataclass(frozen=True)
class Detail:
    """How much of a brief is written out. The instructions and a parent of one file are always whole."""

    listed: int  # this many of the latest trials have their rationale and result
    opened: int  # and this many their files, besides the parent
    characters: int  # of each of those files


FILES_SHOWN = 6  # a folder's editable files get this many times the room of one
MOST_NAMED = 100
DETAILS = (
    Detail(listed=100, opened=3, characters=20_000),
    Detail(listed=100, opened=1, characters=20_000),
    Detail(listed=30, opened=1, characters=6_000),
    Detail(listed=10, opened=0, characters=6_000),
    Detail(listed=5, opened=0, characters=2_000),
    Detail(listed=2, opened=0, characters=500),
    Detail(listed=0, opened=0, characters=0),
)


def designer_template(context: Context) -> str:
    """The template, tried once, so that a mistake in the user's own shows before the plan is frozen."""
    template = context.prompt("designer")
    start = SeenTrial(0, None, None, 0.0, None, {}, {"candidate.py": ""}, {})
    brief_text(Brief("", Metric("score"), "candidate.py", {}, (start,), 0, 1), template)
    return template


def ever_shorter(brief: Brief, template: str) -> Iterator[str]:
    """The brief for a chat model at each level of detail, the longest first."""
    previous = None
    for detail in DETAILS:
        if (text := brief_text(brief, template, detail)) != previous:
            yield text
        previous = text


def brief_text(brief: Brief, template: str, detail: Detail = DETAILS[0], *, workspace: bool = False) -> str:
    count = len(brief.history)
    listed = [t for t in brief.history if t.number == brief.parent or t.number >= count - detail.listed]
    return render(
        template,
        instructions=brief.instructions.strip(),
        metric=brief.metric,
        filename=brief.filename,
        language=_language(brief.filename),
        parent=brief.parent,
        source=fenced(brief.source, _language(brief.filename)),
        trials=[_entry(trial, brief, detail) for trial in listed],
        left_out=count - len(listed),
        trials_left=brief.trials_left,
        slot=brief.slot + 1,
        slots=brief.slots,
        blank_rationale=str(BLANK).strip(),
        workspace=workspace,
        folder=brief.repository and _folder(brief.repository, brief.source, 0 if workspace else detail.characters),
    )


def summary(trial: SeenTrial, metric: Metric) -> str:
    """A trial's result and rationale, as far as the arm sees them."""
    scores = {**({} if trial.score is None else {metric.name: trial.score}), **trial.metrics}
    lines = [
        "The starting candidate." if trial.parent is None else f"An edit of trial {trial.parent}.",
        str(trial.rationale or "").strip(),
        scores and "Result: " + ", ".join(f"{name} {value:.6g}" for name, value in scores.items()),
        trial.error and f"Error: {trial.error}",
    ]
    return "\n".join(line for line in lines if line)


def _entry(trial: SeenTrial, brief: Brief, detail: Detail) -> Json:
    is_parent = trial.number == brief.parent
    is_opened = detail.characters and (is_parent or trial.number >= len(brief.history) - detail.opened)
    whole = None if brief.repository and trial.number else brief.filename  # which stands in a section of its own
    names = [name for name in sorted(trial.files) if is_opened and not (is_parent and name == whole)]
    # Only the parent's text is fenced as code, so that nothing else is taken for the file to edit.
    files = {name: fenced(_clipped(trial.files[name], detail.characters), "text") for name in names}
    return {"number": trial.number, "summary": summary(trial, brief.metric), "files": files}


def _folder(repository: Repository, patch: str, characters: int) -> Json:
    """The files that fit, whole: first those that may be edited, and of those first the ones that have been."""
    changed, editable = repository.changes(patch), repository.texts(patch)
    shown = _fitting(editable, FILES_SHOWN * characters, first=changed)
    frozen = _fitting(repository.frozen, characters)
    return {
        "patterns": ", ".join(f"`{pattern}`" for pattern in repository.patterns),
        "editable": shown,
        "frozen": frozen,
        "other_editable": _names(editable.keys() - shown.keys()),
        "other_frozen": _names(repository.frozen.keys() - frozen.keys()),
    }


def _fitting(texts: Mapping[str, str], room: int, first: Collection[str] = ()) -> dict[str, str]:
    found = {}
    for path in sorted(texts, key=lambda path: (path not in first, path.count("/"), len(texts[path]))) if room else ():
        if (size := len(path) + len(texts[path]) + 20) <= room:
            found[path], room = fenced(texts[path], _language(path)), room - size
    return dict(sorted(found.items()))


def _names(paths: Collection[str]) -> str:
    nearest = sorted(paths, key=lambda path: (path.count("/"), path))[:MOST_NAMED]
    return ", ".join(sorted(nearest)) + f", and {len(paths) - MOST_NAMED:,} more" * (len(paths) > MOST_NAMED)


def _clipped(text: str, characters: int) -> str:
    """Both ends, because a table's header is at one and a traceback's cause at the other."""
    if len(text) <= characters:
        return text
    head, tail = text[: characters * 3 // 4], text[-(characters // 4) :]
    return f"{head}\n[{len(text) - characters:,} characters left out]\n{tail}"


def _language(filename: str) -> str:
    suffix = PurePath(filename).suffix[1:]
    return "python" if suffix == "py" else suffix
