"""A plan's tasks and proposers, built and checked against each other before anything is spent."""

import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truegain._context import Context, shipped_prompts
from truegain._errors import BadInput
from truegain._options import Options, suggest
from truegain._proposers import PROPOSERS
from truegain._records import Proposer, Task, TaskInfo
from truegain._sandbox import MAX_SOURCE_CHARACTERS
from truegain._study.plan import Arm, Plan
from truegain._tasks import TASKS


@dataclass(frozen=True)
class Setup:
    """One arm on one task."""

    task: Task
    start: str
    proposer: Proposer | None  # None where proposals come through `tell`, or none are needed


def build(plan: Plan, context: Context) -> dict[tuple[str, str], Setup]:
    """Every setup, by task and arm."""
    shipped = shipped_prompts()
    for name in plan.prompts:
        if name not in shipped:
            raise BadInput(f"There is no prompt {name!r}. {suggest(name, shipped)}")
        context.prompt(name)
    setups = {}
    for task_name, options in plan.tasks.items():
        built: dict[str, Task] = {}
        for name, arm in plan.arms.items():
            if (key := repr(arm.task)) not in built:
                built[key] = build_task(options | arm.task, context)
            task = built[key]
            _check(plan, name, arm, task.info)
            proposer = _build_proposer(plan.proposer_of(name), task, context) if plan.budget else None
            setups[task_name, name] = Setup(task, candidate_text(arm.candidate, task.info, context), proposer)
        if len({(task.info.holdout_items, task.info.metric) for task in built.values()}) > 1:
            raise BadInput(f"The arms change the holdout or the metric of {task_name}, so they cannot be paired.")
    _check_kinds(plan, [setup.task.info for setup in setups.values()])
    return setups


def build_task(options: Mapping[str, Any], context: Context) -> Task:
    rest = dict(options)
    return _load(str(rest.pop("kind", "regression")), "task", TASKS, context)(rest, context)


def candidate_text(name: str | None, info: TaskInfo, context: Context) -> str:
    """The baseline, a shipped candidate, or the user's file."""
    if name is None:
        return info.baseline
    if name in info.candidates:
        return info.candidates[name]
    if name.isidentifier() and info.candidates and not (context.folder / name).exists():
        raise BadInput(f"There is no candidate {name!r}. {suggest(name, info.candidates)}")
    if len(text := context.text(name)) > MAX_SOURCE_CHARACTERS:
        raise BadInput(f"{name} is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters.")
    return text


def _build_proposer(options: Mapping[str, Any], task: Task, context: Context) -> Proposer | None:
    rest = dict(options)
    kind = str(rest.pop("kind"))
    if kind == "external":
        Options.parse(rest, "The external proposer")
        context.prompt("designer")
        return None
    if kind != "builtin":
        return _load(kind, "proposer", {"builtin": "", "external": "", **PROPOSERS}, context)(rest, context)
    if not hasattr(task, "builtin"):
        raise BadInput(f"This task has no built-in proposer. Choose from: {', '.join(PROPOSERS)}, external.")
    return task.builtin(rest)


def _load(kind: str, what: str, shipped: Mapping[str, str], context: Context) -> Any:
    module_name, _, attribute = shipped.get(kind, kind).partition(":")
    if not attribute:
        raise BadInput(f"There is no {what} {kind!r}. {suggest(kind, shipped)} Your own is module:attribute.")
    if kind in shipped:
        return getattr(importlib.import_module(module_name), attribute)
    folder = str(context.folder.resolve())
    sys.path.insert(0, folder)
    try:
        module = importlib.import_module(module_name)
        loaded = getattr(module, attribute)
    except Exception as error:
        raise BadInput(f"The {what} {kind!r} cannot be loaded: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
    # Its code is part of the experiment, so it is frozen like a data file.
    if module_name != "__main__" and (source := getattr(module, "__file__", None)):
        context.files.setdefault(f"{module_name}.py", Path(source))
    return loaded


def _check(plan: Plan, name: str, arm: Arm, info: TaskInfo) -> None:
    if arm.placebo and "placebo" not in info.extra_parts:
        raise BadInput(f"The arm {name!r} is a placebo, and this task cannot make placebo evidence.")
    if plan.race and not info.can_race:
        raise BadInput("This task scores all its items at once, so its candidates cannot race.")
    if plan.parent == "front" and not info.cost:
        raise BadInput("This task has no second metric, so it has no front to choose parents from.")
    if plan.hypothesis and not has_holdout(info):
        raise BadInput("Hypotheses are tested on the holdout, and this task keeps none.")
    metrics = [metric.name for metric in info.other_metrics]
    for claim in plan.hypothesis:
        if claim.metric and claim.metric not in metrics:
            raise BadInput(f"The task has no other metric {claim.metric!r}. {suggest(claim.metric, metrics)}")


def _check_kinds(plan: Plan, infos: list[TaskInfo]) -> None:
    kinds = dict.fromkeys(kind for info in infos for kind in info.kinds)
    for arm in plan.arms.values():
        for kind in arm.sees or ():
            if kind not in kinds:
                raise BadInput(f"There is no kind of evidence {kind!r} here. {suggest(kind, kinds)}")


def has_holdout(info: TaskInfo) -> bool:
    return bool(info.holdout_items or info.repeats)
