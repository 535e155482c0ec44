"""Float32 bounds on squared distances, which leave few pairs to be measured exactly.

Rows and points are taken from a common origin and rounded to float32. Over n columns, rounding
moves |x|² + |p|² - 2 x·p by under (3n + 8) u (|x|² + |p|²), where u is 2 ** -24: 4u from the
inputs, nu from the two lengths, and 2(n + 1)u from the running sum. A margin is a little more.

Points lie in panels of PANEL: column by column their values times -2, and then their squared
lengths. The score of a row and a point, plus the row's floor, is a lower bound.
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.measures.kernels import floats
from streamclust.measures.kernels.distances import cell_count, dense_row, is_lean, listed_cell
from streamclust.measures.kernels.floats import LANES
from streamclust.measures.kernels.jit import inlined, subroutine
from streamclust.measures.kernels.vectors import load, never_inline, registers, splat, store
from streamclust.packing import PackedRows

PANEL = 2 * LANES
GROUP = 8 if LANES == 16 else 4  # rows screened together: their sums must fit the registers
ABSENT = 3e38  # the squared length of a place with no point
FARTHEST = 1e38  # above the score of any point, and below that of none

_SUMS = 2 * GROUP
_CLAMP = 1e14  # moves no two points apart, so lower bounds hold where float32 would overflow
_UNCLAMPED = 0.9 * _CLAMP**2
_UNDERFLOW = 1e-30
_STAGED_BYTES = 64 * 1024


class Stage(NamedTuple):
    """One thread's scratch. Rows have slots, which keep them rounded until they are cleared."""

    rounded: Array  # slot, column; padded with zeros to whole vectors
    lengths: Array  # per slot, squared; negative until it is filled
    margins: Array
    floors: Array
    picked: Array  # slots to screen, with room to pad the last group
    scores: Array  # row of the group, point
    spare: Array  # two dense rows


def panels_shape(points: int, width: int) -> tuple[int, int, int]:
    return -(-points // PANEL), width + 1, PANEL


def new_stage(width: int, points: int) -> Stage:
    padded = width + -width % LANES
    slots = min(max(_STAGED_BYTES // (4 * padded), 2 * GROUP), 1024) // GROUP * GROUP
    return Stage(
        aligned_zeros((slots, padded), np.float32),
        np.zeros(slots),
        np.zeros(slots),
        np.zeros(slots),
        np.zeros(slots + GROUP, np.int64),
        aligned_zeros((GROUP, points + -points % PANEL), np.float32),
        np.zeros((2, width)),
    )


def stage_bytes(width: int, points: int) -> int:
    return 3 * _STAGED_BYTES + (8 * GROUP + 16) * width + 4 * GROUP * (points + PANEL)


@inlined
def _rounded(value: float) -> float:
    return np.float32(min(max(value, -_CLAMP), _CLAMP))


@subroutine
def place_point(point: Array, origin: Array, panels: Array, place: int) -> None:
    never_inline()
    panel, lane, length = panels[place // PANEL], place % PANEL, 0.0
    for column in range(len(point)):
        value = np.float64(_rounded(point[column] - origin[column]))
        panel[column, lane] = -2 * value
        length += value * value
    panel[len(point), lane] = length


@inlined
def remove_point(panels: Array, place: int) -> None:
    panels[place // PANEL, panels.shape[1] - 1, place % PANEL] = ABSENT


@inlined
def clear(stage: Stage) -> None:
    for slot in range(len(stage.lengths)):
        stage.lengths[slot] = -1.0


@subroutine
def _fill(rows: PackedRows, row: int, origin: Array, stage: Stage, slot: int) -> None:
    """The origin must be zero in the columns that a lean row does not list."""
    never_inline()
    out, length, terms = stage.rounded[slot], 0.0, rows.width
    if is_lean(rows, row):
        terms = cell_count(rows, row)
        for cell in range(terms):
            column, value = listed_cell(rows, row, cell)
            out[cell] = _rounded(value - origin[column])
            length += out[cell] * out[cell]
    else:
        values = dense_row(rows, row, stage.spare[0])
        for column in range(len(values)):
            out[column] = _rounded(values[column] - origin[column])
        squares = splat(out, 0)
        for column in range(0, terms, LANES):
            squares = floats.multiply_add(load(out, column), load(out, column), squares)
        length = floats.total(squares)
    margin = (4 * terms + 16) * 2.0**-24
    stage.lengths[slot], stage.margins[slot] = length, margin
    stage.floors[slot] = length * (1 - margin) - _UNDERFLOW


@subroutine
def _screen_dense(rounded: Array, slots: Array, share: float, panels: Array, scores: Array) -> None:
    width, sums = np.uint64(panels.shape[1] - 1), registers(rounded, _SUMS)
    for number in range(len(panels)):
        panel = panels[number]
        for half in range(2):
            lengths = load(panel, width * np.uint64(PANEL) + np.uint64(half * LANES))
            for row in range(GROUP):
                sums[2 * row + half] = floats.times(lengths, splat(panel, share))
        for column in range(width):
            at = np.int64(column) * PANEL
            low, high = load(panel, at), load(panel, at + LANES)
            for row in range(GROUP):
                value = splat(panel, rounded[np.uint64(slots[row]), column])
                sums[2 * row] = floats.multiply_add(value, low, sums[2 * row])
                sums[2 * row + 1] = floats.multiply_add(value, high, sums[2 * row + 1])
        for row in range(GROUP):
            store(scores, row * scores.shape[1] + number * PANEL, sums[2 * row])
            store(scores, row * scores.shape[1] + number * PANEL + LANES, sums[2 * row + 1])


@subroutine
def _screen_lean(
    rows: PackedRows, row: int, values: Array, share: float, panels: Array, scores: Array
) -> None:
    never_inline()
    last = (panels.shape[1] - 1) * PANEL
    for number in range(len(panels)):
        panel = panels[number]
        low = floats.times(load(panel, last), splat(panel, share))
        high = floats.times(load(panel, last + LANES), splat(panel, share))
        for cell in range(cell_count(rows, row)):
            value, at = splat(panel, values[cell]), listed_cell(rows, row, cell)[0] * PANEL
            low = floats.multiply_add(value, load(panel, at), low)
            high = floats.multiply_add(value, load(panel, at + LANES), high)
        store(scores, number * PANEL, low)
        store(scores, number * PANEL + LANES, high)


@inlined
def screen(
    rows: PackedRows, first: int, slots: Array, origin: Array, panels: Array, stage: Stage
) -> None:
    """Fill in the scores of a group. `slots` is a view of `picked`; slot 0 holds row `first`."""
    margin, lean = 0.0, 0
    for slot in slots:
        if stage.lengths[slot] < 0:
            _fill(rows, first + slot, origin, stage, slot)
        if is_lean(rows, first + slot):
            lean += 1
        else:
            margin = stage.margins[slot]
    if lean < len(slots):
        _screen_dense(stage.rounded, slots, 1 - margin, panels, stage.scores)
    for row in range(len(slots) if lean else 0):
        slot = slots[row]
        if is_lean(rows, first + slot):
            share = 1 - stage.margins[slot]
            _screen_lean(rows, first + slot, stage.rounded[slot], share, panels, stage.scores[row])


@inlined
def upper_bound(score: float, stage: Stage, slot: int, panels: Array, place: int) -> float:
    lengths = stage.lengths[slot] + panels[place // PANEL, panels.shape[1] - 1, place % PANEL]
    bound = score + stage.floors[slot] + 2 * stage.margins[slot] * lengths + 2 * _UNDERFLOW
    return bound if lengths < _UNCLAMPED else np.inf


@inlined
def lowest_score(scores: Array, count: int) -> float:
    low, high = load(scores, 0), load(scores, LANES)
    for at in range(PANEL, count, PANEL):
        low = floats.lesser(low, load(scores, at))
        high = floats.lesser(high, load(scores, at + LANES))
    return floats.least(floats.lesser(low, high))


@inlined
def two_lowest(scores: Array, count: int) -> tuple[int, float, float]:
    """A place with the lowest score, that score, and the lowest of the others."""
    best, second, starts = load(scores, 0), splat(scores, ABSENT), splat(scores, 0)
    for at in range(LANES, count, LANES):
        these = load(scores, at)
        starts = floats.where_less(these, best, splat(scores, at), starts)
        second = floats.lesser(second, floats.greater(these, best))
        best = floats.lesser(these, best)
    lowest = floats.least(best)
    lane = floats.first_equal(best, splat(scores, lowest))
    others = floats.least(floats.with_lane(best, lane, second))
    return int(floats.lane_of(starts, lane)) + lane, lowest, others
