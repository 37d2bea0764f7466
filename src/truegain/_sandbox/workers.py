"""Shares the cores among the guests of all threads."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from .faults import ServerLost
from .stopping import stop_all, stoppable

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()
_pool: ThreadPoolExecutor


def set_workers(n: int | None = None) -> None:
    """Run at most `n` guests at once: by default, one for each core that this process may use."""
    global _pool
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    _pool = ThreadPoolExecutor(n or cores, "truegain-worker", lambda: setattr(_thread, "is_worker", True))


def map_guests(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order. Of several errors, the earliest item's is raised."""
    if getattr(_thread, "is_worker", False):  # Waiting here for another worker could wait for ever.
        return [function(item) for item in items]
    failed = threading.Event()
    futures: list[Future] = []

    def work(item: Item) -> Result | None:
        # Items start in order, so whichever is skipped comes after the one whose error is raised.
        if failed.is_set():
            return None
        try:
            return _with_second_try(function, item)
        except BaseException:
            failed.set()
            raise

    with stoppable(failed.set):
        try:
            futures.extend(_pool.submit(work, item) for item in items)
            wait(futures)
        except KeyboardInterrupt:
            stop_all()
            raise
        return [future.result() for future in futures]


def _with_second_try(function: Callable[[Item], Result], item: Item) -> Result:
    try:
        return function(item)
    except ServerLost:
        return function(item)


set_workers()
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=set_workers)
