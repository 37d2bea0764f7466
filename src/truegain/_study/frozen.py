"""Freezing a plan with its files and prompts, and naming what has changed since."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from truegain._context import Context
from truegain._errors import BadInput
from truegain._records import canonical, digest
from truegain._study.history import INFO, History
from truegain._study.plan import Plan
from truegain._study.setup import Setup
from truegain._version import __version__

PLAN_FILE = "plan.json"
OUTPUTS = (PLAN_FILE, "report.html", "best.py", "memory.json")
NO_PART_OF_THE_RESULT = ("concurrency", "reply_seconds", "retry_seconds")
RULES = [
    "The winner is the earliest trial with the best search score among those that may win.",
    "The holdout is scored once, after every search has ended.",
    "A winner that fails on the holdout scores as its baseline. No search is left out.",
    "Differences are paired, and totalled by unit: exact McNemar for 0/1 items, otherwise a t-test.",
    "Arms are compared by the larger p of a t-test corrected for shared rows and a sign-flip test.",
    "Tests are two-sided at 0.05, after Holm's correction over the hypotheses.",
    "Equivalence needs the 90% interval inside the registered margin.",
]


def register(history: History, plan: Plan, context: Context, setups: Mapping[tuple[str, str], Setup]) -> None:
    """Freeze the plan, or make sure that it is the one that is frozen already."""
    folder, put = history.ledger.folder, history.ledger.put
    changed = list(_changes(history, plan, context)) if history.frozen else []
    if changed and not (history.stopped and history.untouched):
        raise BadInput(
            f"{folder} holds another plan: {'; '.join(changed[:5])}. "
            "A run cannot be changed or extended. Undo that to resume it, or name a new folder with --out."
        )
    if not history.frozen and (taken := [name for name in OUTPUTS if (folder / name).exists()]):
        raise BadInput(f"{folder} is no run folder, and its {taken[0]} would be overwritten. Name another.")
    if changed or not history.frozen:
        settings = _settings(plan)
        frozen = {
            # Stored JSON has its keys sorted, and the order of the arms matters.
            "arms": list(settings.pop("arm").items()),
            "settings": settings,
            "files": {name: put(path.read_bytes()) for name, path in context.files.items()},
            "prompts": {name: put(text) for name, text in context.prompts.items()},
            "setups": [
                {"task": task, "arm": arm, "start": put(it.start), "info": put(INFO.dump_json(it.task.info))}
                for (task, arm), it in setups.items()
            ],
            "rules": RULES,
        }
        home = os.path.relpath(context.folder.resolve(), folder.resolve())
        history.record("plan", **frozen, hash=plan_hash(frozen), home=home, version=__version__)
    if changed or not (folder / PLAN_FILE).exists():
        write_whole(folder / PLAN_FILE, plan_text(history))


def plan_hash(frozen: Mapping[str, Any]) -> str:
    return digest(canonical([frozen[key] for key in ("settings", "arms", "files", "prompts", "setups", "rules")]))


def plan_text(history: History) -> str:
    shown = {key: value for key, value in history.frozen.items() if key != "home"}
    return json.dumps({"hash": shown["hash"]} | shown, indent=2, ensure_ascii=False) + "\n"


def home(history: History) -> Path:
    """The folder that the plan's paths start from."""
    return (history.ledger.folder.resolve() / history.frozen["home"]).resolve()


def write_whole(path: Path, text: str) -> None:
    """A kill or a full disk leaves the old file or the new one, and never half of one."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8", errors="replace", newline="")
    draft.replace(path)


def _settings(plan: Plan) -> dict[str, Any]:
    # Caps are no part of the experiment: a stopped run goes on under higher ones.
    return plan.model_dump(mode="json", exclude={"caps"})


def _changes(history: History, plan: Plan, context: Context) -> Iterator[str]:
    old_files, new_files = history.frozen["files"], {}
    for name, path in context.files.items():
        with path.open("rb") as file:
            new_files[name] = hashlib.file_digest(file, "sha256").hexdigest()
        if new_files[name] != old_files.get(name) and (name in old_files or new_files[name] not in old_files.values()):
            yield f"the file {name} has changed" if name in old_files else f"the file {name} is new"
    old, new = dict(_flat(_settings(history.plan))), dict(_flat(_settings(plan)))
    for key in old | new:
        was, now = old.get(key), new.get(key)
        moved = was in old_files and old_files[was] == new_files.get(str(now))
        if was != now and not moved and key.rpartition(".")[2] not in NO_PART_OF_THE_RESULT:
            yield f"{key} was {'not set' if was is None else was} and is now {'not set' if now is None else now}"


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value:
        for index, inner in enumerate(value):
            yield from _flat(inner, f"{key}[{index + 1}]" if index else key)
    else:
        yield key, "empty" if value == [] else value
