"""Float64 distances between packed rows. These decide every result."""

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels.jit import inlined, spliced, subroutine
from streamclust.measures.kernels.vectors import never_inline
from streamclust.packing import PackedRows


@inlined
def stored(rows: PackedRows, at: int) -> float:
    return (
        np.float64(rows.singles[np.uint64(at)])
        if len(rows.singles)
        else rows.doubles[np.uint64(at)]
    )


@inlined
def is_dense(rows: PackedRows, row: int) -> bool:
    return rows.stops[row] - rows.starts[row] == rows.width


@inlined
def is_lean(rows: PackedRows, row: int) -> bool:
    """Whether it is sparse with zeros between, so that only its listed cells need be visited."""
    return not is_dense(rows, row) and stored(rows, rows.starts[row]) == 0


@inlined
def cell_count(rows: PackedRows, row: int) -> int:
    """How many a sparse row lists."""
    return (rows.stops[row] - rows.starts[row]) >> 1


@inlined
def listed_cell(rows: PackedRows, row: int, cell: int) -> tuple[int, float]:
    """Its column and its value."""
    at = rows.starts[row] + 1 + cell
    return np.int64(stored(rows, at)), stored(rows, at + cell_count(rows, row))


@subroutine
def _expand(rows: PackedRows, row: int, out: Array) -> None:
    never_inline()
    start = rows.starts[row]
    if is_dense(rows, row):
        singles = rows.singles[start:]
        for column in range(len(out)):
            out[column] = singles[column]
        return
    filler = stored(rows, start)
    for column in range(len(out)):
        out[column] = filler
    for cell in range(cell_count(rows, row)):
        column, value = listed_cell(rows, row, cell)
        out[column] = value


@inlined
def _expanded(rows: PackedRows, row: int, out: Array) -> bool:
    if is_dense(rows, row) and not len(rows.singles):
        return False
    _expand(rows, row, out)
    return True


@spliced
def dense_row(rows: PackedRows, row: int, spare: Array) -> Array:
    """In float64: the row itself, or `spare` filled with it."""
    start = rows.starts[row]
    return spare if _expanded(rows, row, spare) else rows.doubles[start : start + rows.width]


@inlined
def squared_distance(a: Array, b: Array) -> float:
    """Summed from the first column to the last."""
    total = 0.0
    for column in range(len(a)):
        difference = a[column] - b[column]
        total += difference * difference
    return total


@inlined
def squared_length(point: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        total += point[column] * point[column]
    return total


@inlined
def quick_distance(rows: PackedRows, row: int, point: Array, length: float, spare: Array) -> float:
    """A squared distance to steer a search by, which visits only a lean row's listed cells.

    `length` is the point's squared length.
    """
    if not is_lean(rows, row):
        return squared_distance(dense_row(rows, row, spare), point)
    for cell in range(cell_count(rows, row)):
        column, value = listed_cell(rows, row, cell)
        length += value * (value - 2 * point[column])
    return max(length, 0.0)
