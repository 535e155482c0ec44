"""Dense and compressed sparse arrays, read a slab at a time. Any sliceable array will do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamclust.arrays import Array, cut
from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.packing import Entries, pack_dense
from streamclust.readers.matrices.array_files import blaming_damage, stored_bytes
from streamclust.readers.matrices.matrix import (
    PIECE_ROWS,
    PIECE_VALUES,
    Matrix,
    Reading,
    piece_of,
    stored_dtype,
)
from streamclust.readers.matrices.transposing import gathered_rows, gathering_memory, sort_entries
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import MIB, blocks_in

_SLAB = 2 * MIB
_CHUNK_COPIES = 4  # as stored and as decoded, of two at a time
_NAME_BYTES = 100  # as a Python object


def texts(values: Any) -> list[str]:
    return [
        v.decode(errors="replace") if isinstance(v, bytes) else str(v)
        for v in np.ravel(values).tolist()
    ]


def _chunks(array: Any) -> Sequence[int]:
    chunks = getattr(array, "chunks", None) or (1,) * len(array.shape)
    return [max(min(chunk, size), 1) for chunk, size in zip(chunks, array.shape, strict=True)]


class _Stream:
    """A one-dimensional array, read from front to back in whole chunks."""

    def __init__(self, array: Any, name: str) -> None:
        self._array, self._name, chunk = array, name, _chunks(array)[0]
        self._held, self._first = np.empty(0, array.dtype), 0
        itemsize = _NAME_BYTES if array.dtype.kind in "OT" else array.dtype.itemsize
        self._step = max(8 * PIECE_VALUES // itemsize // chunk, 1) * chunk
        self.memory = _CHUNK_COPIES * min(self._step, array.shape[0]) * itemsize

    def take(self, start: int, stop: int) -> Array:
        if stop > (end := self._first + len(self._held)):
            with blaming_damage(self._name):
                more = np.asarray(self._array[end : stop + -stop % self._step])
            held = np.concatenate([self._held[start - self._first :], more])
            self._held = held[max(start - end, 0) :]
            self._first = start
        if len(taken := self._held[start - self._first : stop - self._first]) < stop - start:
            raise InputError(f"{self._name} is damaged: one of its arrays is too short")
        return taken


@dataclass(frozen=True)
class Stored:
    """A matrix as a file holds it: a dense array, or the data, indices and indptr."""

    arrays: Sequence[Any]
    shape: tuple[int, int]  # a sparse one is compressed along the first
    names: tuple[Any, Any] = (None, None)  # arrays, along each
    flipped: bool = False  # its rows are the second axis
    id_column: str | None = None

    def flip(self) -> "Stored":
        return replace(self, flipped=not self.flipped)


def dense(array: Any, name: str) -> Stored:
    if len(array.shape) not in (1, 2):
        raise InputError(f"{name} has {len(array.shape)} dimensions, not two")
    return Stored([array], (array.shape[0], math.prod(array.shape[1:])))


def read_stored(stored: Stored, name: str, reading: Reading, line: Line | None) -> Matrix:
    """`line` is predicted on, unless the arrays are the caller's."""
    order = -1 if stored.flipped else 1
    (count, width), (ids, names) = stored.shape[::order], stored.names[::order]
    reading.check_width(name, width)
    if not width:
        raise InputError(f"{name} has no columns")
    for array, size in zip(stored.names, stored.shape, strict=True):
        if array is not None and array.shape[:1] != (size,):
            raise InputError(f"{name} is damaged: its names do not match the size of its matrix")
    reader = _Reader(stored, name, reading, None if ids is None else _Stream(ids, name))
    if len(stored.arrays) == 1:
        pieces = reader.dense()
    elif stored.flipped:
        reader.memory += gathering_memory(reading)
        pieces = reader.gathered()
    else:
        pieces = reader.sparse()
    if line:
        others = [array for array in (*stored.arrays[1:], *stored.names) if array is not None]
        size = reader.readings * stored_bytes(stored.arrays[0]) + sum(map(stored_bytes, others))
        line.predict(blocks_in(size, line.block_size))
    column_names = None if names is None else texts(names[:])
    id_column = None if ids is None else stored.id_column or "its names"
    return Matrix(name, width, column_names, reader.dtype, pieces, count, reader.memory, id_column)


class _Reader:
    def __init__(self, stored: Stored, name: str, reading: Reading, ids: _Stream | None) -> None:
        self._stored, self._name, self._reading, self._id_stream = stored, name, reading, ids
        self._count, self._width = stored.shape[:: -1 if stored.flipped else 1]
        self.dtype = stored_dtype(stored.arrays[0].dtype, name)
        self.memory, self.readings = ids.memory if ids else 0, 1
        if len(stored.arrays) > 1:
            self._streams = [_Stream(array, name) for array in stored.arrays]
            self.memory += sum(stream.memory for stream in self._streams)
        else:
            self._slab_rows = self._plan_slabs(stored.arrays[0])

    def _plan_slabs(self, array: Any) -> int:
        """A slab that is lower than the chunks must decode them again."""
        chunks, row_bytes = _chunks(array), self._width * array.dtype.itemsize
        height = (*chunks, 1)[self._stored.flipped]
        rows = max(_SLAB // row_bytes // height, 1) * height
        rows = max(min(rows, self._reading.cap.size // 16 // row_bytes), 1)
        self.readings = blocks_in(height, rows)
        self.memory += 2 * min(rows, self._count) * row_bytes
        self.memory += _CHUNK_COPIES * math.prod(chunks) * array.dtype.itemsize
        return rows if rows >= height else blocks_in(height, self.readings)

    def _ids(self, start: int, stop: int) -> list[str] | None:
        return texts(self._id_stream.take(start, stop)) if self._id_stream else None

    def dense(self) -> Iterator[Batch]:
        [array] = self._stored.arrays
        step = min(max(2 * PIECE_VALUES // self._width, 1), PIECE_ROWS)
        for first in range(0, self._count, self._slab_rows):
            key = (slice(first, min(first + self._slab_rows, self._count)), slice(None))
            with blaming_damage(self._name):
                slab = array[(key[::-1] if self._stored.flipped else key)[: len(array.shape)]]
            if np.ma.is_masked(slab):
                slab = slab.astype(self.dtype).filled(np.nan)
            slab = np.asarray(slab)
            slab = slab.reshape(len(slab), -1)
            slab = slab.T if self._stored.flipped else slab
            for start in range(0, len(slab), step):
                table = np.ascontiguousarray(slab[start : start + step], self.dtype)
                start, stop = first + start, first + start + len(table)
                yield piece_of(
                    np.arange(start, stop) + 1, self._ids(start, stop), pack_dense(table)
                )
            del slab

    def _entries(self, whole_rows: bool) -> Iterator[tuple[int, int, Entries]]:
        """Stretches of the compressed axis, with their entries."""
        (values, indices, pointers), (count, size) = self._streams, self._stored.shape
        for first in range(0, count, PIECE_ROWS):
            offsets = pointers.take(first, min(first + PIECE_ROWS, count) + 1).astype(np.int64)
            if (np.diff(offsets) < 0).any() or offsets[0] < 0:
                raise InputError(f"{self._name} is damaged: its indptr falls")
            for some in cut(np.diff(offsets), PIECE_VALUES):
                begin, end = offsets[[some.start, some.stop]].tolist()
                step = max(end - begin, 1) if whole_rows else PIECE_VALUES
                for start in range(begin, max(end, begin + 1), step):
                    stop = min(start + step, end)
                    counts = np.diff(offsets[some.start : some.stop + 1].clip(start, stop))
                    places = indices.take(start, stop).astype(np.int64)
                    if len(places) and not 0 <= places.min() <= places.max() < size:
                        raise InputError(f"{self._name} is damaged: an index is outside the matrix")
                    rows = np.repeat(np.arange(len(counts)), counts)
                    cells = values.take(start, stop).astype(self.dtype)
                    yield first + some.start, first + some.stop, Entries(rows, places, cells)

    def sparse(self) -> Iterator[Batch]:
        for start, stop, entries in self._entries(whole_rows=True):
            data = entries.packed(stop - start, self._width)
            yield piece_of(np.arange(start, stop) + 1, self._ids(start, stop), data)

    def gathered(self) -> Iterator[Batch]:
        entries = (
            Entries(some.columns, some.rows + start, some.values)
            for start, _, some in self._entries(whole_rows=False)
        )
        fragments = sort_entries(entries, self._reading)
        yield from gathered_rows(fragments, (self._count, self._width), self.dtype, self._ids)
