"""Mutates valid inputs to each parser for some minutes. Anything but a result or a refusal, or a slow input, fails.

python benchmarks/fuzz.py proposal|formula|message [MINUTES]
"""

import io
import random
import sys
import time

import numpy as np
import pandas as pd

from truegain._proposers.proposal_text import BadProposal, parse_reply
from truegain._sandbox.inside import serialisation
from truegain._tasks.table import formula

COLUMNS = {"x": np.array([1.0, np.nan]), "a b": np.array(["u", np.nan], object)}
FRAME = pd.DataFrame(
    {"x": [1.5, 2], "n": [1, 2], "s": ["u", None], "c": pd.Categorical(["a", "b"]), "i": pd.array([1, None], "Int64")}
)


def read_formula(raw):
    if (found := formula.find(raw.decode(errors="replace"))) and found.terms and found.size:
        found.predict(COLUMNS)


def read_message(raw):
    stream = io.BytesIO(serialisation.LENGTHS.pack(len(raw), 64) + raw + bytes(range(64)))
    serialisation.read(lambda size: bytearray(stream.read(size)))


def message_text(value):
    packed = b"".join(serialisation.pack(value))
    return packed[16 : 16 + serialisation.LENGTHS.unpack(packed[:16])[0]]


TARGETS = {
    "proposal": (
        lambda raw: parse_reply(raw.decode(errors="replace"), parent="class A: pass\n"),
        BadProposal,
        [
            b"<think>a</think>**Cue:** a\nMechanism: b\r\n1. Edit: c\nExpected: d\n"
            b'```python\nimport os\nclass A:\n  """x"""\n```\n~~~\nB = 1\n~~~'
        ],
    ),
    "formula": (
        read_formula,
        formula.BadFormula,
        [
            b"y = clip(exp(1e3 + 2*max(0, x - 7.1)**2), 0, 9) # c\n"
            b'  - 3*(`a b` == "u\\"")/fillna(x, 1) % isna(`a b`) < -x',
            b"y = fillna(`a b`, 'v') != 'u'",
        ],
    ),
    "message": (
        read_message,
        serialisation.BadMessage,
        [message_text(["result", {"a": [np.ones(2), b"xy", 1e9, None]}]), message_text(FRAME)],
    ),
}


def mutated(seeds, draws):
    raw = bytearray(draws.choice(seeds))
    for _ in range(draws.choice([1, 1, 2, 3, 6])):
        other, at = draws.choice(seeds), draws.randrange(len(raw) + 1)
        start = draws.randrange(len(other))
        piece = other[start : start + draws.randrange(12)] if draws.random() < 0.8 else draws.randbytes(1)
        raw[at : at + draws.choice([0, 1, len(piece), 5])] = piece * (
            draws.choice([100, 20_000]) if draws.random() < 0.005 else 1
        )
    return bytes(raw)


name, minutes = [*sys.argv[1:], 10][:2]
parse, refusal, seeds = TARGETS[name]
draws, count, slowest, end = random.Random(0), 0, 0.0, time.monotonic() + 60 * float(minutes)
while time.monotonic() < end:
    raw, started = mutated(seeds, draws), time.process_time()
    try:
        parse(raw)
    except refusal:
        pass
    except Exception:
        print(f"Input {count}: {raw[:500]!r}")
        raise
    count, slowest = count + 1, max(slowest, time.process_time() - started)
    if slowest > 2:
        sys.exit(f"Input {count} took {slowest:.1f} s: {raw[:500]!r}")
print(f"{name}: {count:,} inputs, the slowest in {slowest:.2f} s")
