"""Rows of numbers as a ragged column.

A dense row is its `width` values. A shorter one is sparse: the value of every cell that it does not
list, then the columns that it lists, rising, then their values. Which form a row takes follows from
its values alone, so that no result depends on the format of a file.
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, group_bounds, offsets_of, ranges, stable_order
from streamclust.batch import Batch, Ragged


class PackedRows(NamedTuple):
    """As kernels take them. One of the first two is empty, so that one kernel serves both."""

    doubles: Array
    singles: Array
    starts: Array
    stops: Array
    width: int

    @staticmethod
    def of(data: Ragged, width: int) -> "PackedRows":
        return PackedRows.within(data.values, data.offsets[:-1], data.offsets[1:], width)

    @staticmethod
    def within(values: Array, starts: Array, stops: Array, width: int) -> "PackedRows":
        if values.dtype == np.float32:
            return PackedRows(np.empty(0), values, starts, stops, width)
        return PackedRows(values, np.empty(0, np.float32), starts, stops, width)

    @property
    def size(self) -> int:
        return len(self.doubles) + len(self.singles)


def _is_sparse(nonzero: Array, width: int) -> Array:
    """Any fuller, and a dense row is faster to compare."""
    sparse: Array = 2 * (1 + 2 * nonzero) < width
    return sparse


def pack_dense(table: Array) -> Ragged:
    (count, width), nonzero = table.shape, table != 0
    table = np.add(table, 0, order="C")  # a copy, in which -0 is 0
    if nonzero.all() or not (sparse := _is_sparse(counts := nonzero.sum(axis=1), width)).any():
        return Ragged(table.ravel(), np.arange(count + 1) * width)
    rows, listed = table[sparse], nonzero[sparse]
    packed = pack_sparse(rows[listed], np.nonzero(listed)[1], counts[sparse], width)
    used = np.ones(table.shape, bool)
    used[sparse] = np.arange(width) < packed.lengths[:, None]
    rows[used[sparse]] = packed.values
    table[sparse] = rows
    return Ragged(table[used], offsets_of(np.where(sparse, 1 + 2 * counts, width)))


def pack_sparse(values: Array, columns: Array, counts: Array, width: int) -> Ragged:
    """Row after row, `counts` cells each, in rising columns."""
    if not values.all():
        kept = values != 0
        counts = np.diff(offsets_of(kept)[offsets_of(counts)])
        values, columns = values[kept], columns[kept]
    sparse = _is_sparse(counts, width)
    offsets = offsets_of(np.where(sparse, 1 + 2 * counts, width))
    packed, listed = np.zeros(offsets[-1], values.dtype), np.repeat(sparse, counts)
    places = ranges(offsets[:-1][sparse] + 1, counts[sparse])
    packed[places] = columns[listed]
    packed[places + np.repeat(counts[sparse], counts[sparse])] = values[listed]
    packed[np.repeat(offsets[:-1][~sparse], counts[~sparse]) + columns[~listed]] = values[~listed]
    return Ragged(packed, offsets)


def unpack(data: Ragged, width: int) -> Array:
    """As a table, which may be far larger."""
    if len(data.values) == len(data) * width:
        return data.values.reshape(len(data), width)
    cells = Cells(data, width)
    table = np.empty((len(data), width), data.values.dtype)
    table[cells.sparse] = data.values[data.offsets[:-1][cells.sparse], None]
    columns, listed = cells.columns(), cells.columns() >= 0
    table[cells.spread(np.arange(len(data)))[listed], columns[listed]] = cells.values[listed]
    return table


class Cells:
    """The values of packed rows, each sparse row's filler first, for arithmetic on either form."""

    def __init__(self, data: Ragged, width: int) -> None:
        self._data, self.width, lengths = data, width, data.lengths
        self.sparse = lengths < width
        self._counts = np.where(self.sparse, (lengths + 1) // 2, width)
        self._starts = offsets_of(self._counts)[:-1]
        self._fillers = self._starts[self.sparse]
        self._places: Array | slice = slice(None)
        if len(self._fillers):
            self._places = ranges(data.offsets[1:] - self._counts, self._counts)
            self._places[self._fillers] = data.offsets[:-1][self.sparse]
        self.values: Array = data.values[self._places].astype(np.float64)

    def columns(self) -> Array:
        """Each value's column, or -1 for a filler."""
        columns = ranges(np.zeros_like(self._counts), self._counts)
        if isinstance(self._places, np.ndarray):
            listed = self.spread(self.sparse)
            listed[self._fillers] = False
            columns[listed] = self._data.values[
                (self._places - self.spread(self._counts - 1))[listed]
            ]
            columns[self._fillers] = -1
        return columns

    def spread(self, per_row: Array) -> Array:
        return np.repeat(per_row, self._counts)

    def totals(self, values: Array) -> Array:
        """Per row, over all of its columns."""
        weighted = values.astype(np.float64)
        weighted[self._fillers] *= self.width + 1 - self._counts[self.sparse]
        return self.reduce(np.add, weighted)

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        reduced: Array = operation.reduceat(values, self._starts)
        return reduced

    def centre(self) -> None:
        self.values -= self.spread(self.totals(self.values) / self.width)

    def normalise(self, length: float) -> None:
        """Scale each row to this Euclidean length. None may be all zeros."""
        self.values /= self.spread(self.reduce(np.maximum, abs(self.values)))  # squares may vanish
        self.values *= self.spread(length / np.sqrt(self.totals(self.values**2)))

    def packed(self, dtype: type | np.dtype[np.floating] = np.float64) -> Ragged:
        values = self._data.values.astype(dtype)
        values[self._places] = self.values
        return Ragged(values, self._data.offsets)


class Entries(NamedTuple):
    """Cells that are not zero."""

    rows: Array
    columns: Array
    values: Array

    @staticmethod
    def of(data: Ragged, width: int) -> "Entries":
        """Every filler must be zero."""
        cells = Cells(data, width)
        kept = cells.values != 0
        values = cells.values[kept].astype(data.values.dtype)
        return Entries(cells.spread(np.arange(len(data)))[kept], cells.columns()[kept], values)

    def packed(self, count: int, width: int) -> Ragged:
        """They may come in any order, and those of one cell add up."""
        places, values = self.rows * np.int64(width) + self.columns, self.values
        rows, columns = self.rows, self.columns
        if not (places[1:] > places[:-1]).all():
            order = stable_order(places)
            firsts = group_bounds(places[order])[:-1]
            rows, columns = rows[order[firsts]], columns[order[firsts]]
            values = np.add.reduceat(values[order], firsts)
        return pack_sparse(values, columns, np.bincount(rows, minlength=count), width)


def take_columns(data: Ragged, width: int, columns: Array) -> Ragged:
    """Different columns, in a new order."""
    if len(data.values) == len(data) * width:
        return pack_dense(unpack(data, width)[:, columns])
    places = np.full(width, -1)
    places[columns] = np.arange(len(columns))
    rows, old, values = Entries.of(data, width)
    kept = places[old] >= 0
    return Entries(rows[kept], places[old[kept]], values[kept]).packed(len(data), len(columns))


def widened(rows: Batch) -> Batch:
    """With their values in float64, if those are float32."""
    data = rows.ragged["data"]
    if data.values.dtype != np.float32:
        return rows
    return rows.with_ragged(data=Ragged(data.values.astype(np.float64), data.offsets))
