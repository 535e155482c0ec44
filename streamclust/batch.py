"""Records in memory, a column at a time."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from streamclust.arrays import Array, cut, gather, offsets_of, stable_order

Rows: TypeAlias = slice | Array  # a slice, or row numbers

# What a record is charged beside its own bytes, for the arrays that are made per record.
RECORD_OVERHEAD = 128

_IS_BLANK = np.array([bytes([byte]).isspace() for byte in range(256)])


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
        return stable_order(*(self.fields[name] for name in key))

    def pieces(self, footprint: int, rows: Array | None = None) -> Iterator["Batch"]:
        """All records, or the given rows in their order, a bounded amount at a time."""
        weights = self.sizes() + RECORD_OVERHEAD
        for stretch in cut(weights if rows is None else weights[rows], footprint):
            yield self[stretch if rows is None else rows[stretch]]

    def id_column(self) -> Ragged:
        """A sequence's ID is its header's first word. A row's header is its ID and a line feed."""
        text, offsets = self.ragged["header"].values, self.ragged["header"].offsets
        if text[-1:].tobytes() == b"\n":
            return Ragged(text[text != ord("\n")], offsets - np.arange(len(offsets)))
        blanks = np.flatnonzero(text <= ord(" "))
        if not len(blanks := blanks[_IS_BLANK[text[blanks]]]):
            return Ragged(text, offsets)
        starts = offsets[:-1]
        lengths = np.append(blanks, len(text))[blanks.searchsorted(starts)].clip(max=offsets[1:])
        lengths -= starts
        return Ragged(gather(text, starts, lengths), offsets_of(lengths))

    def ids(self) -> list[bytes]:
        return self.id_column().tolist()


def skip(pieces: Iterable[Batch], count: int) -> Iterator[Batch]:
    """A stream without its first `count` records."""
    for piece in pieces:
        yield piece[count:] if count else piece
        count = max(count - len(piece), 0)
