"""Whatever weakens a result."""

from collections import Counter
from collections.abc import Iterator

from truegain._records import TaskInfo
from truegain._study.forecast import design_warnings
from truegain._study.gain import gain_over, holdout_error
from truegain._study.history import History, Search
from truegain._text import counted

SMALL_HOLDOUT = 200
FEW_UNITS = 8  # the fewest on which the test's error rate was measured
MOST_OF_A_KIND = 12
ON_TRUST = "Blinding rests on trust: nothing kept the proposer to its brief."
UNCONFINED = {
    "time limit only": "Candidates ran with a time limit, and were not confined: they could read files.",
    "none": "Candidates were not confined: the task ran them with your rights.",
}


def caveats(history: History) -> list[str]:
    found = [*_of_the_run(history), *_of_the_winners(history), *design_warnings(history)]
    return list(dict.fromkeys(found))


def _of_the_run(history: History) -> Iterator[str]:
    plan, trials = history.plan, [trial for search in history.searches for trial in search.trials]
    if history.stopped:
        cure = "with a higher cap" if history.stops[-1]["cap"] else "again"
        yield f"The run stopped early: {history.stopped.rstrip('.')}. Run its command {cure} to resume it."
    for search in history.searches:
        prefix = f"{search.task}: " if len(plan.tasks) > 1 else ""
        yield from (prefix + warning for warning in search.info.warnings)
        if search.ended == "patience" and plan.single and plan.patience:
            yield f"The search stopped early, after {counted(plan.patience, 'step')} without progress."
        elif search.ended not in (None, "budget", "patience"):
            yield f"The search stopped early: {search.ended}."
        yield from _of_the_holdout(search.info) if plan.single else ()
    is_external = plan.budget and any(plan.proposer_of(arm)["kind"] == "external" for arm in plan.arms)
    if is_external or any(trial.confinement == "trust" for trial in trials):
        yield ON_TRUST
    for confinement in sorted({trial.outcome.confinement for trial in trials if trial.outcome and not trial.error}):
        yield from [UNCONFINED[confinement]] if confinement in UNCONFINED else ()
    for trial in trials:
        if "warnings.txt" in trial.files:
            yield from history.ledger.text(trial.files["warnings.txt"]).splitlines()
    failed = Counter(s.arm for s in history.searches if s.spent and all(trial.error for trial in s.spent))
    for arm, count in failed.items():
        where = "" if plan.single else f" in {count} of the searches of {arm}"
        yield f"Every trial failed{where}, so the baseline stands."


def _of_the_holdout(info: TaskInfo) -> Iterator[str]:
    if 0 < info.holdout_items < SMALL_HOLDOUT:
        risk = "is approximate, and misled by heavy tails" if info.metric.minimise else "finds only large gains"
        yield f"The holdout has {counted(info.holdout_items, 'item')}. Below {SMALL_HOLDOUT} the test {risk}."
    if info.unit != "item" and info.holdout_units and info.holdout_units < FEW_UNITS:
        yield (
            f"The holdout has only {counted(info.holdout_units, info.unit)}, and each is one observation. "
            f"Below {FEW_UNITS} the test is fragile. More {info.unit}s would help, and more rows in each would not."
        )


def _of_the_winners(history: History) -> list[str]:
    found = [
        warning if history.plan.single else f"{search.arm}: {warning}"
        for search in history.searches
        for warning in _of_one(history, search)
    ]
    found = list(dict.fromkeys(found))
    rest = len(found) - MOST_OF_A_KIND
    return found[:MOST_OF_A_KIND] + [f"The trials in the report show {counted(rest, 'more warning')}."] * (rest > 0)


def _of_one(history: History, search: Search) -> Iterator[str]:
    finished, winner = bool(history.verdict), search.winner or search.best
    held = search.closing.get("winner") if finished else None
    # One evaluation's, since another's would say the same with other figures.
    if outcome := winner.outcome if winner.outcome and winner.outcome.warnings else held:
        yield from outcome.warnings
    if finished and search.info.repeats and (gain := gain_over(history, search, "baseline")) and gain.n == 1:
        yield (
            "The score is the same in every repeat. A gain is exact on that score, and cannot be told from a lucky "
            "fit to it. For a test, print per-item scores, or let {seed} draw the items."
        )
    if winner.error:
        yield f"The candidate failed: {winner.error}."
    if held and winner.number and (error := holdout_error(search, "winner")):
        yield f"The winner failed on the holdout, and scores as the baseline: {error}."
    if finished and (final := search.closing.get("final")) and final.error:
        yield f"The winner failed when it learned from all the items: {final.error}."
