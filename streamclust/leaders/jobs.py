"""Cutting a search into jobs: large groups are split, and small ones bundled."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, group_bounds, offsets_of, stretch_end
from streamclust.measures.measure import Side
from streamclust.runtime.executor import Executor

# Per side of a job, in values, with a charge per record: it bounds what a job holds.
_LARGEST_SIDE, PER_RECORD = 1 << 20, 64
_THINNEST_SIDE = 512  # any thinner, and setting up the other side would show


class Job(NamedTuple):
    records: slice
    candidates: slice
    spans: Array  # as `Measure.nearest` takes them, within the two slices


def _shared_groups(records: Side, candidates: Side) -> Array:
    """For each group on both sides: its first record, stop, first candidate, stop."""
    ours, theirs = group_bounds(records.groups), group_bounds(candidates.groups)
    firsts = records.groups[ours[:-1]], candidates.groups[theirs[:-1]]
    _, i, j = np.intersect1d(*firsts, assume_unique=True, return_indices=True)
    return np.column_stack([ours[i], ours[i + 1], theirs[j], theirs[j + 1]])


class Jobs:
    """Both sides are sorted by group. Jobs shrink towards the end, so that workers end together."""

    def __init__(self, records: Side, candidates: Side, speed: float, executor: Executor) -> None:
        self._spans = _shared_groups(records, candidates)
        self._ends = [offsets_of(side.lengths + PER_RECORD) for side in (records, candidates)]
        ours = np.diff(self._ends[0][self._spans[:, :2]])
        theirs = np.diff(self._ends[1][self._spans[:, 2:]])
        self._sizes = np.hstack([ours, theirs])
        self._work = np.append(0, self._sizes.prod(axis=1, dtype=np.float64).cumsum())
        self._remaining, self._speed, self._workers = float(self._work[-1]), speed, executor.slots
        self._shortest, self._longest = executor.job_seconds
        self.are_worth_sending = self._remaining > speed * self._shortest

    def _next_work(self) -> float:
        fair = self._remaining / (2 * self._workers) if self._workers > 1 else np.inf
        return min(max(fair, self._speed * self._shortest), self._speed * self._longest)

    def __iter__(self) -> Iterator[Job]:
        sizes, first = offsets_of(self._sizes.max(axis=1)), 0
        while first < len(self._spans):
            work = self._next_work()
            last = min(
                stretch_end(self._work, first, work), stretch_end(sizes, first, _LARGEST_SIDE)
            )
            bundled = self._work[last] - self._work[first]
            if bundled > work or sizes[last] - sizes[first] > _LARGEST_SIDE:
                yield from self._split(first)
            else:
                self._remaining -= bundled
                start, _, begin, _ = self._spans[first]
                _, stop, _, end = self._spans[last - 1]
                spans = self._spans[first:last] - (start, start, begin, begin)
                yield Job(slice(start, stop), slice(begin, end), spans)
            first = last

    def _split(self, group: int) -> Iterator[Job]:
        """The smaller side is cut thin, and the larger only if need be, so that it fills lanes."""
        order = 1 if self._sizes[group, 0] < self._sizes[group, 1] else -1
        (start, stop), large_rows = self._spans[group].reshape(2, 2).tolist()[::order]
        small, large = self._ends[::order]
        width = int(self._sizes[group].max())
        while start < stop:
            work = self._next_work()
            thickness = min(max(work / min(width, _LARGEST_SIDE), _THINNEST_SIDE), _LARGEST_SIDE)
            thin = slice(start, min(stretch_end(small, start, thickness), stop))
            strip = float(small[thin.stop] - small[start]) * width
            pieces = ceil(max(strip / (2 * work), width / _LARGEST_SIDE))
            low, high = large[large_rows]
            cuts: list[int] = large.searchsorted(np.linspace(low, high, pieces + 1)).tolist()
            for thick in map(slice, cuts, cuts[1:]):
                ours, theirs = (thin, thick)[::order]
                span = 0, ours.stop - ours.start, 0, theirs.stop - theirs.start
                if thick.stop > thick.start:
                    yield Job(ours, theirs, np.array([span]))
            self._remaining -= strip
            start = thin.stop
