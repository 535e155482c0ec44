"""The memory cap, and how it is shared out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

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

    def free(self) -> int:
        system.return_free_memory()
        return self.size - (system.resident_memory() - self.baseline)

    def refusal(self, shortfall: int, purpose: str = "this job") -> UsageError:
        # A larger cap admits longer records, which take a little of what it adds.
        enough = 8 * blocks_in(self.size + shortfall * 5 // 4 + 4 * MIB, 8 * MIB)
        return UsageError(
            f"--memory {format_size(self.size)} is too small for {purpose}; {enough}M would do"
        )


@dataclass(frozen=True)
class Needs:
    """What a command's readers and measure take, beside the batches."""

    fixed: int = 0
    per_thread: int = 0
    copies: int = 1  # of a batch's data, in the form that the measure compares

    def and_fixed(self, more: int) -> "Needs":
        return Needs(self.fixed + more, self.per_thread, self.copies)


@dataclass(frozen=True)
class MemoryPlan:
    share: int  # the footprint of one batch; the held leaders and a merge get as much each
    buffer: int  # the most record data in one batch
    threads: int

    def holds(self, nbytes: int, records: int) -> bool:
        """Whether they make one batch, which is the paper's case 1."""
        return nbytes <= self.buffer and nbytes + RECORD_OVERHEAD * records <= self.share

    @property
    def piece(self) -> int:
        """The footprint of records that are just passing through."""
        return min(self.share // 16, 2 * MIB)


def plan_memory(
    cap: Cap, needs: Needs, block_size: int, buffer: int | None, threads: int | None
) -> MemoryPlan:
    """Share out what is free now, so load all code first."""
    # A batch, its copies, the held leaders, a merge, and pieces in transit.
    shares = 3.6 + needs.copies
    free = cap.free() - _SLACK - needs.fixed - _BLOCKS_IN_FLIGHT * block_size
    least = int(shares * max(_LEAST_SHARE, 8 * block_size))
    if threads is None:
        affordable = (free - least) // 2 // max(needs.per_thread, 1)
        threads = max(1, min(system.usable_cpus(), affordable))
    free -= threads * needs.per_thread
    if free < least:
        raise cap.refusal(least - free, f"{threads} threads" if threads > 1 else "this job")
    share = int(free / shares)
    if not cap.chosen:
        share = min(share, max(_HELPFUL_SHARE, 8 * block_size, 2 * (buffer or 0)))
    return MemoryPlan(share, min(buffer or share, share), threads)


class Batches:
    """Pieces regrouped into batches that fill the plan. Drop each batch before taking the next."""

    def __init__(self, pieces: Iterable[Batch], share: int, buffer: int | None = None) -> None:
        self._pieces = filter(len, pieces)
        self._share, self._buffer = share, buffer or share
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
        share, buffer = self._share, self._buffer
        while piece := self._next or next(self._pieces, None):
            self._next = None
            if piece.footprint > share or piece.nbytes > buffer:
                sizes = piece.sizes()
                fits = (sizes.cumsum() <= buffer) & ((sizes + RECORD_OVERHEAD).cumsum() <= share)
                count = max(int(fits.sum()), 0 if taken else 1)
                if count < len(piece):
                    self._next = piece[count:]
                    return [*taken, piece[:count]]
            taken.append(piece)
            share, buffer = share - piece.footprint, buffer - piece.nbytes
        self.exhausted = True
        if not taken:
            raise StopIteration
        return taken
