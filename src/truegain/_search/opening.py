"""Opening a run folder for work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from truegain._context import Context
from truegain._core.events import Paid
from truegain._core.records import Usage
from truegain._history import History, read
from truegain._history.evaluations import usage
from truegain._ledger import FILENAME, Ledger
from truegain._llm import Meter, Models
from truegain._plan.plan import Plan
from truegain._plan.setup import build
from truegain._sandbox import Sandbox
from truegain._search.engine import Engine
from truegain._search.registration import register
from truegain._search.workers import open_workers
from truegain._verdict.rules import NEWEST, rules_of

CHATS_AT_ONCE = 8  # waiting for a reply takes no core


@dataclass(frozen=True)
class Resources:
    """What a run is carried out with. None of it changes the result."""

    workers: int | None = None
    scheduler: str | None = None
    cache: Path | None = None


@contextmanager
def start(
    plan: Plan, home: Path, folder: Path, resources: Resources, files: Mapping[str, Path] | None = None
) -> Iterator[Engine]:
    """Register the plan, or find it registered. `files` stand in for those that it names."""
    meter = Meter(plan.caps)
    with Sandbox(resources.workers) as sandbox:
        context = Context(
            folder=home,
            models=Models(resources.cache or folder / "cache", meter),
            own_prompts=plan.prompts,
            budget=plan.budget,
            files=dict(files or {}),
            replicates=plan.replicates,
            sandbox=sandbox,
            rules=NEWEST,
        )
        _keep_as_begun(context, folder)
        setups = build(plan, context)
        with open_workers(sandbox, resources.scheduler) as workers, Ledger(folder, write=True) as ledger:
            history = History(ledger)
            register(history, plan, context, setups)

            def keep(paid: Usage) -> None:
                if paid.money:
                    history.record(Paid(**vars(paid)))

            meter.total, meter.on_paid = usage(history), keep
            if not resources.workers and any(plan.proposer_of(arm)["kind"] == "chat" for arm in plan.arms):
                workers = replace(workers, steps_at_once=max(workers.steps_at_once, CHATS_AT_ONCE))
            engine = Engine(history, setups, context, workers)
            try:
                yield engine
            finally:
                engine.halt()  # while the ledger is open, since threads may still be at work


@contextmanager
def reopen(folder: Path) -> Iterator[Engine]:
    """Go on with the plan that a folder holds."""
    with read(folder) as history:
        plan, home = history.plan, history.frozen.home
    with start(plan, home, folder, Resources()) as engine:
        yield engine


@contextmanager
def from_copies(history: History) -> Iterator[Context]:
    """A context in which the user's files are as they were frozen, wherever the originals have gone."""
    frozen = history.frozen.event
    with Sandbox() as sandbox, sandbox.scratch() as scratch:
        files = {}
        for number, (name, blob) in enumerate(frozen.files.items()):
            files[name] = scratch / f"{number}-{Path(name).name}"
            files[name].write_bytes(history.ledger.get(blob))
        yield Context(
            folder=history.frozen.home,
            budget=history.plan.budget,
            files=files,
            prompts=dict(history.store.files(frozen.prompts)),
            sandbox=sandbox,
            rules=frozen.rules_version,
        )


def _keep_as_begun(context: Context, folder: Path) -> None:
    """A run keeps the rules and the shipped prompts that it began with, whatever a later release brings."""
    if not (folder / FILENAME).is_file():
        return
    with Ledger(folder) as ledger:
        history = History(ledger)
        if not history.searches:
            return
        rules_of(history)  # which refuses those of a newer release
        context.rules = history.frozen.event.rules_version
        own = {*context.own_prompts, *history.plan.prompts}
        stored = history.store.files(history.frozen.event.prompts)
        context.prompts = {name: stored[name] for name in stored if name not in own}
