"""Opening a run folder for work, and driving all its searches to the verdict."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar

from truegain._context import Context
from truegain._errors import BadInput, CapReached, TruegainError
from truegain._ledger import FILENAME, Ledger
from truegain._llm import Models
from truegain._llm.meter import Meter
from truegain._records import Usage
from truegain._sandbox import Sandbox, scratch_folder
from truegain._study import closing, frozen
from truegain._study.engine import Engine
from truegain._study.history import History, Search
from truegain._study.plan import Plan
from truegain._study.result import decisions
from truegain._study.setup import build
from truegain._study.workers import open_workers

T = TypeVar("T")
CHATS_AT_ONCE = 8  # waiting for a reply takes no core


@dataclass(frozen=True)
class Means:
    """How a run is carried out. None of it changes the result."""

    workers: int | None = None
    scheduler: str | None = None
    cache: Path | None = None


@contextmanager
def read(folder: Path) -> Iterator[History]:
    with Ledger(folder) as ledger:
        history = History(ledger)
        if not history.frozen:
            raise BadInput(f"{folder} holds no plan yet.")
        yield history


@contextmanager
def start(
    plan: Plan, home: Path, folder: Path, means: Means, files: Mapping[str, Path] | None = None
) -> Iterator[Engine]:
    """Register the plan, or find it registered. `files` stand in for those that it names."""
    meter = Meter(plan.caps)
    models = Models(means.cache or folder / "cache", meter)
    context = Context(home, models, plan.prompts, plan.budget, dict(files or {}), _shipped_prompts(plan, folder))
    context.replicates = plan.replicates
    context.rules = 1  # no plan names another version
    with ExitStack() as opened:
        context.sandbox = opened.enter_context(Sandbox(means.workers))
        setups = build(plan, context)
        workers = opened.enter_context(open_workers(context.sandbox, means.scheduler))
        ledger = opened.enter_context(Ledger(folder, write=True))
        opened.callback(context.sandbox.stop)
        history = History(ledger)
        frozen.register(history, plan, context, setups)

        def keep(usage: Usage) -> None:
            if usage.money:
                history.record("paid", **asdict(usage))

        meter.total, meter.on_paid = history.usage, keep
        if not means.workers and any(plan.proposer_of(arm)["kind"] == "chat" for arm in plan.arms):
            workers = replace(workers, steps_at_once=max(workers.steps_at_once, CHATS_AT_ONCE))
        yield Engine(history, setups, meter, workers)


@contextmanager
def reopen(folder: Path) -> Iterator[Engine]:
    """Go on with the plan that a folder holds."""
    with read(folder) as history:
        plan, home = history.plan, frozen.home(history)
    with start(plan, home, folder, Means()) as engine:
        yield engine


@contextmanager
def from_copies(history: History, cache: Path | None = None) -> Iterator[Context]:
    """A context in which the user's files are as they were frozen, wherever the originals have gone."""
    with scratch_folder() as scratch:
        files = {}
        for number, (name, blob) in enumerate(history.frozen["files"].items()):
            files[name] = Path(scratch, f"{number}-{Path(name).name}")
            files[name].write_bytes(history.ledger.get(blob))
        prompts = {name: history.ledger.text(blob) for name, blob in history.frozen["prompts"].items()}
        yield Context(frozen.home(history), Models(cache), {}, history.plan.budget, files, prompts)


def run(engine: Engine) -> None:
    """Go as far as can be gone: to the verdict, a cap, or a move that must come from outside."""
    history = engine.history
    try:
        if not history.verdict:
            _search(engine)
            _confirm(engine)
    except TruegainError as error:
        with suppress(TruegainError):  # the disk may be what failed
            cap, spent = isinstance(error, CapReached), asdict(engine.meter.total)
            history.record("stopped", reason=str(error), cap=cap, spent=spent)
        if not isinstance(error, CapReached):
            raise


def choose(engine: Engine, number: int) -> None:
    search = engine.history.searches[0]
    if not engine.plan.choose or search.winner or not search.ended:
        raise BadInput("This run is not waiting for a choice. Only `search --choose` is, once it has ended.")
    allowed = [trial.number for trial in search.trials if trial.status == "ok"] or [0]
    if number not in allowed:
        raise BadInput(f"Trial {number} cannot win. Choose from: {', '.join(map(str, allowed))}.")
    engine.record("winner", search, trial=number)


def _search(engine: Engine) -> None:
    searches, arms = engine.history.searches, len(engine.plan.arms)

    def turn(search: Search) -> tuple[int, int, int]:
        # Those that are behind go first, and the arms take turns at being first.
        return len(search.spent), search.number // arms, (search.number + search.replicate) % arms

    try:
        _in_turns(engine, engine.step, sorted(searches, key=turn))
    except CapReached as cap:
        # A study must give all arms the same budget, and a holdout that calls a model would pass the cap.
        if not engine.plan.single or searches[0].info.likely_usage.calls or not searches[0].spent:
            raise
        engine.record("ended", searches[0], reason=str(cap))


def _confirm(engine: Engine) -> None:
    history = engine.history
    if not all(search.ended and (search.winner or not engine.plan.choose) for search in history.searches):
        return
    for search in history.searches:
        if not search.winner:
            engine.record("winner", search, trial=search.best.number)

    def take_next(looks: list[closing.Look]) -> bool:
        closing.take(engine, looks.pop(0))
        return bool(looks)

    _in_turns(engine, take_next, filter(None, closing.looks(engine)))
    history.record("verdict", **decisions(history))


def _in_turns(engine: Engine, advance: Callable[[T], bool], jobs: Iterable[T]) -> None:
    """Advance each job in turn while it has more to do. After a failure, those under way still finish."""
    waiting, failures = deque(jobs), list[BaseException]()
    running: dict[Future[bool], T] = {}
    pool = ThreadPoolExecutor(engine.workers.steps_at_once)
    try:
        while running or (waiting and not failures):
            while waiting and not failures and len(running) < engine.workers.steps_at_once:
                job = waiting.popleft()
                running[pool.submit(advance, job)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                if failure := future.exception():
                    failures.append(failure)
                elif future.result():
                    waiting.append(job)
    except KeyboardInterrupt:
        engine.halted = True
        raise
    finally:
        pool.shutdown(wait=False)
    if failures:
        raise failures[0]


def _shipped_prompts(plan: Plan, folder: Path) -> dict[str, str]:
    """A run keeps the prompts that it began with, whatever a later release ships."""
    if not (folder / FILENAME).is_file():
        return {}
    with suppress(BadInput), read(folder) as history:
        own = plan.prompts | history.plan.prompts
        stored = history.frozen["prompts"].items()
        return {name: history.ledger.text(blob) for name, blob in stored if name not in own}
    return {}
