"""The rows that k-means passes over: as many in memory as fit, and the rest in parts."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from streamclust import arrays
from streamclust.arrays import Array
from streamclust.batch import Batch, Ragged
from streamclust.leaders.levels import NUMBER
from streamclust.measures.kernels.centroids import Frame, add_squares, widen_ranges
from streamclust.packing import PackedRows
from streamclust.runtime import system
from streamclust.runtime.context import Context
from streamclust.runtime.memory import Batches
from streamclust.runtime.sizes import MIB
from streamclust.store.folder import PartFolder
from streamclust.store.part import Part

PHASE = "k-means"

_LARGEST_BLOCK = 8 * MIB  # its footprint
_HELD_SHARE = 0.85  # of the room; the strings get what the rows leave
_OFFSETS = 16  # bytes per row


class Block(NamedTuple):
    records: Batch
    rows: PackedRows
    numbers: slice


class Dataset:
    def __init__(self, width: int, scratch: PartFolder, context: Context) -> None:
        self.width, self.scratch, self.context = width, scratch, context
        self.count = self.values = self.passes = 0
        self.distinct: list[int] = []  # the first rows that repeat no earlier one
        plan = context.plan
        self.block_footprint = min(plan.share // (2 * plan.threads + 4), _LARGEST_BLOCK)
        self.room = plan.room - plan.share  # what blocks in flight and the held rows leave
        self._held: list[Block] = []
        self.parts: list[Part] = []
        self._cached: list[list[Block]] = []  # the first parts' values
        self.reading = context.accountant.paper_line(PHASE, "b_n", "read them, once a pass")
        self._spare = np.empty(width)
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)
        self._listed = np.zeros(width, np.int64)
        self._digests: set[bytes] = set()

    def load(self, pieces: Iterable[Batch], distinct: int) -> None:
        """`distinct` is how many different rows to look for."""
        plan = self.context.plan
        batches = (
            self._note(batch, distinct)
            for batch in Batches(pieces, self.block_footprint, plan.buffer)
        )
        # A buffer that is set small asks for the paper's case 2.
        allowed = self.room * _HELD_SHARE if plan.buffer == plan.share else plan.buffer
        allowed *= not self.context.executor.is_remote  # workers read parts, of one block each
        for batch in batches:
            size = batch.nbytes + _OFFSETS * len(batch)
            if (allowed := allowed - size) < 0:
                self._spill(chain([batch], batches))
                break
            self.room -= size
            self._held.append(self._block(batch, self.count - len(batch)))
        system.return_free_memory()

    def _note(self, batch: Batch, distinct: int) -> Batch:
        data = batch.ragged["data"]
        rows = PackedRows.of(data, self.width)
        widen_ranges(rows, self._spare, self._low, self._high, self._listed)
        for row in range(len(batch)):
            if len(self.distinct) >= distinct:
                break
            if (digest := hashlib.sha256(data.item(row)).digest()) not in self._digests:
                self._digests.add(digest)
                self.distinct.append(self.count + row)
        self.count += len(batch)
        self.values += len(data.values)
        return batch

    def _spill(self, batches: Iterator[Batch]) -> None:
        """Parts grow, so that they are few, and the first are small enough to be held later."""
        line = self.context.accountant.paper_line(PHASE, "b_n", "write the rows that do not fit")
        growth = not self.context.executor.is_remote
        for first in batches:
            some = chain([first], islice(batches, growth * len(self.parts) ** 2 // 16))
            self.parts.append(self.scratch.spool(some, NUMBER, line))

    def _block(self, records: Batch, first: int) -> Block:
        rows = PackedRows.of(records.ragged["data"], self.width)
        return Block(Batch({}, records.ragged), rows, slice(first, first + len(records)))

    @property
    def case(self) -> int:
        return 2 if self.parts else 1

    def blocks(self, ragged: Sequence[str] = ("data",)) -> Iterator[Block]:
        """One pass, in input order."""
        self.passes += 1
        yield from self._held
        for number, part in enumerate(self.parts):
            cached = number < len(self._cached) and "header" not in ragged
            yield from self._cached[number] if cached else self._read(part, ragged)

    def _read(self, part: Part, ragged: Sequence[str]) -> Iterator[Block]:
        footprint = min(self.block_footprint, self.context.plan.buffer)
        for records in self.scratch.scan_all([part], self.reading, footprint, ragged):
            yield self._block(records, int(records.fields[NUMBER][0]))

    @contextmanager
    def holding_more(self) -> Iterator[None]:
        """Fill what room is left with rows from the parts, for a stretch of many passes."""
        plan, room = self.context.plan, self.room
        may_hold = plan.buffer == plan.share and not self.context.executor.is_remote
        for part in self.parts if may_hold else ():
            if (room := room - part.only(["data"]).nbytes - _OFFSETS // 2 * part.rows) < 0:
                break
            system.return_free_memory()
            self._cached.append(list(self._read(part, ["data"])))
        try:
            yield
        finally:
            self._cached = []

    def pick(self, numbers: Array) -> Ragged:
        """Some rows, by rising number, in float64 and with no second copy."""
        values, lengths = bytearray(), []
        for block in self.blocks():
            start, stop = numbers.searchsorted([block.numbers.start, block.numbers.stop])
            some = block.records.ragged["data"][numbers[start:stop] - block.numbers.start]
            values += some.values.astype(np.float64, copy=False).data
            lengths.append(some.lengths)
        return Ragged(np.frombuffer(values), np.concatenate([[0], *lengths]).cumsum())

    def draw(self, size: int, random: np.random.Generator) -> Array:
        """Rising numbers of `size` different rows, in memory that does not grow with the rows."""
        if 4 * size > self.count:
            return np.sort(random.permutation(self.count)[:size])
        drawn = np.empty(0, np.int64)
        while len(drawn) < size:
            drawn = arrays.distinct(
                np.append(drawn, random.integers(self.count, size=size - len(drawn)))
            )
        return drawn

    @cached_property
    def frame(self) -> Frame:
        """A column that reaches zero keeps it as its origin, so that sparse rows stay sparse."""
        has_zeros = self._listed < self.count
        low = np.where(has_zeros, self._low.clip(max=0), self._low)
        high = np.where(has_zeros, self._high.clip(min=0), self._high)
        origin = np.where((low <= 0) & (high >= 0), 0, low + (high - low) / 2)
        _, exponents = np.frexp(np.maximum(high - origin, origin - low))
        bits = 62 - self.count.bit_length()
        return Frame(origin, np.ldexp(1.0, (bits - exponents).clip(max=900)))

    @cached_property
    def squares(self) -> float:
        """Of all rows from the origin. Less the clusters' pulls, it is a string's TWCV."""
        total = 0.0
        for block in self.blocks():
            total = add_squares(block.rows, self.frame.origin, self._spare, total)
        return total
