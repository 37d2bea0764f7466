"""Two ways to do jobs side by side. Both let the jobs under way finish when one fails, so that paid work is kept."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def together(function: Callable[[T], R], jobs: Sequence[T], at_once: int = 8) -> list[R]:
    if len(jobs) < 2:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(min(len(jobs), at_once)) as pool:
        futures = [pool.submit(function, job) for job in jobs]
    return [future.result() for future in futures]


def in_turns(advance: Callable[[T], bool], jobs: Iterable[T], at_once: int) -> None:
    """Advance each job in turn, for as long as it says that it has more to do."""
    waiting, failures = deque(jobs), list[BaseException]()
    running: dict[Future[bool], T] = {}
    pool = ThreadPoolExecutor(at_once)
    try:
        while running or (waiting and not failures):
            while waiting and not failures and len(running) < at_once:
                job = waiting.popleft()
                running[pool.submit(advance, job)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                if failure := future.exception():
                    failures.append(failure)
                elif future.result():
                    waiting.append(job)
    finally:
        pool.shutdown(wait=False)
    if failures:
        raise failures[0]
