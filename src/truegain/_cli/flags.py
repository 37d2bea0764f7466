"""Flags that belong together, and the part of a plan that each group makes."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from truegain._errors import BadInput

Data = Annotated[
    list[str] | None, typer.Argument(metavar="DATA...", help="Tables, joined in order.", show_default=False)
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.", show_default=False)]
Out = Annotated[Path, Option(metavar="DIR", help="The run folder. The same command resumes it.", show_default=False)]
Cache = Annotated[Path | None, Option(metavar="DIR", help="Keep and reuse model replies here.")]
WITH_FROZEN_MODEL = ("harness", "analyst")


def _text(metavar: str, explanation: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=explanation, show_default=False)


@dataclass
class TaskFlags:
    target: Annotated[str | None, _text("COL", "The column to predict.")] = None
    drop: Annotated[list[str] | None, _text("COL", "Leave this column out. Repeatable.")] = None
    task: Annotated[str, Option(metavar="KIND", help="regression, harness, analyst, command or module:attribute.")] = (
        "regression"
    )
    candidate: Annotated[str | None, _text("FILE", "Your file, or a shipped candidate, in place of the baseline.")] = (
        None
    )
    metric: Annotated[str | None, _text("NAME", "rmse (the default) or mae.")] = None
    group: Annotated[str | None, _text("COL", "Keep each group's rows on one side of every split.")] = None
    time: Annotated[str | None, _text("COL", "Learn from earlier rows, and test on later ones.")] = None
    timeout: Annotated[float | None, _text("SECONDS", "The candidate's time for one fold or one item.")] = None
    max_terms: Annotated[int | None, _text("N", "Only a formula with at most N terms can win.")] = None
    min_fidelity: Annotated[float | None, _text("R2", "Only a formula this true to predict can win.")] = None
    reader: Annotated[str | None, _text("MODEL", "Quiz this model, at --base-url, on each printed model.")] = None
    judge: Annotated[str | None, _text("MODEL", "Have this model, at --base-url, rate each printed model.")] = None
    input: Annotated[str | None, _text("COL", "Harness: the column that the model is asked about.")] = None
    val: Annotated[str | None, _text("FILE", "Harness: the items that candidates are selected on.")] = None
    train_size: Annotated[int | None, _text("N", "Harness: learn from only N items.")] = None
    scoring: Annotated[str | None, _text("HOW", "Harness: label, exact, set or number.")] = None
    learning: Annotated[str | None, _text("HOW", "Harness: offline (the default) or online.")] = None
    model: Annotated[str | None, _text("NAME", "The frozen model of a harness, or else the proposer's.")] = None
    base_url: Annotated[str | None, _text("URL", "That model's server.")] = None
    reasoning: Annotated[
        bool | None, _text("", "Turn that model's reasoning on or off.", "--reasoning/--no-reasoning")
    ] = None
    instructions: Annotated[str | None, _text("TEXT", "Your own words to that model.")] = None
    set: Annotated[list[str] | None, _text("KEY=VALUE", "Any other option of the task. Repeatable.")] = None

    @property
    def for_model(self) -> dict[str, Any]:
        return given(model=self.model, base_url=self.base_url, reasoning=self.reasoning)

    def options(self, data: list[str] | None, **more: Any) -> dict[str, Any]:
        names = "target drop group time timeout max_terms min_fidelity input val train_size scoring learning"
        options = given(kind=self.task, data=data, **{name: getattr(self, name) for name in names.split()}, **more)
        options |= given(metric=self.metric and self.metric.lower())
        for role, model in given(reader=self.reader, judge=self.judge).items():
            options[role] = given(model=model, base_url=self.base_url)
        if self.task in WITH_FROZEN_MODEL:
            options |= self.for_model | given(instructions=self.instructions)
        return assigned(options, self.set)


@dataclass
class ProposerFlags:
    proposer: Annotated[
        str,
        Option(metavar="KIND", help="builtin, chat, claude-code, codex, command, external or module:attribute."),
    ] = "builtin"
    proposer_model: Annotated[str | None, _text("NAME", "The proposer's model, beside a frozen one.")] = None
    proposer_base_url: Annotated[str | None, _text("URL", "The proposer's server.")] = None
    proposer_instructions: Annotated[str | None, _text("TEXT", "Your own words to the proposer.")] = None
    proposer_command: Annotated[str | None, _text("COMMAND", "The program to run in each workspace.")] = None
    proposer_set: Annotated[list[str] | None, _text("KEY=VALUE", "Any other option of the proposer. Repeatable.")] = (
        None
    )
    sees: Annotated[str | None, _text("KINDS", "The kinds of evidence that it sees, with commas. Default: all.")] = None
    prompt: Annotated[list[str] | None, _text("ROLE=FILE", "Replace the designer's, reader's or judge's prompt.")] = (
        None
    )

    def plan(self, task: TaskFlags) -> dict[str, Any]:
        frozen, shared = task.task in WITH_FROZEN_MODEL, task.for_model
        if frozen:  # which then proposes too, unless another is named
            shared = shared if self.proposer == "chat" and not self.proposer_model else {}
            shared |= given(base_url=task.base_url) if self.proposer == "chat" else {}
        elif self.proposer == "builtin" and shared:
            if task.model or not (task.reader or task.judge):
                raise BadInput("The built-in proposer uses no model. To have one propose, add --proposer chat.")
            shared = {}
        own = given(
            kind=self.proposer,
            model=self.proposer_model,
            base_url=self.proposer_base_url,
            command=self.proposer_command,
        )
        arm = given(
            sees=None if self.sees is None else [kind.strip() for kind in self.sees.split(",") if kind.strip()],
            candidate=task.candidate,
            instructions=self.proposer_instructions or (None if frozen else task.instructions),
        )
        prompts = assigned({}, self.prompt)
        return {
            "proposer": assigned(shared | own, self.proposer_set),
            "arm": {"search": arm},
            "prompts": prompts,
        }


@dataclass
class SearchFlags:
    budget: Annotated[int, Option(metavar="N", help="The number of trials.")] = 5
    holdout: Annotated[float | None, _text("FRACTION", "The share sealed for confirmation. Default: 0.2.")] = None
    test: Annotated[str | None, _text("FILE", "Use this file as the holdout.")] = None
    seed: Annotated[int, Option(metavar="N", help="For the proposer's draws. The holdout does not depend on it.")] = 0
    proposals: Annotated[int, Option(metavar="N", help="Proposals in each step.")] = 1
    parent: Annotated[str, Option(metavar="RULE", help="Edit the best, the latest or the front.")] = "best"
    patience: Annotated[int | None, _text("N", "Stop after N steps without progress.")] = None
    race: Annotated[bool, Option("--race", help="Drop a step's laggards before all items are scored.")] = False
    choose: Annotated[bool, Option("--choose", help="Stop at the front, for you to choose the winner.")] = False

    def plan(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("holdout", "test")}


@dataclass
class MeansFlags:
    workers: Annotated[int | None, _text("N", "Cores to use. Default: all.")] = None
    scheduler: Annotated[str | None, _text("ADDRESS", "Evaluate on this Dask cluster.")] = None
    cache: Cache = None
    max_money: Annotated[float | None, _text("DOLLARS", "Stop at this spend.")] = None
    max_tokens: Annotated[int | None, _text("N", "Stop after this many tokens in all.")] = None
    max_minutes: Annotated[float | None, _text("N", "Stop after this long.")] = None

    @property
    def caps(self) -> dict[str, Any]:
        return given(money=self.max_money, tokens=self.max_tokens, minutes=self.max_minutes)


def given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def assigned(options: Mapping[str, Any], assignments: list[str] | None) -> dict[str, Any]:
    """The options with each `key=value` or `table.key=value` set. A value is TOML, or else text."""
    result = dict(options)
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise BadInput(f"{assignment!r} needs the form KEY=VALUE.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        outer, _, inner = key.strip().partition(".")
        table = result.get(outer)
        result[outer] = (table if isinstance(table, dict) else {}) | {inner: value} if inner else value
    return result


def spread_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer takes flags from a signature, so a dataclass among the parameters is replaced by its fields."""
    parameters = inspect.signature(command).parameters
    groups = {name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @wraps(command)
    def spread(**arguments: Any) -> None:
        built = {name: groups[name](**{key: arguments.pop(key) for key in fields[name]}) for name in groups}  # type: ignore[operator]
        command(**arguments, **built)

    flat = [each for name, one in parameters.items() for each in (fields[name].values() if name in groups else [one])]
    vars(spread)["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    spread.__annotations__ = {each.name: each.annotation for each in flat}
    return spread
