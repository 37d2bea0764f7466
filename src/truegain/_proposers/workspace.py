"""A brief as a folder, for agents, commands and people, and their proposal read back from it."""

import json
from pathlib import Path
from urllib.parse import quote

from truegain._core.hashing import digest
from truegain._core.records import Brief, Rationale
from truegain._proposers.designer import brief_text, summary
from truegain._proposers.proposal_text import BLANK, BadProposal, parse_rationale

MAX_FILE_BYTES = 1_000_000
RATIONALE = "rationale/rationale.md"


def candidate_path(brief: Brief) -> str:
    return f"candidate/{brief.filename}"


def write_workspace(brief: Brief, folder: Path, template: str) -> dict[str, str]:
    """Fill a new folder. Returns `brief.md` and `manifest.json`, which together say what was shown."""
    files = {
        "brief.md": brief_text(brief, template, workspace=True),
        RATIONALE: str(BLANK),
        candidate_path(brief): brief.source,
    }
    kinds = {}
    for trial in brief.history:
        files[f"history/{trial.number:03}/trial.md"] = summary(trial, brief.metric) + "\n"
        for name, text in trial.files.items():
            path = f"history/{trial.number:03}/{quote(name, safe=' ')}"
            files[path], kinds[path] = text, trial.kinds.get(name)
    files["manifest.json"] = _manifest(brief, files, kinds)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8", newline="")
    return {name: files[name] for name in ("brief.md", "manifest.json")}


def read_rationale(folder: Path) -> Rationale:
    return parse_rationale(_read(folder, RATIONALE))


def read_candidate(folder: Path, brief: Brief) -> str:
    source = _read(folder, candidate_path(brief))
    if not source.strip():
        raise BadProposal(f"{candidate_path(brief)} is empty.")
    if not is_edited(folder, brief):
        raise BadProposal(f"{candidate_path(brief)} was not edited.")
    return source


def is_edited(folder: Path, brief: Brief) -> bool:
    return _read(folder, candidate_path(brief)).splitlines() != brief.source.splitlines()


def _manifest(brief: Brief, files: dict[str, str], kinds: dict[str, str | None]) -> str:
    manifest = {
        "version": 1,
        "candidate": candidate_path(brief),
        "rationale": RATIONALE,
        "parent": brief.parent,
        "trials_left": brief.trials_left,
        "slot": brief.slot,
        "metric": {"name": brief.metric.name, "minimise": brief.metric.minimise},
        "facts": dict(brief.facts),
        "trials": [{"number": t.number, "parent": t.parent, "score": t.score, "error": t.error} for t in brief.history],
        "files": {path: {"sha256": digest(files[path]), "kind": kinds.get(path)} for path in sorted(files)},
    }
    return json.dumps(manifest, indent=2) + "\n"


def _read(folder: Path, name: str) -> str:
    """We may read more than the proposer may, so a link must not lend it our rights."""
    path = folder / name
    if path.is_symlink() or path.parent.is_symlink() or (path.is_file() and path.stat().st_nlink > 1):
        raise BadProposal(f"{name} is a link, and links are not followed.")
    if not path.is_file():
        raise BadProposal(f"There is no file {name} in the workspace.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadProposal(f"{name} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadProposal(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise BadProposal(f"{name} cannot be read: {error.strerror}.") from None
