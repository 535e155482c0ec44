"""Arrays that change in place, and may be too large for memory."""

import math
import os
import threading
from typing import IO

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import MIB, blocks_entered


class HeldTable:
    """Starts as zeros. What `load` gives may be changed, and is then handed to `save`."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self._array = aligned_zeros(shape, dtype)

    def load(self, rows: slice, columns: slice | None = None) -> tuple[Array, int]:
        """At least these columns of the rows, and where the first of them is."""
        return self._array[rows], columns.start if columns else 0

    def save(self, array: Array, rows: slice, columns: slice | None = None) -> None:
        pass

    def copy(self, sources: Array, targets: Array) -> None:
        """No row is both."""
        if self._array[0].nbytes * len(sources) < MIB:
            self._array[targets] = self._array[sources]
        else:  # indexing would copy them all at once
            for source, target in zip(sources, targets, strict=True):
                self._array[target] = self._array[source]

    def expect(self, rows: int) -> None:
        """Predict that so many whole rows are read or written."""


class SpilledTable:
    """The same in a temporary file. Threads may load and save parts that do not overlap."""

    def __init__(self, shape: tuple[int, ...], dtype: type, file: IO[bytes], line: Line) -> None:
        self._shape, self._dtype, self._line, self._file = shape, dtype, line, file.fileno()
        self._row_bytes = math.prod(shape[1:]) * np.dtype(dtype).itemsize
        self._moved, self._lock = {"read": 0, "written": 0, "expected": 0}, threading.Lock()
        os.ftruncate(self._file, shape[0] * self._row_bytes)

    def _blocks(self, kind: str, size: int) -> int:
        before, self._moved[kind] = self._moved[kind], self._moved[kind] + size
        return blocks_entered(before, size, self._line.block_size)

    def _read(self, buffer: Array, offset: int) -> None:
        size = os.preadv(self._file, [buffer.data], offset)
        with self._lock:
            self._line.count_read(self._blocks("read", size), size)

    def _write(self, buffer: Array, offset: int) -> None:
        data, size = buffer.data.cast("B"), 0
        while size < len(data):  # a disk that fills up first takes what it can
            size += os.pwrite(self._file, data[size:], offset + size)
        with self._lock:
            self._line.count_written(self._blocks("written", size), size)

    def _offsets(self, rows: slice, columns: slice | None) -> range:
        first = columns.start * self._row_bytes // self._shape[1] if columns else 0
        return range(
            first + rows.start * self._row_bytes, rows.stop * self._row_bytes, self._row_bytes
        )

    def load(self, rows: slice, columns: slice | None = None) -> tuple[Array, int]:
        width = columns.stop - columns.start if columns else self._shape[1]
        array = aligned_zeros((rows.stop - rows.start, width, *self._shape[2:]), self._dtype)
        for row, offset in zip(array, self._offsets(rows, columns), strict=True):
            self._read(row, offset)
        return array, 0

    def save(self, array: Array, rows: slice, columns: slice | None = None) -> None:
        for row, offset in zip(array, self._offsets(rows, columns), strict=True):
            self._write(row, offset)

    def copy(self, sources: Array, targets: Array) -> None:
        self.expect(2 * len(sources))
        buffer = np.empty(min(self._row_bytes, MIB), np.uint8)
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
            for start in range(0, self._row_bytes, len(buffer)):
                piece = buffer[: self._row_bytes - start]
                self._read(piece, source * self._row_bytes + start)
                self._write(piece, target * self._row_bytes + start)

    def expect(self, rows: int) -> None:
        with self._lock:
            self._line.predict(self._blocks("expected", rows * self._row_bytes))


Table = HeldTable | SpilledTable
