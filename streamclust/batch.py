"""Records in memory, a column at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = slice | Array  # a slice, or row numbers

# What a record is charged beside its own bytes, for the arrays that are made per record.
RECORD_OVERHEAD = 128

_GATHER_ROWS = 4096  # bounds the Python objects alive during a gather


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """On a cache line's boundary, which suits the widest vectors."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def stretch_end(offsets: Array, start: int, limit: float) -> int:
    """The end of the longest stretch from `start` that weighs at most `limit`, or has one item."""
    return max(int(offsets.searchsorted(offsets[start] + int(limit), "right")) - 1, start + 1)


def cut(weights: Array, limit: float) -> Iterator[slice]:
    offsets, start = offsets_of(weights), 0
    while start < len(weights):
        stop = stretch_end(offsets, start, limit)
        yield slice(start, stop)
        start = stop


def group_bounds(groups: Array) -> Array:
    """Where each stretch of equal values starts, and at last where the array ends."""
    edges = np.ones(len(groups) + 1, bool)
    edges[1:-1] = groups[1:] != groups[:-1]
    return np.flatnonzero(edges)


def gather(values: Array, starts: Array, lengths: Array) -> Array:
    """The given stretches of `values`, end to end."""
    if len(lengths) > 16 and 0 < (length := int(lengths.min())) == lengths.max():  # as dense rows
        items: Array = np.ndarray(
            len(values) - length + 1, f"V{length * values.itemsize}", values.data, 0, values.strides
        )
        return items[starts].view(values.dtype)
    offsets, source = offsets_of(lengths), values.data
    gathered = np.empty(offsets[-1], values.dtype)
    for first in range(0, len(starts), _GATHER_ROWS):
        last = min(first + _GATHER_ROWS, len(starts))
        begin, size = starts[first:last], lengths[first:last]
        target = gathered[offsets[first] : offsets[last]]
        if len(target) < 48 * len(size):  # short items: an index per value beats a slice per item
            target[:] = values[ranges(begin, size)]
        else:
            sink, at = gathered.data, int(offsets[first])
            for start, length in zip(begin.tolist(), size.tolist(), strict=True):
                sink[at : at + length] = source[start : start + length]
                at += length
    return gathered


@dataclass(frozen=True)
class Ragged:
    """Items of any length, end to end: item i is values[offsets[i]:offsets[i + 1]]."""

    values: Array
    offsets: Array

    @staticmethod
    def of(items: Sequence[bytes]) -> "Ragged":
        lengths = np.fromiter(map(len, items), np.int64, len(items))
        return Ragged(np.frombuffer(b"".join(items), np.uint8), offsets_of(lengths))

    @staticmethod
    def concatenate(pieces: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([piece.lengths for piece in pieces])
        return Ragged(np.concatenate([piece.values for piece in pieces]), offsets_of(lengths))

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Rows) -> "Ragged":
        """A slice shares this one's values; row numbers make a copy."""
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            offsets = self.offsets[start : stop + 1]
            return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return Ragged(gather(self.values, starts, lengths), offsets_of(lengths))

    def item(self, row: int) -> bytes:
        return self.values[self.offsets[row] : self.offsets[row + 1]].tobytes()

    def tolist(self) -> list[bytes]:
        text = self.values.tobytes()
        return [text[start:stop] for start, stop in pairwise(self.offsets.tolist())]


@dataclass(frozen=True)
class Batch:
    """Records as numeric `fields` and `ragged` columns, such as "header" and "data"."""

    fields: dict[str, Array]
    ragged: dict[str, Ragged]

    @staticmethod
    def concatenate(pieces: Sequence["Batch"]) -> "Batch":
        first = pieces[0]
        return Batch(
            {name: np.concatenate([p.fields[name] for p in pieces]) for name in first.fields},
            {name: Ragged.concatenate([p.ragged[name] for p in pieces]) for name in first.ragged},
        )

    def __len__(self) -> int:
        columns: list[Sized] = [*self.fields.values(), *self.ragged.values()]
        return len(columns[0])

    def __getitem__(self, rows: Rows) -> "Batch":
        return Batch(
            {name: column[rows] for name, column in self.fields.items()},
            {name: column[rows] for name, column in self.ragged.items()},
        )

    @property
    def nbytes(self) -> int:
        """The records' own bytes."""
        return sum(column.values.nbytes for column in self.ragged.values())

    @property
    def footprint(self) -> int:
        return self.nbytes + RECORD_OVERHEAD * len(self)

    def sizes(self) -> Array:
        """Each record's own bytes."""
        sizes = np.zeros(len(self), np.int64)
        for column in self.ragged.values():
            sizes += column.lengths * column.values.itemsize
        return sizes

    def with_fields(self, **fields: Array) -> "Batch":
        return Batch(self.fields | fields, self.ragged)

    def with_ragged(self, **ragged: Ragged) -> "Batch":
        return Batch(self.fields, self.ragged | ragged)

    def only(self, ragged: Iterable[str]) -> "Batch":
        """The same records with fewer ragged columns."""
        return Batch(self.fields, {name: self.ragged[name] for name in ragged})

    def order_by(self, key: Sequence[str]) -> Array:
        return np.lexsort([self.fields[name] for name in reversed(key)])

    def pieces(self, footprint: int, rows: Array | None = None) -> Iterator["Batch"]:
        """All records, or the given rows in their order, a bounded amount at a time."""
        weights = self.sizes() + RECORD_OVERHEAD
        for stretch in cut(weights if rows is None else weights[rows], footprint):
            yield self[stretch if rows is None else rows[stretch]]

    @property
    def _are_rows(self) -> bool:
        return self.ragged["header"].values[-1:].tobytes() == b"\n"

    def id_column(self) -> Ragged:
        if not self._are_rows:
            return Ragged.of(self.ids())
        headers = self.ragged["header"]
        return Ragged(
            headers.values[headers.values != ord("\n")], headers.offsets - np.arange(len(self) + 1)
        )

    def ids(self) -> list[bytes]:
        """A sequence's ID is its header's first word. A row's header is its ID and a line feed."""
        headers = self.ragged["header"]
        if self._are_rows:
            return headers.values.tobytes().split(b"\n")[:-1]
        return [header.split(None, 1)[0] for header in headers.tolist()]


def skip(pieces: Iterable[Batch], count: int) -> Iterator[Batch]:
    """A stream without its first `count` records."""
    for piece in pieces:
        yield piece[count:] if count else piece
        count = max(count - len(piece), 0)


def ranges(starts: Array, counts: Array) -> Array:
    """The given ranges of integers, end to end."""
    offsets = offsets_of(counts)
    joined: Array = np.repeat(starts - offsets[:-1], counts)
    joined += np.arange(offsets[-1])
    return joined
