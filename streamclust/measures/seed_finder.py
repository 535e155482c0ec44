"""A batch's seeds as an index, in which candidates' seeds are looked up."""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, group_bounds
from streamclust.batch import Ragged
from streamclust.measures.kernels import seeds as seed_kernels
from streamclust.measures.kernels.seeds import SENTINELS, SeedIndex
from streamclust.runtime.portable import Bulk


class Hits(NamedTuple):
    """Where some candidates' seeds are in the index."""

    entries: Array
    ends: Array
    numbers: Array

    def without_misses(self) -> "Hits":
        """Only the candidates that have a hit."""
        some = np.flatnonzero(self.ends[1:] != self.ends[:-1])
        return Hits(self.entries, np.append(0, self.ends[some + 1]), self.numbers[some])


def index_of(seeds: Ragged) -> SeedIndex:
    size = len(seeds.values)
    index = SeedIndex(
        np.full(size + SENTINELS, np.iinfo(np.uint64).max, np.uint64),
        np.zeros(size // 2 + 2, np.int32),
        np.zeros(size // 4 + 1, np.uint64),
    )
    seed_kernels.list_entries(seeds.values, seeds.offsets, index.entries)
    index.entries.sort()
    seed_kernels.index_entries(index)
    return index


class SeedFinder:
    """It changes nothing, so it serves any thread or worker. The queries' groups rise."""

    def __init__(self, groups: Array, *index: Array) -> None:
        self._groups, self._index = groups, SeedIndex(*index)

    def __reduce__(self) -> tuple[type, tuple[Bulk, ...]]:
        return SeedFinder, tuple(map(Bulk, (self._groups, *self._index)))

    def hits(
        self, seeds: Ragged, numbers: Array, groups: Array, after: Array | None = None
    ) -> Hits:
        """Candidates from the batch itself are only for the queries from `after` on."""
        bounds = group_bounds(groups)
        spans = [
            self._groups.searchsorted(groups[bounds[:-1]], s) for s in ("left", "left", "right")
        ]
        ranges = np.column_stack(spans).repeat(np.diff(bounds), axis=0)
        if after is not None:
            ranges[:, 1] = after
        sifted = np.empty(len(seeds.values) + 1, np.uint32)
        entries = np.empty((len(seeds.values), 3), np.int32)
        ends = np.empty(len(seeds) + 1, np.int64)
        seed_kernels.find_hits(
            self._index, seeds.values, seeds.offsets, ranges, sifted, entries, ends
        )
        return Hits(entries[: ends[-1]], ends, numbers)
