"""Exact Smith-Waterman scores in SIMD lanes: many pairs at once, or one pair in stripes.

Both kernels let a gap in one sequence follow a gap in the other in one order only. The two orders
score the same, so no optimum is lost, and the chain of dependent instructions is shorter.
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels import vectors as v
from streamclust.measures.kernels.jit import subroutine
from streamclust.measures.measure import Side

CODES = 32  # the score table is CODES x CODES
PAD = CODES - 1  # fills lanes past a sequence's end, and scores below zero against everything
UNKNOWN = -1  # a score that is still to be computed, or that overflowed its lane
COLUMNS = 8 if v.VECTOR_BYTES == 64 else 4  # as many per sweep as the registers hold


class Scoring(NamedTuple):
    table: Array  # int8, symmetric, flat
    letters: int
    best_match: int
    gap_open: int
    gap_extend: int


class Sequences(NamedTuple):
    codes: Array
    starts: Array
    lengths: Array
    numbers: Array


def scoring_of(scores: Array, gap_open: int, gap_extend: int) -> Scoring:
    table = np.full((CODES, CODES), -100, np.int8)
    table[: len(scores), : len(scores)] = scores
    return Scoring(table.ravel(), len(scores), int(table.max()), gap_open, gap_extend)


def sequences_of(side: Side) -> Sequences:
    return Sequences(side.values, side.starts, side.lengths, side.numbers)


class Lanes(NamedTuple):
    """One thread's state for `score_in_lanes` at one precision."""

    edge: Array  # H and E of the last column swept, two vectors per row
    best: Array  # one vector per row sequence
    profile: Array  # per letter, its scores against each column of the sweep
    ceiling: Array  # the floor in lanes that start a sequence, else the top of the range
    codes: Array  # the sweep's residues, one vector per column
    holder: Array  # which sequence each lane holds, or -1
    cursor: Array
    end: Array


@subroutine
def _sweep(
    scoring: Scoring, codes: Array, start: int, length: int, lanes: Lanes, at: int, slot: int
) -> None:
    """Advance one row sequence by COLUMNS columns in every lane.

    Scores are offset by the type's minimum, so saturation supplies the floor at zero.
    """
    edge, profile = lanes.edge, lanes.profile
    width = v.lane_count(edge)
    gap_open, gap_extend = v.splat(edge, scoring.gap_open), v.splat(edge, scoring.gap_extend)
    ceiling, best = v.load(lanes.ceiling, 0), v.load(lanes.best, slot)
    diagonal, f = v.registers(edge, COLUMNS), v.registers(edge, COLUMNS)
    for column in range(COLUMNS):
        diagonal[column] = f[column] = v.splat(edge, np.iinfo(edge.dtype).min)
    for row in range(length):
        scores = np.intp(codes[np.uintp(start + row)]) * COLUMNS * width
        h = v.minimum(v.load(edge, at), ceiling)
        e = v.minimum(v.load(edge, at + width), ceiling)
        for column in range(COLUMNS):
            match = v.add_saturating(diagonal[column], v.load(profile, scores + column * width))
            diagonal[column] = h
            best = v.maximum(best, match)
            h = v.maximum(match, f[column])
            opened = v.subtract_saturating(h, gap_open)
            h = v.maximum(h, e)
            e = v.maximum(v.subtract_saturating(e, gap_extend), opened)
            f[column] = v.maximum(v.subtract_saturating(f[column], gap_extend), opened)
        v.store(edge, at, h)
        v.store(edge, at + width, e)
        at += 2 * width
    v.store(lanes.best, slot, best)


@subroutine
def score_in_lanes(
    scoring: Scoring, across: Sequences, chosen: Array, down: Sequences, lanes: Lanes, scores: Array
) -> None:
    """Fill the `chosen` columns of `scores`, a flat table of down x across.

    Each lane takes the next chosen sequence when its own ends, so longest first packs best.
    """
    if len(chosen) == 0:
        return
    width, count, stride = v.lane_count(lanes.edge), len(down.lengths), len(across.lengths)
    floor, top = np.iinfo(lanes.edge.dtype).min, np.iinfo(lanes.edge.dtype).max
    for lane in range(width):
        lanes.holder[lane], lanes.cursor[lane], lanes.end[lane] = -1, 0, 0
    for slot in range(count * width):
        lanes.best[slot] = top  # idle lanes count as overflowed, and never ask for a sweep
    taken = finished = 0
    while finished < len(chosen):
        for lane in range(width):
            lanes.ceiling[lane] = top
            if lanes.cursor[lane] >= lanes.end[lane]:
                if lanes.holder[lane] >= 0:
                    for row in range(count):
                        best = lanes.best[row * width + lane]
                        score = UNKNOWN if best == top else best - floor
                        scores[row * stride + lanes.holder[lane]] = score
                        lanes.best[row * width + lane] = top
                    lanes.holder[lane] = -1
                    finished += 1
                if taken < len(chosen):
                    sequence = chosen[taken]
                    taken += 1
                    lanes.holder[lane] = sequence
                    lanes.cursor[lane] = across.starts[sequence]
                    lanes.end[lane] = across.starts[sequence] + across.lengths[sequence]
                    lanes.ceiling[lane] = floor
                    for row in range(count):
                        lanes.best[row * width + lane] = floor
            cursor, end = lanes.cursor[lane], lanes.end[lane]
            for column in range(COLUMNS):
                code = across.codes[np.uintp(cursor + column)] if cursor + column < end else PAD
                lanes.codes[np.uintp(column * width + lane)] = code
            lanes.cursor[lane] = cursor + COLUMNS
        for letter in range(scoring.letters):
            for column in range(COLUMNS):
                found = v.look_up(
                    lanes.edge, scoring.table, letter * CODES, lanes.codes, column * width
                )
                v.store(lanes.profile, (letter * COLUMNS + column) * width, found)
        at = 0
        for row in range(count):
            start, length = down.starts[row], down.lengths[row]
            if v.lowest(v.load(lanes.best, row * width)) < top:
                _sweep(scoring, down.codes, start, length, lanes, at, row * width)
            at += 2 * width * length


@subroutine
def score_in_stripes(
    scoring: Scoring, short: Array, long: Array, striped: Array, column: Array
) -> int:
    """Score one pair, with `short` cut into one stretch per lane (Farrar's layout).

    Gaps that cross from lane to lane are found by a prefix scan after each column, and applied
    while the next is read. Nothing saturates: the caller picks a type for `column` that fits.
    """
    width = v.lane_count(column)
    rows = (len(short) + width - 1) // width
    zero = v.splat(column, 0)
    for row in range(rows):
        for lane in range(width):
            at = lane * rows + row
            striped[np.uintp(row * width + lane)] = short[np.uintp(at)] if at < len(short) else PAD
        v.store(column, 2 * row * width, zero)
        v.store(column, (2 * row + 1) * width, zero)
    gap_open, gap_extend = v.splat(column, scoring.gap_open), v.splat(column, scoring.gap_extend)
    per_lane = rows * scoring.gap_extend
    best = entering = last = zero
    for letter in long:
        diagonal, f = v.shift_up(last, 1), zero
        for row in range(rows):
            at = 2 * row * width
            score = v.look_up(column, scoring.table, np.intp(letter) * CODES, striped, row * width)
            e = v.load(column, at + width)
            h = v.maximum(v.maximum(v.add(diagonal, score), zero), e)
            diagonal = v.maximum(v.load(column, at), entering)
            entering = v.subtract(entering, gap_extend)
            best = v.maximum(best, h)
            opened = v.subtract(h, gap_open)
            last = v.maximum(h, f)
            v.store(column, at, last)
            v.store(column, at + width, v.maximum(v.subtract(e, gap_extend), opened))
            f = v.maximum(v.subtract(f, gap_extend), opened)
        f = v.shift_up(f, 1)
        f = v.maximum(f, v.subtract(v.shift_up(f, 1), v.splat(column, per_lane)))
        f = v.maximum(f, v.subtract(v.shift_up(f, 2), v.splat(column, 2 * per_lane)))
        if width > 4:
            f = v.maximum(f, v.subtract(v.shift_up(f, 4), v.splat(column, 4 * per_lane)))
        if width > 8:
            f = v.maximum(f, v.subtract(v.shift_up(f, 8), v.splat(column, 8 * per_lane)))
        if width > 16:
            f = v.maximum(f, v.subtract(v.shift_up(f, 16), v.splat(column, 16 * per_lane)))
        entering = f
        last = v.maximum(last, v.subtract(f, v.splat(column, per_lane - scoring.gap_extend)))
    return int(v.highest(best))
