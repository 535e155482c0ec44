"""The one search: each record's nearest earlier candidate in its own group, on all threads."""

from dataclasses import dataclass

import numpy as np

from streamclust.leaders.jobs import Job, Jobs
from streamclust.measures.measure import Best, Measure, Side
from streamclust.runtime.context import Context


@dataclass
class Search:
    measure: Measure
    context: Context
    pairs: int = 0  # that have met so far

    def nearest(self, records: Side, candidates: Side) -> Best:
        order = np.lexsort((-records.lengths, records.groups))
        records = records[order]
        candidates = candidates[np.lexsort((-candidates.lengths, candidates.groups))]

        def run(job: Job) -> tuple[Job, Best]:
            sides = records[job.records], candidates[job.candidates]
            return job, self.measure.nearest(*sides, job.spans)

        best, executor = Best.none(len(records)), self.context.executor
        jobs = Jobs(records, candidates, self.measure.work_per_second, executor.workers)
        for job, found in executor.map(run, jobs):
            best.improve(order[job.records], found)
            start, stop, first, last = job.spans.T
            self.count_pairs(int((stop - start) @ (last - first)))
        return best

    def count_pairs(self, pairs: int) -> None:
        self.pairs += pairs
        self.context.progress.advance(pairs)
