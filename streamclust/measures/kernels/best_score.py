"""Each record's best Smith-Waterman score, by the cheapest kernel that is exact for each pair.

Pairs go through 8-bit lanes first, those that overflow through 16-bit lanes, and what is left, or
would leave the lanes mostly empty, one pair at a time in stripes of 16 or 32 bits.
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.measures.kernels import vectors as v
from streamclust.measures.kernels.jit import kernel, subroutine
from streamclust.measures.kernels.smith_waterman import (
    CODES,
    COLUMNS,
    UNKNOWN,
    Lanes,
    Scoring,
    Sequences,
    score_in_lanes,
    score_in_stripes,
)
from streamclust.measures.kernels.vectors import VECTOR_BYTES

TILE_RESIDUES = 3072  # the edge of a tile stays in the L2 cache
TILE_SEQUENCES = 128
LONGEST_DOWN = 8192  # a longer sequence would need too long an edge, and is scored in stripes
TILE_PAIRS = 1 << 16
STRIPE_COST = 5  # of a cell in stripes, in cells of full 8-bit lanes


class Workspace(NamedTuple):
    """All that one thread's kernels write to."""

    narrow: Lanes
    wide: Lanes
    striped: Array
    column_16: Array
    column_32: Array
    scores: Array
    chosen: Array
    everyone: Array  # 0, 1, 2, ...


def _edge_size(longest: int) -> int:
    return max(2 * LONGEST_DOWN * VECTOR_BYTES, 8 * (longest + VECTOR_BYTES))


def workspace_size(longest: int) -> int:
    return _edge_size(longest) + longest + 21 * TILE_PAIRS


def new_workspace(longest: int) -> Workspace:
    """For sequences of up to `longest` residues. The kernels take turns, so they share the edge."""
    edge = aligned_zeros(_edge_size(longest))
    striped = aligned_zeros(longest + 2 * VECTOR_BYTES)
    sizes = (TILE_SEQUENCES, CODES * COLUMNS, 1)
    vectors = [edge, *(aligned_zeros(size * VECTOR_BYTES) for size in sizes)]
    codes = aligned_zeros((COLUMNS + 1) * VECTOR_BYTES)
    holders = np.empty((3, VECTOR_BYTES), np.int64)
    narrow, wide = (
        Lanes._make([*(array.view(dtype) for array in vectors), codes, *holders])
        for dtype in (np.int8, np.int16)
    )
    scores, chosen = np.empty(TILE_PAIRS, np.int32), np.empty(TILE_PAIRS, np.int64)
    columns = edge.view(np.int16), edge.view(np.int32)
    return Workspace(narrow, wide, striped, *columns, scores, chosen, np.arange(TILE_PAIRS))


@subroutine
def _score_pair(
    scoring: Scoring, a: Sequences, i: int, b: Sequences, j: int, work: Workspace
) -> int:
    short = a.codes[a.starts[i] : a.starts[i] + a.lengths[i]]
    long = b.codes[b.starts[j] : b.starts[j] + b.lengths[j]]
    if len(short) > len(long):
        short, long = long, short
    per_residue = max(scoring.best_match, 2 * scoring.gap_extend)
    if (len(short) + VECTOR_BYTES) * per_residue + 2 * scoring.gap_open < 32767:
        return score_in_stripes(scoring, short, long, work.striped, work.column_16)
    return score_in_stripes(scoring, short, long, work.striped, work.column_32)


@subroutine
def _pack(lengths: Array, chosen: Array, width: int) -> tuple[int, int]:
    """How many of the longest to leave to stripes rather than wait for, and the cost per row."""
    rest = 0
    for sequence in chosen:
        rest += lengths[sequence]
    left_out, least, striped = len(chosen), STRIPE_COST * rest, 0
    for index in range(len(chosen)):
        length = lengths[chosen[index]]
        cost = STRIPE_COST * striped + max(length * width, rest) * (VECTOR_BYTES // width)
        if cost < least:
            left_out, least = index, cost
        if length * width <= rest:
            break
        striped, rest = striped + length, rest - length
    return left_out, least


@subroutine
def _between(sequences: Sequences, start: int, stop: int) -> Sequences:
    codes, starts, lengths, numbers = sequences
    return Sequences(codes, starts[start:stop], lengths[start:stop], numbers[start:stop])


@subroutine
def _cost_across(lengths: Array, work: Workspace) -> float:
    """The cost per cell of having these sequences in the lanes."""
    everyone, residues = work.everyone[: len(lengths)], 0
    for sequence in everyone:
        residues += lengths[sequence]
    return _pack(lengths, everyone, v.lane_count(work.narrow.edge))[1] / residues


@subroutine
def _score_tile(
    scoring: Scoring, across: Sequences, down: Sequences, sign: int, work: Workspace
) -> None:
    """Fill work.scores, down x across, wherever sign * (across number - down number) > 0."""
    stride = len(across.lengths)
    scores, everyone = work.scores[: len(down.lengths) * stride], work.everyone[:stride]
    for index in range(len(scores)):
        scores[index] = UNKNOWN
    fits = down.lengths[0] <= LONGEST_DOWN
    if fits and scoring.gap_open <= 127:
        left_out = _pack(across.lengths, everyone, v.lane_count(work.narrow.edge))[0]
        score_in_lanes(scoring, across, everyone[left_out:], down, work.narrow, scores)
    for row in range(len(down.lengths)):
        line, unknown = scores[row * stride : (row + 1) * stride], 0
        for index in range(stride):
            if line[index] == UNKNOWN and sign * (across.numbers[index] - down.numbers[row]) > 0:
                work.chosen[unknown] = index
                unknown += 1
        chosen = work.chosen[:unknown]
        if fits:
            left_out = _pack(across.lengths, chosen, v.lane_count(work.wide.edge))[0]
            score_in_lanes(
                scoring, across, chosen[left_out:], _between(down, row, row + 1), work.wide, line
            )
        for index in chosen:
            if line[index] == UNKNOWN:
                line[index] = _score_pair(scoring, across, index, down, row, work)


@subroutine
def _tile_end(lengths: Array, first: int, last: int) -> int:
    end, residues = first + 1, lengths[first]
    while end < min(last, first + TILE_SEQUENCES) and residues + lengths[end] <= TILE_RESIDUES:
        residues += lengths[end]
        end += 1
    return end


@kernel
def best_scores(
    scoring: Scoring,
    records: Sequences,
    candidates: Sequences,
    spans: Array,
    work: Workspace,
    best: Array,
    nearest: Array,
) -> None:
    """Raise each record's `best` over its candidates with a lower number; the lowest wins a tie.

    A row of `spans` pairs a range of records with a range of candidates, each longest first.
    """
    for span in range(len(spans)):
        across, start, stop = records, spans[span, 0], spans[span, 1]
        down, first, last = candidates, spans[span, 2], spans[span, 3]
        sign = 1
        cost = _cost_across(across.lengths[start:stop], work)
        if _cost_across(down.lengths[first:last], work) < cost:
            across, down, sign = down, across, -1
            start, stop, first, last = first, last, start, stop
        while first < last:
            end = _tile_end(down.lengths, first, last)
            pieces = (stop - start - 1) // (TILE_PAIRS // (end - first)) + 1
            for piece in range(pieces):
                left = start + (stop - start) * piece // pieces
                right = start + (stop - start) * (piece + 1) // pieces
                _score_tile(
                    scoring, _between(across, left, right), _between(down, first, end), sign, work
                )
                at = 0
                for row in range(first, end):
                    for index in range(left, right):
                        record, candidate = (index, row) if sign > 0 else (row, index)
                        score, number = work.scores[at], candidates.numbers[candidate]
                        at += 1
                        if score < best[record] or number >= records.numbers[record]:
                            continue
                        if score > best[record] or number < nearest[record]:
                            best[record], nearest[record] = score, number
            first = end
