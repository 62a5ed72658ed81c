"""Threads for work that NumPy and Arrow do outside the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

# Each worker holds a chunk and a day in memory, and past this many the interpreter is the limit.
WORKERS = min(len(os.sched_getaffinity(0)), 8)

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@contextmanager
def thread_pool() -> Iterator[Executor]:
    pool = ThreadPoolExecutor(WORKERS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def ordered_map(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Like `pool.map`, but it takes only a few items ahead, so memory stays bounded."""
    running: deque[Future[_Result]] = deque()
    for item in items:
        running.append(pool.submit(work, item))
        if len(running) > WORKERS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
