"""The one search: each record's nearest earlier candidate in its own group, on all threads."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from streamclust.batch import Array, cut, group_bounds, offsets_of
from streamclust.measures.measure import Best, Measure, Side
from streamclust.runtime.context import Context

# A shorter job costs more to hand over than to do; a longer one delays Ctrl-C and the last thread.
_SHORTEST_JOB, _LONGEST_JOB = 0.0005, 0.1
_JOBS_PER_WORKER = 16
# Per side of a job, in values, with a charge per record: it bounds what a job holds.
_LARGEST_SIDE, _PER_RECORD = 1 << 20, 64
_THINNEST_SIDE = 1024  # values; any thinner, and the other side's set-up would show


class _Job(NamedTuple):
    records: slice
    candidates: slice
    spans: Array


def _shared_groups(records: Side, candidates: Side) -> Array:
    """For each group on both sides: its first record, stop, first candidate, stop."""
    ours, theirs = group_bounds(records.groups), group_bounds(candidates.groups)
    firsts = records.groups[ours[:-1]], candidates.groups[theirs[:-1]]
    _, i, j = np.intersect1d(*firsts, assume_unique=True, return_indices=True)
    return np.column_stack([ours[i], ours[i + 1], theirs[j], theirs[j + 1]])


def _split_group(records: Side, candidates: Side, span: list[int], work: float) -> Iterator[_Job]:
    """A grid of jobs. The smaller side is cut first, so that the larger keeps the lanes full."""
    start, stop, first, last = span
    weights = records.lengths[start:stop], candidates.lengths[first:last]
    totals = [int(weight.sum()) for weight in weights]
    small = int(totals[1] < totals[0])
    limits = [0.0, 0.0]
    limits[small] = max(work / min(totals[1 - small], _LARGEST_SIDE), _THINNEST_SIDE)
    limits[1 - small] = work / min(limits[small], totals[small])
    cuts = []
    for weight, total, limit in zip(weights, totals, limits, strict=True):
        charged = weight + _PER_RECORD
        pieces = ceil(max(total / limit, charged.sum() / _LARGEST_SIDE))
        cuts.append(list(cut(charged, charged.sum() / pieces + charged[-1])))
    for across in cuts[0]:
        for down in cuts[1]:
            yield _Job(
                slice(start + across.start, start + across.stop),
                slice(first + down.start, first + down.stop),
                np.array([[0, across.stop - across.start, 0, down.stop - down.start]]),
            )


@dataclass(frozen=True)
class Search:
    measure: Measure
    context: Context

    def nearest(self, records: Side, candidates: Side) -> Best:
        order = np.lexsort((-records.lengths, records.groups))
        records = records[order]
        candidates = candidates[np.lexsort((-candidates.lengths, candidates.groups))]

        def run(job: _Job) -> tuple[_Job, Best]:
            sides = records[job.records], candidates[job.candidates]
            return job, self.measure.nearest(*sides, job.spans)

        best = Best.none(len(records))
        for job, found in self.context.executor.map(run, self._jobs(records, candidates)):
            best.improve(order[job.records], found)
            start, stop, first, last = job.spans.T
            self.context.progress.advance(int((stop - start) @ (last - first)))
        return best

    def _jobs(self, records: Side, candidates: Side) -> Iterator[_Job]:
        """Large groups are split, and small ones bundled, into jobs of about equal work."""
        spans = _shared_groups(records, candidates)
        ours = np.diff(offsets_of(records.lengths + _PER_RECORD)[spans[:, :2]]).ravel()
        theirs = np.diff(offsets_of(candidates.lengths + _PER_RECORD)[spans[:, 2:]]).ravel()
        work = ours.astype(np.float64) * theirs
        speed, workers = self.measure.work_per_second, self.context.executor.workers
        fair = work.sum() / (_JOBS_PER_WORKER * workers) if workers > 1 else np.inf
        limit = min(max(fair, speed * _SHORTEST_JOB), speed * _LONGEST_JOB)
        load = np.maximum(work / limit, np.maximum(ours, theirs) / _LARGEST_SIDE)
        for bundle in cut(np.ceil(load.clip(max=2) * 2**20).astype(np.int64), 2**20):
            if load[bundle.start] > 1:
                yield from _split_group(records, candidates, spans[bundle.start].tolist(), limit)
            else:
                start, _, first, _ = spans[bundle.start]
                _, stop, _, last = spans[bundle.stop - 1]
                local = spans[bundle] - (start, start, first, first)
                yield _Job(slice(start, stop), slice(first, last), local)
