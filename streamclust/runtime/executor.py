"""Runs independent jobs on worker threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from itertools import chain, islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Executor:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool = ThreadPoolExecutor(workers)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Results come in any order. Jobs are drawn only as workers free up, to bound memory."""
        jobs = iter(jobs)
        first = list(islice(jobs, 2))
        if self.workers == 1 or len(first) < 2:
            yield from map(function, chain(first, jobs))
            return
        running: set[Future[Result]] = set()
        for job in chain(first, jobs):
            if len(running) >= 2 * self.workers:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
            running.add(self._pool.submit(function, job))
        yield from (future.result() for future in as_completed(running))

    def map_in_order(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[Result]:
        if self.workers == 1:
            yield from map(function, jobs)
            return
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(self._pool.submit(function, job))
            if len(running) > 2 * self.workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
