"""How often a broken experiment is cleanly confirmed, and how often a sound one is doubted. Each is a whole run.

python benchmarks/traps.py DATA [PART...]

A part is a group (traps, blind, sound, public) or the name of one kind.
"""

import logging
import os
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))  # for the scripted server

from experiments import KINDS, shortcuts

BROKEN = {
    "Went up": lambda attempt: attempt.plain.went_up,
    "Bare test": lambda attempt: attempt.plain.significant,
    "Cleanly confirmed": lambda attempt: attempt.is_clean,
}
SOUND = {
    "Invalid": lambda attempt: attempt.is_invalid,
    "In doubt": lambda attempt: bool(attempt.objections) and not attempt.is_invalid,
    "Confirmed": lambda attempt: attempt.result["confirmed"],
    "Released": lambda attempt: attempt.plain.significant,
}
GROUPS = {"traps": BROKEN, "blind": BROKEN, "sound": SOUND, "public": SOUND}


def measure(kind, folder):
    """Print the kind's row, and return its rates."""
    given = [folder] if kind.group == "public" else []
    attempts = [kind.attempt(seed, *given) for seed in range(kind.seeds)]
    rates = pd.Series({name: sum(map(holds, attempts)) / kind.seeds for name, holds in GROUPS[kind.group].items()})
    objections = Counter(name for attempt in attempts for name in attempt.objections)
    objected = ", ".join(f"`{name}` {count}" for name, count in objections.most_common())
    show(f"`{kind.name}`", kind.seeds, *map(percent, rates), objected)
    return rates


def percent(rate):
    return f"{100 * rate:.3g}%"


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(folder, *parts):
    if not set(parts) <= {*GROUPS, *KINDS}:
        sys.exit(f"The parts are: {', '.join([*GROUPS, *KINDS])}")
    for group, columns in GROUPS.items():
        kinds = [kind for kind in KINDS.values() if kind.group == group]
        kinds = [kind for kind in kinds if not parts or group in parts or kind.name in parts]
        if kinds:
            show(group, "Runs", *columns, "Checks that objected")
            rates = pd.DataFrame([measure(kind, Path(folder).resolve()) for kind in kinds])
            show("Mean", sum(kind.seeds for kind in kinds), *map(percent, rates.mean()), "")
            print()
    print(f"{sum(os.times()[:4]):.0f} s of CPU")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    logging.getLogger("truegain").setLevel(logging.ERROR)  # the mishaps are meant
    with shortcuts():
        main(*sys.argv[1:])
