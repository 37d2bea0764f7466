"""From a harness's answers to its score and its evidence."""

import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from truegain._core.hashing import digest
from truegain._core.items import LATENCY, SLICE
from truegain._core.records import EXCEPTION, Evidence, Metric, Outcome, Usage
from truegain._sandbox import CandidateFault, confinement, outcome_of
from truegain._tasks.frozen_model import mechanisms
from truegain._tasks.frozen_model.findings import Confusion, Confusions, DeadMechanisms, Tokens
from truegain._tasks.frozen_model.item import Item
from truegain._tasks.frozen_model.session import Session, Trace
from truegain._text import clipped, counted

KINDS = ("scores", "errors", "output", "traces", "memory", "tokens")
METRICS = (
    Metric("input_tokens", True, "tokens"),  # for one item, as is the next
    Metric("output_tokens", True, "tokens"),
    Metric("memory_characters", True, "memory"),
)
MEASURES = ("tokens", "money", LATENCY, "calls", "input_tokens", "output_tokens")  # of each item
MOST_TRACES = 200
KEPT_CHARACTERS = 20_000  # of a prompt or a reply
MEMORY_SHOWN = 200_000


def scored(
    sessions: Sequence[Session], items: Sequence[Item], mark: Callable[[str, Item], float], source: str
) -> Outcome:
    """The items are those that the sessions answered, in order."""
    traces = [trace for session in sessions for trace in session.traces]
    table = pd.DataFrame([_row(item, trace, mark) for item, trace in zip(items, traces, strict=True)])
    asked = sum((trace.usage for trace in traces), Usage())
    state, faults = sessions[0].state, [trace.fault for trace in traces if trace.fault]
    warnings, account = mechanisms.check(sessions)
    dead = DeadMechanisms(warnings=tuple(warnings))
    if _holds_items(source, items):
        warnings.append("The candidate holds a table of the items that it was shown. Trust only its holdout score.")
    ways = Counter(fault.how for fault in faults)
    errors = "".join(f"{counted(count, 'item')} failed: {how}\n" for how, count in ways.items())
    if faults:
        warnings.append(f"{len(faults)} of {len(items)} items failed and counted as wrong. The first {faults[0].how}.")
    if cut := sum(trace.cut_off and score < 1 for trace, score in zip(traces, table["score"], strict=True)):
        warnings.append(f"{cut} wrong answers stopped at the token limit. Raise max_tokens, or turn reasoning off.")
    read, written = asked.input_tokens / len(items), asked.output_tokens / len(items)
    confusions, tokens = _confusions(table), Tokens(input=round(read), output=round(written))
    confused = "".join(f"- {each}\n" for each in confusions.commonest)
    evidence = [
        Evidence("errors", "errors.txt", errors),
        Evidence("output", EXCEPTION, faults[0].detail if faults else ""),
        Evidence("output", "output.txt", sessions[0].output),
        Evidence("traces", "confusions.txt", confused, confusions.model_dump(mode="json")),
        Evidence("traces", "traces.jsonl", _traces(table)),
        Evidence("memory", "mechanisms.txt", account, dead.model_dump(mode="json")),
        Evidence("memory", "memory.txt", clipped(state, MEMORY_SHOWN)),
        Evidence("tokens", "tokens.txt", f"{tokens}\n", tokens.model_dump(mode="json")),
    ]
    return Outcome(
        score=float(table["score"].mean()),
        items=table,
        metrics={"input_tokens": read, "output_tokens": written, "memory_characters": len(state)},
        evidence=tuple(each for each in evidence if each.text),
        files={"memory.json": state},
        warnings=tuple(warnings),
        confinement=confinement(),
        usage=_usage(sessions),
        served=_served(sessions),
    )


def learned(session: Session) -> Outcome:
    return Outcome(files={"memory.json": session.state}, confinement=confinement(), usage=session.usage)


def failed(sessions: Sequence[Session], fault: CandidateFault) -> Outcome:
    return replace(outcome_of(fault, sessions[-1].output), usage=_usage(sessions))


def _usage(sessions: Sequence[Session]) -> Usage:
    return sum((session.usage for session in sessions), Usage())


def _served(sessions: Sequence[Session]) -> tuple[tuple[str, str], ...]:
    traces = [trace for session in sessions for trace in (session.learning, *session.traces)]
    return tuple(sorted({each for trace in traces for each in trace.served}))


def _row(item: Item, trace: Trace, mark: Callable[[str, Item], float]) -> dict[str, str | float]:
    prompt, reply = trace.calls[-1] if trace.calls else ("", "")
    half = KEPT_CHARACTERS // 2
    return {
        "id": item.id,
        "unit": digest(item.unit)[:16],
        "score": mark(trace.answer, item) if trace.answer.strip() else 0.0,
        "input": item.input,
        "label": item.answer,
        "answer": clipped(trace.answer, KEPT_CHARACTERS),
        "prompt": prompt if len(prompt) <= KEPT_CHARACTERS else f"{prompt[:half]}\n[…]\n{prompt[-half:]}",
        "reply": clipped(reply, KEPT_CHARACTERS),
        "tokens": trace.usage.tokens,
        "money": math.nan if trace.usage.unpriced_calls else trace.price,
        LATENCY: trace.usage.seconds,
        "calls": trace.usage.calls,
        "input_tokens": trace.usage.input_tokens,
        "output_tokens": trace.usage.output_tokens,
        "mishap": trace.mishap,
        **{SLICE + name: value for name, value in item.slices},
    }


def _traces(table: pd.DataFrame) -> str:
    worst = table.sort_values("score", kind="stable")[["score", "label", "answer", "input", "prompt", "reply"]]
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in worst.head(MOST_TRACES).to_dict("records"))


def _confusions(table: pd.DataFrame) -> Confusions:
    wrong = table[table["score"] < 1]
    pairs = Counter(zip(wrong["label"].str[:80], wrong["answer"].str[:80], strict=True)).most_common(10)
    repeated = (Confusion(label=label, answer=answer, count=count) for (label, answer), count in pairs if count > 1)
    return Confusions(commonest=tuple(repeated))


def _holds_items(source: str, items: Sequence[Item]) -> bool:
    text = mechanisms.squeezed(source)
    # Both ends, since many inputs begin alike. Escapes count too, as `json.dumps` writes them.
    ends = {(item.input[:40], item.input[-20:]) for item in items[:2_000] if len(item.input) >= 8}
    held = sum(
        all(
            any(mechanisms.squeezed(form) in text for form in (end, json.dumps(end)[1:-1], repr(end)[1:-1]))
            for end in pair
        )
        for pair in ends
    )
    return held >= 3
