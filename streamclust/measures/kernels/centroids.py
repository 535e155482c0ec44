"""Cluster sums in fixed point, which come out the same in any order, and the centres they give."""

import math
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels import screening, vectors
from streamclust.measures.kernels.distances import (
    cell_count,
    dense_row,
    is_lean,
    listed_cell,
    squared_distance,
)
from streamclust.measures.kernels.jit import inlined, kernel, subroutine
from streamclust.measures.kernels.vectors import never_inline
from streamclust.packing import PackedRows

SUM_LANES = vectors.VECTOR_BYTES // 8
SIZE = -1  # in a cluster's sums: its number of rows
DRIFT, PULL, STALE = range(3)  # in its notes


class Frame(NamedTuple):
    """A value is summed as (value - origin) * scale, rounded. Scales are powers of two."""

    origin: Array
    scales: Array


class Clusters(NamedTuple):
    """Per string and cluster.

    DRIFT is how far the centre has moved since the rows were last assigned. PULL is the size times
    the centre's squared distance from the origin. STALE says that the centre lags behind the sums.
    """

    sums: Array
    centres: Array
    notes: Array
    panels: Array


def cluster_layouts(clusters: int, width: int) -> list[tuple[tuple[int, ...], type]]:
    """The shape and type of each of one string's arrays."""
    return [
        ((clusters, (width + SUM_LANES) // SUM_LANES * SUM_LANES), np.int64),
        ((clusters, width), np.float64),
        ((clusters, 3), np.float64),
        (screening.panels_shape(clusters, width), np.float32),
    ]


@inlined
def _fixed(value: float, frame: Frame, column: int) -> int:
    return int(np.rint((value - frame.origin[column]) * frame.scales[column]))


@inlined
def fix_row(rows: PackedRows, row: int, frame: Frame, spare: Array, fixed: Array) -> None:
    """Put a row into `fixed`, as wide as a cluster's sums, for `add_row`."""
    if is_lean(rows, row):
        for cell in range(cell_count(rows, row)):
            column, value = listed_cell(rows, row, cell)
            fixed[cell] = _fixed(value, frame, column)
    else:
        values = dense_row(rows, row, spare)
        for column in range(len(values)):
            fixed[column] = _fixed(values[column], frame, column)
    fixed[SIZE] = 1


@inlined
def _add_dense(fixed: Array, sums: Array, start: int, sign: int) -> None:
    for at in range(0, len(fixed), SUM_LANES):
        old, new = vectors.load(sums, start + at), vectors.load(fixed, at)
        total = vectors.add(old, new) if sign > 0 else vectors.subtract(old, new)
        vectors.store(sums, start + at, total)


@inlined
def add_row(rows: PackedRows, row: int, fixed: Array, sums: Array, sign: int) -> None:
    if is_lean(rows, row):
        for cell in range(cell_count(rows, row)):
            sums[listed_cell(rows, row, cell)[0]] += sign * fixed[cell]
        sums[SIZE] += sign
    else:
        _add_dense(fixed, sums, 0, sign)


@subroutine
def move_row(
    rows: PackedRows, row: int, frame: Frame, spare: Array, fixed: Array, old: Array, new: Array
) -> None:
    """From one cluster's sums to another's."""
    never_inline()
    fix_row(rows, row, frame, spare, fixed)
    add_row(rows, row, fixed, old, -1)
    add_row(rows, row, fixed, new, 1)


@kernel
def tally(
    rows: PackedRows, frame: Frame, labels: Array, at: int, sums: Array, spare: Array, fixed: Array
) -> None:
    """Add each row to its cluster in every string. The rows' labels start at column `at`."""
    for row in range(len(rows.starts)):
        fix_row(rows, row, frame, spare, fixed)
        if is_lean(rows, row):
            for string in range(len(labels)):
                add_row(rows, row, fixed, sums[string, labels[string, at + row]], 1)
        else:
            for string in range(len(labels)):
                cluster = string * sums.shape[1] + labels[string, np.uint64(at + row)]
                _add_dense(fixed, sums, cluster * len(fixed), 1)


@subroutine
def set_centre(sums: Array, frame: Frame, centre: Array, notes: Array) -> None:
    never_inline()
    size, moved, pull = sums[SIZE], 0.0, 0.0
    for column in range(len(centre) if size else 0):
        offset = sums[column] / (size * frame.scales[column])
        value = frame.origin[column] + offset
        moved += (value - centre[column]) ** 2
        pull += offset * offset
        centre[column] = value
    # A cluster that was empty comes from nowhere.
    notes[DRIFT] += math.sqrt(moved) if notes[PULL] >= 0 or not size else np.inf
    notes[PULL], notes[STALE] = size * pull if size else -1.0, 0


@inlined
def refresh_cluster(frame: Frame, clusters: Clusters, string: int, cluster: int) -> None:
    sums, centre = clusters.sums[string, cluster], clusters.centres[string, cluster]
    set_centre(sums, frame, centre, clusters.notes[string, cluster])
    if sums[SIZE]:
        screening.place_point(centre, frame.origin, clusters.panels[string], cluster)
    else:
        screening.remove_point(clusters.panels[string], cluster)


@kernel
def refresh(frame: Frame, clusters: Clusters, assigned: bool, pulls: Array, filled: Array) -> None:
    """Bring stale centres up to date; give each string's total pull and its non-empty clusters.

    `assigned` says that the rows have just been assigned to the centres as they were.
    """
    for string in range(len(clusters.sums)):
        notes = clusters.notes[string]
        pulls[string], filled[string] = 0.0, 0
        for cluster in range(len(notes)):
            if assigned:
                notes[cluster, DRIFT] = 0.0
            if notes[cluster, STALE]:
                refresh_cluster(frame, clusters, string, cluster)
            pulls[string] += max(notes[cluster, PULL], 0.0)
            filled[string] += notes[cluster, PULL] >= 0
        for place in range(len(notes), len(clusters.panels[string]) * screening.PANEL):
            screening.remove_point(clusters.panels[string], place)


@kernel
def place_centres(centres: Array, origin: Array, panels: Array) -> None:
    """For centres that no sums stand behind."""
    for place in range(len(panels) * screening.PANEL):
        if place < len(centres):
            screening.place_point(centres[place], origin, panels, place)
        else:
            screening.remove_point(panels, place)


@kernel
def measure_rows(rows: PackedRows, labels: Array, centres: Array, spare: Array, out: Array) -> None:
    """Each row's squared distance to its own centre."""
    for row in range(len(rows.starts)):
        out[row] = squared_distance(dense_row(rows, row, spare), centres[labels[row]])


@kernel
def widen_ranges(rows: PackedRows, spare: Array, low: Array, high: Array, listed: Array) -> None:
    """Per column, the least and greatest value, but for the zeros that lean rows leave out.

    `listed` counts the rows that leave a column in.
    """
    for row in range(len(rows.starts)):
        if is_lean(rows, row):
            for cell in range(cell_count(rows, row)):
                column, value = listed_cell(rows, row, cell)
                low[column], high[column] = min(low[column], value), max(high[column], value)
                listed[column] += 1
        else:
            values = dense_row(rows, row, spare)
            for column in range(len(values)):
                value = values[column]
                low[column], high[column] = min(low[column], value), max(high[column], value)
                listed[column] += 1


@kernel
def add_squares(rows: PackedRows, origin: Array, spare: Array, total: float) -> float:
    """Add the rows' squared distances from the origin, one after another."""
    for row in range(len(rows.starts)):
        if is_lean(rows, row):
            for cell in range(cell_count(rows, row)):
                column, value = listed_cell(rows, row, cell)
                total += (value - origin[column]) ** 2
        else:
            total += squared_distance(dense_row(rows, row, spare), origin)
    return total
