"""The dead-mechanism check: code that never ran, and memory that stayed empty or was never shown."""

from collections.abc import Iterator, Sequence
from typing import Any

from truegain._tasks.harness.session import Session

DEAD = "Dead mechanism:"
SNIPPET = 30  # characters by which a text is known in a prompt, which may have shortened it
SAMPLE = 400  # texts of one part that are looked for
MOST_PROMPT_CHARACTERS = 3_000_000


def check(sessions: Sequence[Session]) -> tuple[list[str], str]:
    """The warnings, and the fuller account for the proposer. What is alive in any session is alive."""
    never = sorted(key for key in sessions[0].branches if not any(each.branches.get(key) for each in sessions))
    found = [list(_dead_memory(session)) for session in sessions]
    dead = [f"{DEAD} {finding}" for finding in found[0] if all(finding in each for each in found)][:10]
    if working := [str(line) for line, _, works in never if works]:
        dead.append(f"{DEAD} the code that starts on line {', '.join(working[:20])} never ran.")
    listed = [f"The {kind} that starts on line {line} never ran." for line, kind, _ in never[:100]]
    return dead, "\n".join([*(dead or ["No dead mechanism was found."]), *listed]) + "\n"


def snippet(text: str) -> str:
    return squeezed(text[: 4 * SNIPPET])[:SNIPPET]


def squeezed(text: str) -> str:
    return " ".join(text.casefold().split())


def _dead_memory(session: Session) -> Iterator[str]:
    parts = {name: (before, after) for name, before, after in _parts(*session.parts, "")}
    texts = {name: set(_texts(after)) for name, (_, after) in parts.items()}
    prompts = [prompt for trace in (*session.traces, session.learning) for prompt, _ in trace.calls]
    every = sum(map(len, prompts)) // MOST_PROMPT_CHARACTERS + 1
    shown = squeezed("\n".join(prompts[::every]))
    for name, (before, after) in parts.items():
        if _is_empty(after):
            yield f"the memory's part {name[:60]!r} stayed empty."
        elif before != after and prompts:
            # Texts that another part also holds may have come from there.
            own = texts[name].difference(*(held for other, held in texts.items() if other != name))
            telling = sorted(text for text in own if len(text) >= 20) or sorted(texts[name])
            if telling and not any(snippet(text) in shown for text in telling[:: len(telling) // SAMPLE + 1]):
                yield f"the memory's part {name[:60]!r} never reached a prompt."


def _parts(before: Any, after: Any, name: str) -> Iterator[tuple[str, Any, Any]]:
    """A dict whose keys were there before any learning is structure. Anything else is content."""
    if isinstance(after, dict) and isinstance(before, dict) and (before or not name):
        if name and all(isinstance(each, list | dict) for each in before.values()) and len(before) > 8:
            yield name, before, after  # one entry for each label, most likely
            return
        for key, value in after.items():
            yield from _parts(before.get(key), value, f"{name}.{key}" if name else key)
    elif isinstance(after, str | list | dict):
        yield name, before, after


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value in ("", [])


def _texts(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str) and value.strip():
            yield value
        elif isinstance(value, list | dict):
            waiting += value.values() if isinstance(value, dict) else value
