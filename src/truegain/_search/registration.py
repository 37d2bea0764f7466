"""Freezing a plan with its files and prompts, and naming what has changed since."""

import os
import platform
from contextlib import suppress
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path, PurePath

from truegain import _tasks
from truegain._context import Context
from truegain._core.events import FrozenSetup, Registered, Upgraded
from truegain._core.hashing import canonical
from truegain._core.records import TaskInfo
from truegain._errors import BadInput
from truegain._files import write_whole
from truegain._history import History
from truegain._history.evaluations import is_untouched
from truegain._history.formats import encoded
from truegain._history.frozen import PLAN_FILE, plan_hash
from truegain._metrics import METRICS, OwnScore, metric_of
from truegain._options import Json
from truegain._plan.plan import Plan
from truegain._plan.setup import Setup, Setups
from truegain._search.changes import changes
from truegain._tasks.own import OwnTask
from truegain._verdict.rules import NEWEST, VERSIONS
from truegain._version import __version__

REPORT_FILE = "report.html"


def register(history: History, plan: Plan, context: Context, setups: Setups, looks: Path) -> None:
    """Freeze the plan, or make sure that it is the one that is frozen already."""
    folder, is_new = history.ledger.folder, not history.searches
    version = NEWEST if is_new else history.frozen.event.rules_version
    plan, changed = _with_defaults(plan, setups, version), []
    if not is_new:
        changed = list(changes(_settings(history.plan), _settings(plan), history.frozen.event.files, context.files))
        if not changed and dict(history.store.files(history.frozen.event.notes)) != context.notes:
            changed = ["the task is not as it was"]
    if changed and not (history.stopped and is_untouched(history)):
        raise BadInput(
            f"{folder} holds another plan: {'; '.join(changed[:5])}. "
            "A run cannot be changed or extended. Undo that to resume it, or name a new folder with --out."
        )
    if is_new and (taken := [name for name in _outputs(plan, setups) if (folder / name).exists()]):
        raise BadInput(f"{folder} is no run folder, and its {taken[0]} would be overwritten. Name another.")
    if is_new or changed:
        history.record(_registered(history, plan, context, setups, version, looks))
    elif not history.finished:
        _note_upgrade(history, setups)
    if changed or not (folder / PLAN_FILE).exists():
        write_whole(folder / PLAN_FILE, history.frozen.text)


def winner_name(info: TaskInfo) -> str:
    return f"best{PurePath(info.filename).suffix}"


def _outputs(plan: Plan, setups: Setups) -> list[str]:
    names = [PLAN_FILE, REPORT_FILE]
    for (task, _), setup in setups.items():
        names += [winner_name(setup.task.info), *_tasks.views(plan.kind_of(task)).learned]
    return names


def _with_defaults(plan: Plan, setups: Setups, version: int) -> Plan:
    """With the strategy and each hypothesis's scale written out, so that no score can have chosen them."""
    usual = {setup.task.strategy for setup in setups.values()}
    strategy = plan.strategy or (usual.pop() if len(usual) == 1 and not plan.race else "best")
    claims = []
    for claim in plan.hypothesis:
        infos = [setups[task, claim.better[0]].task.info for task in plan.tasks]
        claims.append(claim.model_copy(update={"scale": VERSIONS[version].planned_scale(claim, infos) or claim.scale}))
    return plan.model_copy(update={"hypothesis": claims, "strategy": strategy})


def _registered(
    history: History, plan: Plan, context: Context, setups: Setups, version: int, looks: Path
) -> Registered:
    put, settings = history.ledger.put, _settings(plan)
    event = Registered(
        arms=list(settings.pop("arm").items()),
        settings=settings,
        files={name: put(path.read_bytes()) for name, path in context.files.items()},
        prompts={name: put(text) for name, text in context.prompts.items()},
        notes={name: put(text) for name, text in context.notes.items()},
        setups=[_frozen_setup(history, task, arm, setup) for (task, arm), setup in setups.items()],
        rules=list(VERSIONS[version].statements) or history.frozen.event.rules,
        rules_version=version,
        task_rules=context.rules,
        looks=os.path.relpath(looks.resolve(), history.ledger.folder.resolve()),
        home=os.path.relpath(context.folder.resolve(), history.ledger.folder.resolve()),
        version=__version__,
        libraries=_libraries(setups),
    )
    return replace(event, hash=plan_hash(encoded(event)[1]))


def _frozen_setup(history: History, task: str, arm: str, setup: Setup) -> FrozenSetup:
    store, info = history.store, setup.task.info
    has_own_views = isinstance(setup.task, OwnTask) and setup.task.has_views
    frozen = FrozenSetup(task, arm, store.put_candidate(setup.start), store.put_info(info), has_own_views=has_own_views)
    if diagnostics := setup.task.diagnostics():
        frozen = replace(frozen, diagnostics=store.ledger.put(canonical(diagnostics)))
    metric, own = metric_of(info), type(info.metric)
    if isinstance(metric, OwnScore):
        return replace(frozen, metric=f"{own.__module__}:{own.__name__}", metric_fields=asdict(info.metric))
    return replace(frozen, metric=next(name for name, cls in METRICS.items() if type(metric) is cls))


def _libraries(setups: Setups) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in sorted({name for setup in setups.values() for name in setup.task.libraries}):
        with suppress(metadata.PackageNotFoundError):  # an extra that is not installed
            versions[name] = metadata.version(name)
    return versions


def _note_upgrade(history: History, setups: Setups) -> None:
    last = history.upgrades[-1] if history.upgrades else history.frozen.event
    now = Upgraded(__version__, _libraries(setups))
    if (now.version, now.libraries) != (last.version, last.libraries):
        history.record(now)


def _settings(plan: Plan) -> Json:
    # Caps are no part of the experiment: a stopped run goes on under higher ones.
    return plan.model_dump(mode="json", exclude={"caps"})
