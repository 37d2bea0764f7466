"""The jobs that the Python API and the command line share."""

from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from truegain._context import Context
from truegain._errors import BadInput
from truegain._llm import Models
from truegain._records import Split, Task
from truegain._report import write_report
from truegain._sandbox import CandidateFault
from truegain._study.frozen import write_whole
from truegain._study.history import History, Search
from truegain._study.result import result
from truegain._study.runner import from_copies
from truegain._study.setup import build_task, candidate_text


def finish(history: History) -> dict[str, Any]:
    """Leave a finished run's files in its folder, and return the result."""
    found, folder = result(history), history.ledger.folder
    if history.verdict:
        for name, text in winner_files(history).items() if history.plan.single else ():
            if not (folder / name).exists():  # the user may have gone on working in it
                write_whole(folder / name, text)
        write_report(history, found)
    return found


def winner_files(history: History) -> dict[str, str]:
    """The winner's text, first, and what it has learned."""
    search = finished_search(history)
    assert search.winner
    files = {f"best{PurePath(search.info.filename).suffix}": history.ledger.text(search.winner.candidate or "")}
    learned = search.closing.get("final") or search.closing.get("winner") or search.winner.outcome
    memory = history.file(learned, "memory.json")
    return files if memory is None else files | {"memory.json": memory}


def finished_search(history: History) -> Search:
    if not history.plan.single:
        raise BadInput("This run is a study of several searches, so it has no one winner. See: truegain export")
    if history.plan.choose and history.searches[0].ended and not history.searches[0].winner:
        raise BadInput(f"This search waits for its winner. Run: truegain choose {history.ledger.folder} TRIAL")
    if not history.verdict:
        raise BadInput("This search is unfinished, so it has no winner yet. Run its command again to resume it.")
    return history.searches[0]


def frozen_task(history: History, context: Context, changes: dict[str, Any]) -> Task:
    search = finished_search(history)
    return build_task(history.plan.tasks[search.task] | history.plan.arms[search.arm].task | changes, context)


def predict(history: History, data: Path, changes: dict[str, Any]) -> pd.DataFrame:
    files = winner_files(history)
    with from_copies(history) as context:
        task = frozen_task(history, context, changes)
        if not hasattr(task, "predict"):
            raise BadInput(f"This task does not predict. Its winner is {next(iter(files))} in the run folder.")
        try:
            return task.predict(next(iter(files.values())), data, files)
        except CandidateFault as fault:
            raise BadInput(f"The winner failed on {data.name}: it {fault.how}.\n{fault.detail}".strip()) from None


def score(options: dict[str, Any], candidate: str | None, cache: Path | None) -> dict[str, Any]:
    """One candidate on the search's items, with no run folder."""
    context = Context(models=Models(cache))
    task = build_task(options, context)
    outcome = task.evaluate(
        candidate_text(candidate, task.info, context),
        Split(part="search" if task.info.search_items else "holdout"),
    )
    texts = {each.name: each.text for each in outcome.evidence}
    finite = outcome.score is not None and abs(outcome.score) < float("inf")
    error = outcome.error or (None if finite else "its score is not a finite number")
    terms = outcome.metrics.get("terms")
    return {
        "status": "failed" if error else "ok",
        "score": None if error else outcome.score,
        "error": error,
        "rows": task.info.search_items or task.info.holdout_items,
        "fidelity": outcome.metrics.get("fidelity"),
        "terms": None if terms is None else int(terms),
        "warnings": [*task.info.warnings, *outcome.warnings],
        "metric": task.info.metric.name,
        "metrics": dict(outcome.metrics),
        "model": texts.get("model.txt"),
        "exception": texts.get("exception.txt"),
        "confinement": outcome.confinement,
        "cost": {key: value for key, value in asdict(outcome.usage).items() if key != "seconds"},
    }
