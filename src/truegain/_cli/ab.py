"""The command that asks whether a change helped: `ab`."""

from pathlib import Path
from typing import Annotated

from truegain._cli.flags import Data, Out, ResourceFlags, TaskFlags, assigned, flag
from truegain._cli.output import JsonFlag
from truegain._cli.verdicts import QuestionFlags
from truegain._errors import BadInput


def ab(
    *,
    data: Data = None,
    out: Out,
    old: Annotated[
        str | None, flag("FILE", "The candidate before the change: a file, a shipped name or a git revision.")
    ] = None,
    new: Annotated[str | None, flag("FILE", "The candidate after it.")] = None,
    old_set: Annotated[list[str] | None, flag("KEY=VALUE", "An option for the old side alone. Repeatable.")] = None,
    new_set: Annotated[list[str] | None, flag("KEY=VALUE", "An option for the new side alone. Repeatable.")] = None,
    test: Annotated[str | None, flag("FILE", "Mark these items, and learn from DATA.")] = None,
    score_all: Annotated[bool, flag("", "Score every item, even once the answer is clear.", None, "--all")] = False,
    task_flags: TaskFlags,
    asked: QuestionFlags,
    resources: ResourceFlags,
    json: JsonFlag = False,
) -> None:
    """Find out whether a change helped: a new candidate against an old one, or one under two settings.

    Example: truegain ab concrete.csv --target strength --old ridge --new boosting --out ab
    """
    from truegain._api.jobs import ab_study
    from truegain._cli.running import carry_out
    from truegain._plan.plan import Plan

    if task_flags.for_model and not (task_flags.has_frozen_model or task_flags.names_another_model):
        raise BadInput(f"--task {task_flags.task} calls no --model. Name the task that does with --task.")
    study = ab_study(
        task_flags.options(data, test=test),
        old=(old or task_flags.candidate, assigned({}, old_set)),
        new=(new or task_flags.candidate, assigned({}, new_set)),
        score_all=score_all,
        gate=asked.gate,
    )
    study |= asked.questions().model_dump() | {"minimise": asked.minimise}
    carry_out(Plan.parse(study, "The comparison"), Path.cwd(), out, resources, json, asked)
