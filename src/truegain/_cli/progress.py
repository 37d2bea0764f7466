"""Progress on standard error: a live bar in a terminal, and plain lines in a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from truegain._cli.output import note
from truegain._ledger import Event
from truegain._study.engine import Engine
from truegain._study.history import Search, Trial
from truegain._study.words import number
from truegain._text import harmless


@contextmanager
def progress(engine: Engine) -> Iterator[None]:
    history, live = engine.history, sys.stderr.isatty()
    total = len(history.searches) * (history.plan.budget + 1)
    done = sum(trial.done for search in history.searches for trial in search.trials)
    text = TextColumn("{task.description}", markup=False)
    columns = BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(), text
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not live, speed_estimate_period=3600)
    row = bar.add_task("scoring the baseline", total=total, completed=done)

    def on_event(event: Event) -> None:
        nonlocal done
        if event.kind == "winner" and not event.data["search"]:
            bar.update(row, description="scoring the winners")
        if event.kind not in ("outcome", "repeat", "proposal"):
            return
        search = history.searches[event.data["search"]]
        if (trial := search.trials[event.data["trial"]]).done:
            done += 1
            standing = _standing(engine, search)
            bar.update(row, completed=done, description=harmless(standing))
            if not live:
                note(f"[{done}/{total}] trial {trial.number}: {_ending(trial)}; {standing}")

    history.on_event = on_event
    try:
        if live:
            bar.start()
        yield
    finally:
        history.on_event = lambda event: None
        if live:
            bar.stop()


def _ending(trial: Trial) -> str:
    return f"failed, {trial.error.rstrip('.')}" if trial.error else number(trial.score, 6)


def _standing(engine: Engine, search: Search) -> str:
    where = "" if engine.plan.single else f" in {search.task}, {search.arm}, replicate {search.replicate}"
    spent = engine.meter.total
    spend = f"; {spent.tokens:,} tokens" * bool(spent.calls) + f", ${spent.money:.2f}" * bool(spent.money)
    return f"best {search.info.metric.name} {number(search.best.score, 6)}{where}{spend}"
