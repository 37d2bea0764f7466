"""Where evaluations run: on this machine's cores, or on a Dask cluster."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from truegain._errors import BadInput, Outage
from truegain._records import Outcome, Split, Task
from truegain._sandbox import set_workers

MAX_WORKERS = 1024
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    steps_at_once: int
    evaluate: Callable[[Task, str, Split], Outcome]


@contextmanager
def open_workers(count: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    if count is None:
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not 1 <= count <= MAX_WORKERS:
        raise BadInput(f"The number of workers must be from 1 to {MAX_WORKERS}.")
    set_workers(count)
    if not scheduler:
        yield Workers(count, _evaluate)
        return
    with _connect(scheduler) as client:
        # Twice the cores, so that each has its next trial waiting while the driver writes the last.
        yield Workers(max(count, 2 * sum(client.nthreads().values())), _Cluster(client).evaluate)


def _evaluate(task: Task, source: str, split: Split) -> Outcome:
    return task.evaluate(source, split)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("A cluster needs Dask. Install truegain with its 'dask' extra.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise BadInput(f"{address} is not a scheduler's address: {error}") from None
    except OSError:
        raise Outage(f"No Dask scheduler answers at {address}.") from None


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, Any] = {}
        self._lock = threading.Lock()

    def evaluate(self, task: Task, source: str, split: Split) -> Outcome:
        from distributed import KilledWorker

        if not task.info.portable:
            return task.evaluate(source, split)
        try:
            with self._lock:
                if id(task) not in self._sent:
                    # Submitted and not scattered, so that the scheduler can send it again if workers die.
                    self._sent[id(task)] = self._client.submit(pickle.loads, pickle.dumps(task))
            return self._client.submit(_on_worker, self._sent[id(task)], source, split, pure=False).result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise Outage(f"The cluster lost an evaluation: {error}") from None


def _on_worker(task: Task, source: str, split: Split) -> Outcome:
    from distributed import get_worker

    set_workers(get_worker().state.nthreads)
    return task.evaluate(source, split)
