"""Events as the ledger stores them, in today's format and in the released ones.

Entries are chained by their hashes, so an old one is never rewritten: it is upgraded as it is read.
"""

from typing import Any

from pydantic import TypeAdapter

from truegain._core import events
from truegain._core.events import Event
from truegain._core.results import BriefDecision, Decision
from truegain._ledger import Entry
from truegain._options import Json

KINDS: dict[str, type[Event]] = {
    "plan": events.Registered,
    "upgrade": events.Upgraded,
    "look": events.Looked,
    "inheritance": events.Inherited,
    "brief": events.Briefed,
    "rationale": events.Sealed,
    "check": events.Checked,
    "proposal": events.Proposed,
    "outcome": events.Evaluated,
    "repeat": events.Repeated,
    "ended": events.Ended,
    "winner": events.Chosen,
    "closing": events.Closed,
    "paid": events.Paid,
    "stopped": events.Stopped,
    "verdict": Decision,
    "draw": events.Drawn,
    "labels": events.Labelled,
}
_KIND_OF = {cls: kind for kind, cls in KINDS.items()}
_ADAPTERS: dict[type, TypeAdapter[Any]] = {cls: TypeAdapter(cls) for cls in (*KINDS.values(), BriefDecision)}


def encoded(event: Event) -> tuple[str, Json]:
    return _KIND_OF[type(event)], _ADAPTERS[type(event)].dump_python(event, mode="json")


def decoded(entry: Entry) -> Event:
    cls, data = KINDS[entry.kind], entry.data
    # Told by their shape, since a run of format 1 that is resumed holds entries of both formats.
    if cls is events.Closed and isinstance(data["role"], str):
        data = data | {"role": _format_1_role(data["role"])}
    if cls is Decision and "exploratory" not in data:
        cls = BriefDecision
    event: Event = _ADAPTERS[cls].validate_python(data)
    return event


def _format_1_role(text: str) -> Json:
    """Such as "baseline", "winner pair-3" or "reference ridge"."""
    name, _, rest = text.partition(" ")
    if name == "reference":
        return {"name": name, "reference": rest}
    return {"name": name, "pair": int(rest.removeprefix("pair-") or 0)}
