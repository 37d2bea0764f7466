"""`truegain.search`, `truegain.ab` and `truegain.run`."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from truegain._api.estimator_source import is_estimator, source_of
from truegain._api.jobs import ab_study, finish, refreshing_report
from truegain._api.runs import Run, check_table, write_frame
from truegain._errors import BadInput
from truegain._plan.plan import Plan, read_plan
from truegain._sandbox import scratch_folder
from truegain._search import opening, runner


@runtime_checkable
class _Array(Protocol):
    """Such as NumPy's numbers, and a DataFrame's columns."""

    def tolist(self) -> Any: ...


def search(
    data: pd.DataFrame | str | Path | list[str | Path],
    *,
    target: str | None = None,
    out: str | Path,
    candidate: Any = None,
    budget: int | None = None,
    budget_calls: int | None = None,
    strategy: str | None = None,
    holdout: float = 0.2,
    seed: int = 0,
    proposer: str | Mapping[str, Any] = "builtin",
    workers: int | None = None,
    continue_from: str | Path | None = None,
    looks: str | Path | None = None,
    margin: float | None = None,
    guard: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    **task: Any,
) -> Run:
    """One search, as `truegain search` runs it. Other keywords are the task's options, such as `drop`.

    `candidate` is a file, a shipped name, or a scikit-learn estimator.
    """
    for table in data if isinstance(data, list | tuple) else [data]:
        check_table(table)
    study = {
        "name": "search",
        **({} if budget is None else {"budget": budget}),
        "budget_calls": budget_calls,
        "strategy": strategy,
        "seed": seed,
        "continue_from": continue_from,
        "margin": margin,
        "guard": guard,
        "by": by,
        "task": {"data": data, **({} if target is None else {"target": target}), "holdout": holdout, **task},
        **({"arm": {"search": {"candidate": candidate}}} if is_estimator(candidate) or candidate else {}),
        "proposer": {"kind": proposer} if isinstance(proposer, str) else proposer,
    }
    return run(study, out=out, workers=workers, looks=looks)


def ab(
    data: pd.DataFrame | str | Path | list[str | Path] | None = None,
    *,
    out: str | Path,
    old: str | Path | None = None,
    new: str | Path | None = None,
    old_set: Mapping[str, Any] | None = None,
    new_set: Mapping[str, Any] | None = None,
    margin: float | None = None,
    guard: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    minimise: bool = False,
    score_all: bool = False,
    workers: int | None = None,
    looks: str | Path | None = None,
    **task: Any,
) -> Run:
    """A new candidate against an old one, as `truegain ab` runs it. Other keywords are the task's options."""
    for table in data if isinstance(data, list | tuple) else [data]:
        if table is not None:
            check_table(table)
    study = ab_study(
        task if data is None else {"data": data, **task},
        old=(os.fspath(old) if old else None, old_set or {}),
        new=(os.fspath(new) if new else None, new_set or {}),
        score_all=score_all,
        gate=None,
    )
    study |= {"margin": margin, "guard": guard, "by": by, "minimise": minimise}
    return run(study, out=out, workers=workers, looks=looks)


def run(
    study: str | Path | Mapping[str, Any],
    *,
    out: str | Path,
    workers: int | None = None,
    looks: str | Path | None = None,
) -> Run:
    """Run a study file, or a dict with its keys, in which a DataFrame can stand for a data file."""
    resources = opening.Resources(workers, looks=Path(looks) if looks else None)
    with (
        _planned(study) as (plan, home, files),
        opening.start(plan, home, Path(out), resources, files) as engine,
    ):
        with refreshing_report(engine.history):
            runner.run(engine)
        finish(engine.history)
    return Run(out)


@contextmanager
def _planned(study: str | Path | Mapping[str, Any]) -> Iterator[tuple[Plan, Path, dict[str, Path]]]:
    if isinstance(study, str | Path):
        yield read_plan(Path(study)), Path(study).parent, {}
        return
    with scratch_folder() as scratch:
        files: dict[str, Path] = {}

        def plain(value: Any) -> Any:
            if isinstance(value, pd.DataFrame):
                name = f"table-{len(files) + 1}.parquet"
                files[name] = write_frame(value, scratch / name)
                return name
            if is_estimator(value):
                name = f"estimator-{len(files) + 1}.py"
                files[name] = scratch / name
                files[name].write_text(source_of(value), encoding="utf-8")
                return name
            if isinstance(value, os.PathLike):
                return os.fspath(value)
            if isinstance(value, Mapping):
                return dict(value)
            if isinstance(value, _Array):
                return value.tolist()
            raise BadInput(f"A study cannot hold a {type(value).__name__}. Name your own class as 'module:attribute'.")

        yield Plan.parse(json.loads(json.dumps(study, default=plain)), "The study"), Path.cwd(), files
