"""`verify`: replay a ledger, check each event against the rules, and compute the verdict again."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from truegain._errors import BadInput
from truegain._ledger import Event, Ledger
from truegain._study import frozen
from truegain._study.brief import brief_hash, briefs
from truegain._study.history import History, Search
from truegain._study.result import decisions

CHECKS = [
    "the hash chain and every blob",
    "the plan against its hash",
    "each brief against its arm's rights",
    "each rationale came before its evaluation",
    "the holdout was not scored twice, nor before all searches had ended",
    "every verdict, computed again",
]


def verify(folder: Path, head: str | None = None) -> dict[str, Any]:
    with Ledger(folder) as ledger:
        faults = audit(ledger)
        if head and not (len(head) >= 8 and ledger.head.startswith(head.lower())):
            faults.append(f"the chain's head is {ledger.head}, and not {head}")
        return {"ok": not faults, "head": ledger.head, "faults": faults, "checks": CHECKS}


def audit(ledger: Ledger) -> list[str]:
    faults: list[str] = []
    try:
        faults += ledger.faults()
        if not faults:
            faults += _replayed(History(ledger, replay=False))
    except (BadInput, LookupError, ValueError, TypeError, AttributeError) as error:
        faults.append(f"the events cannot be replayed: {error}")
    return faults


def _replayed(history: History) -> Iterator[str]:
    blobs = history.ledger.blob_names()
    for event in history.ledger.events():
        found = [*_breaches(history, event), *(f"blob {b[:12]} is missing" for b in _named(event) - blobs)]
        yield from (f"event {event.number} ({event.kind}): {fault}" for fault in found)
        history.apply(event)
    if not history.frozen:
        yield "there is no plan"
        return
    path = history.ledger.folder / frozen.PLAN_FILE
    if path.exists() and json.loads(path.read_bytes()) != json.loads(frozen.plan_text(history)):
        yield f"{frozen.PLAN_FILE} is not the registered plan"


def _breaches(history: History, event: Event) -> Iterator[str]:
    data = event.data
    if history.verdict:
        yield "it follows the verdict"
    if "search" in data:
        yield from _in_search(history, history.searches[data["search"]], event.kind, data)
    elif event.kind == "plan":
        if frozen.plan_hash(data) != data["hash"]:
            yield "the plan does not match its hash"
        if history.frozen and not history.untouched:
            yield "the plan was replaced after work had begun"
    elif event.kind == "verdict":
        if not all(search.winner for search in history.searches):
            yield "a search has no winner"
        elif not _agree(data, decisions(history)):
            yield "the verdict is not what the results give"


def _in_search(history: History, search: Search, kind: str, data: dict[str, Any]) -> Iterator[str]:
    trial = search.trials[data.get("trial", 0)]
    if search.ended and kind not in ("winner", "closing"):
        yield "the search had ended"
    if kind == "brief":
        if len(search.trials) > history.plan.budget:
            yield "the budget was spent"
        elif data["hashes"] != [brief_hash(each) for each in briefs(history, search, len(search.trials))]:
            yield "the brief is not the one that the arm's rights give"
    elif kind == "rationale" and trial.proposed:
        yield "the rationale came after its candidate"
    elif kind == "outcome":
        if trial.number and not trial.rationale:
            yield "the trial was evaluated before it had a rationale"
        if trial.outcome:
            yield "the trial was evaluated twice"
        if data["outcome"]["split"]["part"] != "search" or data["outcome"]["candidate"] != trial.candidate:
            yield "it is not the trial's candidate on the search's items"
    elif kind == "winner" and (search.winner or not (history.plan.choose or trial is search.best)):
        yield "the winner is not the one that the rule gives"
    elif kind == "closing":
        yield from _in_closing(history, search, data["role"], data["outcome"]["candidate"])


def _in_closing(history: History, search: Search, role: str, candidate: str) -> Iterator[str]:
    if not search.closing and not all(each.ended and each.winner for each in history.searches):
        yield "the holdout was opened before every search had ended"
    if role in search.closing:
        yield "the holdout was scored twice"
    trial = {"baseline": search.trials[0], "winner": search.winner}.get(role.split()[0])
    if trial and trial.candidate != candidate:
        yield f"another candidate was scored as the {role}"


def _named(event: Event) -> set[str]:
    """The blobs that an event refers to."""
    names = set()
    for part in (
        event.data,
        *event.data.get("setups", ()),
        event.data.get("outcome"),
        event.data.get("placebo"),
    ):
        if part:
            names |= {part.get(key) for key in ("candidate", "items", "start", "info")}
            names |= {*part.get("files", {}).values(), *part.get("prompts", {}).values()}
            names |= {evidence["text"] for evidence in part.get("evidence", ())}
    return set(filter(None, names))


def _agree(stored: Any, again: Any) -> bool:
    """Up to rounding, since another machine's libraries may sum in another order."""
    if isinstance(stored, dict) and isinstance(again, dict):
        return all(key == "method" or _agree(value, again.get(key)) for key, value in stored.items())
    if isinstance(stored, list) and isinstance(again, list):
        return len(stored) == len(again) and all(map(_agree, stored, again))
    if isinstance(stored, float) and isinstance(again, float):
        return math.isclose(stored, again, rel_tol=1e-6, abs_tol=1e-12)
    return bool(stored == again)
