"""The memory cap, and how it is shared out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import RECORD_OVERHEAD, Batch
from streamclust.errors import UsageError
from streamclust.runtime import system
from streamclust.runtime.sizes import KIB, MIB, blocks_in, format_size

# Without --memory a larger batch would save a little I/O and no time.
_HELPFUL_SHARE = 64 * MIB
_LEAST_SHARE = 2 * MIB
# Pieces on their way in and out as Python objects, code that loads late, and fragmentation.
_SLACK = 16 * MIB
# Blocks that a part being written and a part being read hold back.
_BLOCKS_IN_FLIGHT = 16
# A batch with all that comparing it takes; and with those, a merge and the pieces in transit.
_BATCH_SHARES, _SHARES = 3.2, 4.6
_PER_RECORD = 300  # the arrays that a search makes


@dataclass(frozen=True)
class Cap:
    size: int
    chosen: bool  # by the user, who then expects it to be used
    baseline: int  # the host's memory, which does not count

    @staticmethod
    def of(size: int | None) -> "Cap":
        baseline = system.host_memory()
        if size is not None:
            return Cap(size, True, baseline)
        limits = [limit * 4 // 5 - baseline for limit in system.imposed_memory_limits()]
        return Cap(min([system.physical_memory() // 2, *limits]), False, baseline)

    @property
    def longest_record(self) -> int:
        """In residues. It follows from the cap alone, so that it can be stated."""
        return min(max(self.size // KIB, 64 * KIB), 8 * MIB)

    @property
    def widest_row(self) -> int:
        """In columns."""
        return min(self.longest_record // 2, 1_000_000)

    def free(self) -> int:
        system.return_free_memory()
        return self.size - (system.resident_memory() - self.baseline)

    def refusal(self, shortfall: int, purpose: str) -> UsageError:
        enough = 8 * blocks_in(self.size + shortfall + 2 * MIB, 8 * MIB)
        return UsageError(
            f"--memory {format_size(self.size)} is too small for {purpose}; {enough}M would do"
        )


@dataclass(frozen=True)
class Needs:
    """What a command's readers and measure take, beside the batches."""

    fixed: int = 0
    per_thread: int = 0

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(self.fixed + other.fixed, self.per_thread + other.per_thread)


@dataclass(frozen=True)
class MemoryPlan:
    share: int  # the footprint of one batch; the held leaders and a merge get as much each
    buffer: int  # the most record data in one batch
    threads: int
    room: int  # all the shares, and any more that the cap allows
    working_memory: Callable[[Array], Array] = np.zeros_like  # per record, from its data's bytes

    def weights(self, sizes: Array, lengths: Array) -> Array:
        """What records count for in a batch that is to be compared."""
        working = (sizes + self.working_memory(lengths) + _PER_RECORD) / _BATCH_SHARES
        weights: Array = np.maximum(sizes + RECORD_OVERHEAD, working)
        return weights

    def batches(self, pieces: Iterable[Batch]) -> "Batches":
        def weigh(piece: Batch) -> Array:
            data = piece.ragged["data"]
            return self.weights(piece.sizes(), data.lengths * data.values.itemsize)

        return Batches(pieces, self.share, self.buffer, weigh)

    def holds(self, nbytes: int, records: int) -> bool:
        """Whether such records, if all alike, make one batch, which is the paper's case 1."""
        mean = np.array(nbytes // max(records, 1))
        return nbytes <= self.buffer and bool(records * self.weights(mean, mean) <= self.share)

    @property
    def piece(self) -> int:
        """The footprint of records that are just passing through."""
        return min(self.share // 16, 2 * MIB)


def plan_memory(
    cap: Cap, needs: Needs, block_size: int, buffer: int | None, threads: int | None
) -> MemoryPlan:
    """Share out what is free now, so load all code first."""
    free = cap.free() - _SLACK - needs.fixed - _BLOCKS_IN_FLIGHT * block_size
    least = int(_SHARES * max(_LEAST_SHARE, 8 * block_size))
    if threads is None:
        affordable = (free - least) // 2 // max(needs.per_thread, 1)
        threads = max(1, min(system.usable_cpus(), affordable))
    free -= threads * needs.per_thread
    if free < least:
        # A larger cap admits longer records, which take a little of what it adds.
        raise cap.refusal(
            (least - free) * 5 // 4, f"{threads} threads" if threads > 1 else "this job"
        )
    share = int(free / _SHARES)
    if not cap.chosen:
        share = min(share, max(_HELPFUL_SHARE, 8 * block_size, 2 * (buffer or 0)))
    return MemoryPlan(share, min(buffer or share, share), threads, free)


def _footprints(piece: Batch) -> Array:
    return piece.sizes() + RECORD_OVERHEAD


class Batches:
    """Pieces regrouped into batches that fill a share. Drop each batch before taking the next."""

    def __init__(
        self,
        pieces: Iterable[Batch],
        share: int,
        buffer: int | None = None,
        weigh: Callable[[Batch], Array] = _footprints,
    ) -> None:
        self._pieces = filter(len, pieces)
        self.share, self._buffer, self._weigh = share, buffer, weigh
        self._next: Batch | None = None
        self.exhausted = False  # the batch just taken was the last

    def __iter__(self) -> Iterator[Batch]:
        return self

    def __next__(self) -> Batch:
        system.return_free_memory()
        batch = Batch.concatenate(self._fill())
        system.return_free_memory()
        return batch

    def _fill(self) -> list[Batch]:
        taken: list[Batch] = []
        share, buffer = self.share, self._buffer or self.share
        while piece := self._next or next(self._pieces, None):
            self._next, weights = None, self._weigh(piece).cumsum()
            if weights[-1] > share or piece.nbytes > buffer:
                fits = (piece.sizes().cumsum() <= buffer) & (weights <= share)
                count = max(int(fits.sum()), 0 if taken else 1)
                if count < len(piece):
                    self._next = piece[count:]
                    return [*taken, piece[:count]]
            taken.append(piece)
            share, buffer = share - weights[-1], buffer - piece.nbytes
        self.exhausted = True
        if not taken:
            raise StopIteration
        return taken
