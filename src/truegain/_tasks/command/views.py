"""What a command's run shows, and the checks on what the command printed."""

import math
import re
from collections.abc import Iterator

from truegain._core.records import Check
from truegain._core.task import Findings, Views
from truegain._text import number

OVERALL = "overall.txt"  # the score for all items that followed their own
DRAWS_ITEMS = "draws_items"
_TIMING = re.compile(
    r"time|timing|second|latency|duration|speed|throughput|(^|[\W_])(s|ms|us|ns|secs?)$", re.IGNORECASE
)


class CommandViews(Views):
    shown = ("feedback.txt",)

    def checks(self, search: Findings) -> Iterator[Check]:
        if search.info.repeats:
            yield _fresh_items(search)
        for outcome in (search.baseline, search.winner):
            if outcome and outcome.score is not None and OVERALL in outcome.files:
                yield _items_make_score(search.info.metric.name, outcome.score, float(outcome.files[OVERALL]))


VIEWS = CommandViews()


def _fresh_items(search: Findings) -> Check:
    """Fresh runs rule out the noise of a run, and not a candidate that merely suits the benchmark's items."""
    if _TIMING.search(search.info.metric.name):
        return Check("fresh_items", "passed", "The score is a timing, for which fresh runs are enough.")
    if search.diagnostics.get(DRAWS_ITEMS):
        return Check("fresh_items", "passed", "The command is told its split or seed, and is taken to draw by it.")
    message = (
        "The command scores the same items in the search and in the confirmation, so a gain means only: better on "
        "this benchmark as it stands. Let {split} or {seed} choose the items. If it is a timing, name the metric so."
    )
    return Check("fresh_items", "doubt", message)


def _items_make_score(metric: str, mean: float, overall: float) -> Check:
    # It may be rounded, or in percent.
    decimals = len(f"{overall:.12f}".rstrip("0").partition(".")[2])
    slack = 0.501 * 10.0 ** -max(decimals, 2 if abs(overall) <= 1 else 0)
    if any(math.isclose(scale * mean, overall, rel_tol=1e-3, abs_tol=slack) for scale in (1, 100)):
        return Check("items_make_score", "passed", "The items make the reported score.")
    message = (
        f"The command's last line gives {number(overall)}, and its items make {number(mean)}. The two disagree, "
        f"and the items are what was tested under the name {metric}. Print items whose mean is your score."
    )
    return Check("items_make_score", "doubt", message)
