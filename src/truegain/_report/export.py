"""A run as plain files."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from truegain._errors import BadInput
from truegain._report.figures import figures
from truegain._report.page import question
from truegain._report.tables import all_tables
from truegain._study import words
from truegain._study.history import History, Search, Trial
from truegain._study.result import result, trial_row
from truegain._tables import csv_text
from truegain._text import counted, harmless

MARKER = "result.json"
PACKET = ("model_text", "residuals")


def export(history: History, folder: Path) -> int:
    """Returns the number of files."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise BadInput(f"{folder} holds other files, which could be overwritten. Name another folder.")
    count = 0
    for name, content in _files(history, result(history)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
        count += 1
    return count


def _files(history: History, found: Mapping[str, Any]) -> Iterator[tuple[str, str | bytes]]:
    yield MARKER, _json(found)
    yield "summary.md", _summary(history, found)
    for name, frame in all_tables(history, found):
        if len(frame):
            yield f"tables/{name}.csv", csv_text(frame)
    for figure in figures(history, found):
        for kind in ("svg", "png"):
            yield f"figures/{figure.name}.{kind}", figure.saved(kind)
    for search in history.searches:
        own = (
            ""
            if history.plan.single
            else f"{search.number:03}-{_name(search.task)}-{_name(search.arm)}-{search.replicate}/"
        )
        for trial in search.shown:
            for name, text in _trial_files(history, search, trial):
                yield f"trials/{own}{trial.number:03}/{name}", text


def _trial_files(history: History, search: Search, trial: Trial) -> Iterator[tuple[str, str]]:
    row, text, outcome = trial_row(search, trial), history.ledger.text, trial.outcome
    yield "leaderboard.csv", csv_text(pd.json_normalize(row))
    usage = outcome and outcome.usage
    metadata = {
        "winner": trial is search.winner,
        "candidate": trial.candidate,
        "brief": trial.brief or None,
        "sealed_first": trial.sealed_first,
        "confinement": {"candidate": outcome and outcome.confinement, "proposer": trial.confinement or None},
        "usage": {"evaluation": usage and asdict(usage), "proposer": asdict(trial.usage)},
        "latency_seconds": usage.seconds / usage.calls if usage and usage.calls else None,
        "warnings": outcome.warnings if outcome else (),
    }
    yield "metadata.json", _json(row | metadata)
    if trial.candidate:
        yield _name(search.info.filename), text(trial.candidate)
    if trial.rationale:
        yield "rationale.md", str(trial.rationale)
    yield from ((f"proposer/{_name(name)}", text(blob)) for name, blob in trial.files.items())
    if outcome:
        yield from ((_name(name), text(blob)) for name, blob in outcome.files.items())
        yield from ((_name(each.name), text(each.text)) for each in outcome.evidence)
        if packet := [
            f"## {each.name}\n\n{_fenced(text(each.text))}" for each in outcome.evidence if each.kind in PACKET
        ]:
            yield "packet.md", "\n".join(packet)
        if (items := history.items(outcome)) is not None:
            yield "items.csv", csv_text(items.reset_index())


def _summary(history: History, found: Mapping[str, Any]) -> str:
    parts = [f"## {_prose(question(history))}"]
    if history.plan.single:
        rows = [[role, found[role]["search"], found[role]["holdout"]] for role in ("baseline", "best")]
        parts += [
            f"**{_prose(found['sentence'])}**",
            _table([found["metric"], "search (optimistic)", "holdout"], rows),
        ]
        parts += [_prose(words.on_reference(each, found["metric"])) for each in found["references"][:1]]
        parts += [words.on_model(history), _fenced(found["model"][:10_000]).rstrip()] if found["model"] else []
        parts.append(_prose(words.on_measures(history.searches[0])))
    else:
        parts += [f"**{_prose(each['sentence'])}**" for each in found["hypotheses"]]
        parts += ["**The study is unfinished, so there is no verdict.**"] * (not found["finished"])
        keys = ["task", "arm", "metric", "search", "holdout", "failed_trials"]
        parts.append(
            _table([key.replace("_", " ") for key in keys], [[arm[key] for key in keys] for arm in found["arms"]])
        )
    parts.append("\n".join(f"- {_prose(warning)}" for warning in found["warnings"]))
    spent = f"{counted(found['trials'], 'trial')}, of which {found['failed']} failed."
    parts.append(f"{spent} {_prose(words.on_cost(found['cost']))}")
    parts.append(f"Plan `{history.frozen['hash']}`, chain head `{history.ledger.head}`.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(header: list[str], rows: list[list[Any]]) -> str:
    cells = [[_prose(c) if isinstance(c, str) else words.number(c) for c in row] for row in (header, *rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], ["---"] * len(header), *cells[1:]))


def _prose(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~@#])", r"\\\1", " ".join(harmless(text).split()))


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{harmless(text).rstrip()}\n{fence}\n"


def _name(text: str) -> str:
    """A name that stays inside its folder on any system."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text)[:60].lstrip(".") or "_"


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
