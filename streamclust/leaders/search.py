"""The one search: each record's nearest earlier candidate in its own group, on all workers."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, stable_order
from streamclust.leaders.jobs import Jobs
from streamclust.measures.criterion import Comparer
from streamclust.measures.measure import Best, Measure, Side
from streamclust.runtime.context import Context
from streamclust.runtime.portable import Portable


class _Task(NamedTuple):
    rows: slice
    records: Side
    candidates: Side
    spans: Array


def _longest_first(side: Side) -> tuple[Side, Array]:
    """Within each group; and where each was. Dense rows are so already."""
    steps = np.diff(side.groups)
    if ((steps > 0) | (steps == 0) & (np.diff(side.lengths) <= 0)).all():
        return side, np.arange(len(side))
    order = stable_order(side.groups, -side.lengths)
    return side[order], order


def _nearest(measure: Portable[Measure], task: _Task) -> Best:
    return measure.value.nearest(task.records, task.candidates, task.spans)


@dataclass
class Search:
    comparer: Comparer
    context: Context
    threshold: float | None = None  # pairs that provably fail it may be passed over
    pairs: int = 0  # that have met so far

    def __post_init__(self) -> None:
        self._portable = self.comparer.portable(self.threshold)
        self.measure = self._portable.value

    def above(self, threshold: float) -> "Search":
        return Search(self.comparer, self.context, threshold)

    def nearest(self, records: Side, candidates: Side) -> Best:
        (records, order), (candidates, _) = _longest_first(records), _longest_first(candidates)
        best, executor = Best.none(len(records)), self.context.executor
        jobs = Jobs(records, candidates, self.measure.work_per_second, executor)
        tasks = (
            _Task(job.records, records[job.records], candidates[job.candidates], job.spans)
            for job in jobs
        )
        mapping = executor.map_anywhere if jobs.are_worth_sending else executor.map_here
        for task, found in mapping(partial(_nearest, self._portable), tasks):
            best.improve(order[task.rows], found)
            start, stop, first, last = task.spans.T
            self.count_pairs(int((stop - start) @ (last - first)))
        return best

    def count_pairs(self, pairs: int) -> None:
        self.pairs += pairs
        self.context.progress.advance(pairs)
