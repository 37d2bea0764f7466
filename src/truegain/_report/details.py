"""The parts of the page that lead from a number down to the trials and items that made it."""

import difflib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from truegain._study import process
from truegain._study.gain import holdout_items
from truegain._study.history import History, Search, Trial
from truegain._study.result import trial_row
from truegain._text import clipped

# The page shares this many characters among its trials' texts. `export` has them whole.
TRIAL_CHARACTERS = 3_000_000
MOST_TRIALS = 3_000
MOST_ITEMS = 25
MOST_DIFF_LINES = 2_000
SHOWN = ("model.txt", "judge.txt", "residuals.txt", "mechanisms.txt", "feedback.txt", "exception.txt")


def searches(history: History) -> Iterator[dict[str, Any]]:
    count = sum(len(search.trials) for search in history.searches)
    room = min(8_000, TRIAL_CHARACTERS // min(count, MOST_TRIALS) // 3)
    most = max(MOST_TRIALS // len(history.searches), 1)
    kinds = {(r["task"], r["arm"], r["replicate"], r["trial"]): r["cue_kind"] for r in process.steps(history)}
    for search in history.searches:
        winner = search.winner or search.best
        shown = [trial for trial in search.shown if trial.number < most or trial is winner]
        trials = [
            _trial(history, search, trial, room)
            | {"cue_kind": kinds.get((search.task, search.arm, search.replicate, trial.number))}
            for trial in shown
        ]
        yield {
            "search": search,
            "winner": winner.number,
            "score": winner.score,
            "trials": trials,
            "left_out": len(search.spent) + 1 - len(shown),
        }


def changed_items(history: History, search: Search) -> dict[str, Any] | None:
    """The held-out items that the winner fixed and broke, and its commonest confusions."""
    before, after = (holdout_items(history, search, role) for role in ("baseline", "winner"))
    if not history.verdict or before is None or after is None or "answer" not in after:
        return None
    items = after.assign(before=before["answer"], moved=after["score"] - before["score"])
    wrong = items[items["score"] < 1]
    found: dict[str, Any] = {"confusions": Counter(zip(wrong["label"], wrong["answer"], strict=True)).most_common(10)}
    for name, own in (("fixed", items[items["moved"] > 0]), ("broke", items[items["moved"] < 0])):
        found[name] = {"count": len(own), "shown": own.head(MOST_ITEMS).to_dict("records")}
    return found


def _trial(history: History, search: Search, trial: Trial, room: int) -> dict[str, Any]:
    texts = {name: text for name in SHOWN if (text := history.file(trial.outcome, name))}
    if trial.candidate and trial.parent is not None:
        old, new = (
            history.ledger.text(t.candidate or "").splitlines()[:MOST_DIFF_LINES]
            for t in (search.trials[trial.parent], trial)
        )
        texts = {"diff": "\n".join(list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:])} | texts
    return trial_row(search, trial) | {
        "rationale": trial.rationale and {name: clipped(text, room) for name, text in vars(trial.rationale).items()},
        "sealed_first": trial.sealed_first,
        "confinement": [trial.outcome and trial.outcome.confinement, trial.confinement],
        "warnings": trial.outcome.warnings if trial.outcome else (),
        "texts": {name: clipped(text, room) for name, text in texts.items() if text},
    }
