"""Runs independent jobs on worker threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from itertools import chain, islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def unordered(
    submit: Callable[[Job], Future[Result]], jobs: Iterable[Job], at_once: int
) -> Iterator[tuple[Job, Result]]:
    """Jobs are drawn only as others end, to bound memory."""
    running: dict[Future[Result], Job] = {}
    for job in jobs:
        if len(running) >= at_once:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
        running[submit(job)] = job
    for future in as_completed(running):
        yield running.pop(future), future.result()


class Executor:
    is_remote = False
    # A shorter job costs more to hand over than to do; a longer one delays Ctrl-C.
    job_seconds = 0.0005, 0.1

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool = ThreadPoolExecutor(workers)

    @property
    def slots(self) -> int:
        """How many portable jobs can run at once."""
        return self.workers

    def map_here(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, in any order."""
        jobs = iter(jobs)
        first = list(islice(jobs, 2))
        if self.workers == 1 or len(first) < 2:
            return ((job, function(job)) for job in chain(first, jobs))
        return unordered(
            lambda job: self._pool.submit(function, job), chain(first, jobs), 2 * self.workers
        )

    def map_anywhere(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """The same, for a function and jobs that can be pickled, and that change nothing."""
        return self.map_here(function, jobs)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        return (result for _, result in self.map_here(function, jobs))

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
