"""Threads for work that NumPy, Arrow or a server does outside the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from threading import Thread

# Each worker holds a chunk and a day in memory, and past this many the interpreter is the limit.
WORKERS = min(len(os.sched_getaffinity(0)), 8)


@contextmanager
def thread_pool() -> Iterator[Executor]:
    """Yields a pool of WORKERS threads. On leaving, work that has not started is cancelled."""
    pool = ThreadPoolExecutor(WORKERS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def ordered_map[Item, Result](
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `pool.map`, but it takes only a few items ahead, so memory stays bounded."""
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(pool.submit(work, item))
        if len(running) > WORKERS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def interleaved[Item](streams: Iterable[Iterator[Item]], at_once: int) -> Iterator[Item]:
    """Yields the items of streams that wait for a server as they come, reading `at_once` at a time.

    Ctrl-C waits for none of them.
    """
    waiting = iter(streams)
    arrivals: SimpleQueue[tuple[Iterator[Item], list[Item] | Exception]] = SimpleQueue()

    def fetch(stream: Iterator[Item]) -> None:
        try:
            arrivals.put((stream, list(islice(stream, 1))))
        except Exception as error:
            arrivals.put((stream, error))

    def start(streams: Iterable[Iterator[Item]]) -> int:
        threads = [Thread(target=fetch, args=[stream], daemon=True) for stream in streams]
        for thread in threads:
            thread.start()
        return len(threads)

    running = start(islice(waiting, at_once))
    while running:
        stream, items = arrivals.get()
        if isinstance(items, Exception):
            raise items
        # A stream that has ended gives its turn to one that is waiting, if there is any.
        following = [stream] if items else islice(waiting, 1)
        running += start(following) - 1
        yield from items
