"""Progress on standard error: a live bar in a terminal, and plain lines in a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from truegain._cli.output import note
from truegain._core import events
from truegain._history import Search, Trial
from truegain._search.engine import Engine
from truegain._text import harmless, number


@contextmanager
def progress(engine: Engine) -> Iterator[None]:
    history, live = engine.history, sys.stderr.isatty()
    total = len(history.searches) * (history.plan.budget + history.searches[0].first_new)
    done = sum(trial.done for search in history.searches for trial in search.trials)
    text = TextColumn("{task.description}", markup=False)
    columns = BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(), text
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not live, speed_estimate_period=3600)
    row = bar.add_task("scoring the baseline", total=total, completed=done)

    def on_event(event: events.Event) -> None:
        nonlocal done
        if isinstance(event, events.Closed) and event.role.name == "interim" and event.search and not live:
            note(f"Scored {event.outcome.split.share:.0%} of the items.")
        if isinstance(event, events.Chosen):
            bar.update(row, description="scoring both sides" if history.plan.ab else "scoring the winners")
        if not isinstance(event, events.Evaluated | events.Repeated | events.Proposed):
            return
        search = history.searches[event.search]
        trial = search.trials[event.trial]
        if trial.number == search.number == 0 and trial.outcome:
            views = history.frozen.plain_views(search.task)
            if introduction := views.introduction(history.store.outcome(trial.outcome)):
                note(introduction)
        if trial.done:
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
    if trial.status == "barred" and trial.outcome:
        return f"barred, {trial.outcome.barred}"
    return f"failed, {trial.error.rstrip('.')}" if trial.error else number(trial.score, 6)


def _standing(engine: Engine, search: Search) -> str:
    where = "" if engine.plan.single else f" in {search.task}, {search.arm}, replicate {search.replicate}"
    spent = engine.meter.total
    tokens = f"; {spent.tokens:,} tokens" if spent.calls else ""
    money = f", ${spent.money:.2f}" if spent.money else ""
    return f"best {search.info.metric.name} {number(search.best.score, 6)}{where}{tokens}{money}"
