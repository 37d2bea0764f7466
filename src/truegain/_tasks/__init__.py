"""The registry: the only place outside a task's own package that knows of it.

A package has three modules, each imported only when it is needed: `flags` with a `COMMAND_LINE`, `task` with a
`TASK` class and a `starter()` for `init`, and `views` with its `VIEWS`.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from truegain._core.flags import CommandLine

if TYPE_CHECKING:
    from truegain._context import Context
    from truegain._core.task import BaseTask, Views

TASKS = {
    "regression": "truegain._tasks.regression",
    "classification": "truegain._tasks.classification",
    "prompt": "truegain._tasks.prompt",
    "harness": "truegain._tasks.harness",
    "analyst": "truegain._tasks.analyst",
    "command": "truegain._tasks.command",
}
DEFAULT_TASK = next(iter(TASKS))
_PICKLED = {"Winner": "truegain._tasks.table.shipping.estimator"}


def command_line(kind: str) -> CommandLine:
    return _module(kind, "flags").COMMAND_LINE if kind in TASKS else CommandLine()


def task_class(kind: str) -> "Callable[[Mapping[str, Any], Context], BaseTask]":
    found: Callable[[Mapping[str, Any], Context], BaseTask] = _module(kind, "task").TASK
    return found


def views(kind: str) -> "Views":
    from truegain._tasks.own import ReleasedViews

    return _module(kind, "views").VIEWS if kind in TASKS else ReleasedViews()


def starter(kind: str) -> dict[str, str]:
    """The files that `init` writes."""
    task = _module(kind, "task")
    folder = Path(str(task.__file__)).with_name("starter")
    shipped = {path.name: path.read_text("utf-8") for path in sorted(folder.iterdir()) if path.is_file()}
    return shipped | dict(task.starter())


def pickled_class(name: str) -> object:
    """A class that is a task's now, and that users' pickles know by an older module."""
    if name not in _PICKLED:
        raise AttributeError(name)
    return vars(import_module(_PICKLED[name]))[name]


def _module(kind: str, name: str) -> ModuleType:
    return import_module(f"{TASKS[kind]}.{name}")
