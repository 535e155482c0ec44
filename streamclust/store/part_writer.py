"""Writes a stream of records as one part, in whole blocks."""

from dataclasses import replace

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import blocks_in
from streamclust.store.containers import ContainerWriter, checksum
from streamclust.store.part import FENCES, INDEX, Part, line_for, rows_per_block


class _ArrayWriter:
    def __init__(self, container: ContainerWriter, name: str, line: Line) -> None:
        self._container, self._name, self._line = container, name, line_for(name, line)
        self._held: list[Array] = []
        self._held_rows = 0
        self.rows = 0  # appended so far
        self.chunk, self.checksum = 1, 0

    def append(self, rows: Array) -> None:
        row_bytes = rows.itemsize * max(rows.shape[1:], default=1)
        self.chunk = rows_per_block(row_bytes, self._line.block_size)
        self.rows += len(rows)
        self._held.append(rows)
        self._held_rows += len(rows)
        if self._held_rows >= self.chunk:
            rows = np.concatenate(self._held)
            self._held_rows %= self.chunk
            whole = len(rows) - self._held_rows
            self._write(rows[:whole], self.chunk)
            self._held = [rows[whole:].copy()]

    def finish(self) -> None:
        if self._held_rows:
            self._write(np.concatenate(self._held), min(self.chunk, self.rows))

    def _write(self, rows: Array, chunk: int) -> None:
        self._container.append(self._name, rows, chunk)
        self.checksum = checksum(self.checksum, rows)
        blocks = blocks_in(len(rows), chunk)
        self._line.count_written(blocks, blocks * chunk * rows[:1].nbytes)


class PartWriter:
    """Takes records that are sorted by the field `leading` first."""

    def __init__(self, container: ContainerWriter, line: Line, first: Batch, leading: str) -> None:
        self._container, self._line, self._leading = container, line, leading
        self._fields = {name: column.dtype.name for name, column in first.fields.items()}
        self._ragged = {name: column.values.dtype.name for name, column in first.ragged.items()}
        names = (*first.ragged, INDEX, FENCES)
        self._arrays = {name: _ArrayWriter(container, name, line) for name in names}
        self._span = [int(first.fields[leading][0])] * 2
        self._longest = 0
        self.append(first)

    def append(self, piece: Batch) -> None:
        fields = [piece.fields[name] for name in self._fields]
        ragged = [(self._arrays[name], piece.ragged[name]) for name in self._ragged]
        index = self._arrays[INDEX]
        first_row = index.rows
        index.append(np.column_stack([*fields, *(column.lengths for _, column in ragged)]))
        fenced = slice(-first_row % index.chunk, len(piece), index.chunk)
        fences = [column[fenced] for column in fields]
        for array, column in ragged:
            fences.append(array.rows + column.offsets[fenced])
            array.append(column.values)
        if len(fences[0]):
            self._arrays[FENCES].append(np.column_stack(fences))
        self._span[1] = int(piece.fields[self._leading][-1])
        self._longest = max(self._longest, int(piece.sizes().max()))

    def finish(self, name: str) -> Part:
        if self._arrays[FENCES].rows == 1:  # a single index block is its own guide
            del self._arrays[FENCES]
        for array in self._arrays.values():
            array.finish()
        values = {column: self._arrays[column].rows for column in self._ragged}
        rows = self._arrays[INDEX].rows
        sums = {name: array.checksum for name, array in self._arrays.items()}
        part = Part(
            name, rows, self._fields, self._ragged, values, self._longest, self._span, sums, {}
        )
        metadata, guide = self._container.finish(part.columns, part.stamp)
        line_for(INDEX, self._line).count_written(0, metadata)
        return replace(part, guide=guide)
