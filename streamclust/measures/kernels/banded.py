"""One pair's best local alignment within a band of diagonals, or with no band.

No traceback is needed. A cell holds the score in its high bits, the identities below them, and for
coverage the longer sequence's aligned length below those, so the largest value is the best-scoring
alignment with the most identities. Diagonal d pairs record[i] with other[i + d].
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.measures.kernels import vectors as v
from streamclust.measures.kernels.jit import inlined, kernel, subroutine
from streamclust.measures.kernels.smith_waterman import CODES, PAD, Scoring, Sequences

SAFE_IDENTITY = 0.7  # below it, short strangers match by chance, so a least score applies too
DISQUALIFIED = 2.0  # taken off the identity of a pair that misses the least score or the coverage

_SHORT = 32
_POSITION_BITS = 24
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Comparison(NamedTuple):
    scoring: Scoring
    same: Array  # laid out as the score table: 1 where the letters are identical
    by_identity: bool  # or else by score
    min_score: int
    coverage: float


class Banding(NamedTuple):
    """The band follows the diagonals on which the two sequences share short words."""

    word: int  # for short records; longer ones get longer words
    growth: int  # one letter more each time that the length grows by this factor
    survival: float  # per letter, at the threshold
    strictness: float  # the share of the words that this predicts, which a pair must have
    reach: int  # per shared word, how far from the band a diagonal may lie and still join it
    margin: int


class PairSpace(NamedTuple):
    """All that one thread writes to while it compares a pair."""

    cells_32: Array
    cells_64: Array
    padded: Array
    words: Array
    hits: Array
    support: Array  # per diagonal; all zero between pairs


def pair_space_size(longest: int) -> int:
    return 64 * longest + 200_000


def new_pair_space(longest: int) -> PairSpace:
    cells = aligned_zeros(32 * (longest + 64))
    return PairSpace(
        cells.view(np.int32),
        cells.view(np.int64),
        np.empty(3 * longest + 256, np.uint8),
        np.empty(2 * longest + 8192, np.uint64),
        np.empty(longest + 1, np.int32),
        np.zeros(2 * longest, np.int32),
    )


@inlined
def _bits_for(value: int) -> int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


@subroutine
def _shared_words(record: Array, other: Array, word: int, space: PairSpace) -> int:
    """Put the diagonal of each of `other`'s words that is in `record` into hits, from 0 up."""
    bits = max(min(_bits_for(len(record)) + 2, 13), _bits_for(len(record)))
    table, shift = space.words[: 1 << bits], np.uint64(64 - bits)
    for slot in range(len(table)):
        table[slot] = 0
    mask, letter, places = np.uint64((1 << 5 * word) - 1), np.uint64(5), np.uint64(_POSITION_BITS)
    code = mask
    for i in range(len(record)):
        code = (code << letter | np.uint64(record[i])) & mask
        scrambled = (code + mask) * _SCRAMBLE
        table[scrambled >> shift] = scrambled >> places << places | np.uint64(len(record) - 1 - i)
    code, count = np.uint64(mask - np.uint64(1)), np.uint64(0)
    for j in range(len(other)):
        code = (code << letter | np.uint64(other[j])) & mask
        scrambled = (code + mask) * _SCRAMBLE
        found = table[scrambled >> shift] ^ scrambled >> places << places
        space.hits[count] = np.uint64(j) + found
        count += np.uint64(found >> places == 0)
    return np.intp(count)


@subroutine
def _find_band(
    banding: Banding, record: Array, other: Array, space: PairSpace
) -> tuple[int, int, bool]:
    """The lowest and highest diagonal, and whether gaps are unlikely.

    There are no diagonals if too few words are shared to reach the threshold.
    """
    word, length = banding.word, 600
    while length < len(record):
        word, length = word + 1, length * banding.growth
    word = max(min(word, 12, len(record) // 3), 1)
    shared = _shared_words(record, other, word, space)
    needed = banding.strictness * (len(record) - word) * banding.survival**word - 2
    if shared == 0 or shared < needed:
        return 1, 0, False
    hits, support, diagonals, low = space.hits, space.support, 0, 0
    for index in range(shared):
        diagonal = np.uintp(hits[index])
        hits[np.uintp(diagonals)] = diagonal
        diagonals += support[diagonal] == 0
        support[diagonal] += 1
    for diagonal in hits[:diagonals]:
        low = diagonal if support[diagonal] > support[low] else low
    high, width, shared = low, -1, 0
    while high - low > width:
        width = high - low
        for index in range(2 * diagonals):  # forwards, then backwards
            at = hits[min(index, 2 * diagonals - 1 - index)]
            if max(at - high, low - at) <= banding.reach * (2 * support[at] - 1):
                low, high = min(low, at), max(high, at)
    for at in hits[:diagonals]:
        shared += support[at] if low <= at <= high else 0
        support[at] = 0
    if shared < min(needed / 2, len(record) / 40):  # the words were scattered, as by chance
        return 1, 0, False
    # Near-identical along one diagonal, with no word in common beside it: a gap will hardly pay.
    return low - len(record) + 1, high - len(record) + 1, low == high and shared > len(record) // 2


@subroutine
def _align(
    comparison: Comparison,
    record: Array,
    other: Array,
    band: tuple[int, int],
    bits: tuple[int, int],
    padded: Array,
    cells: Array,
) -> int:
    """The best packed value. Lanes are diagonals; gaps along a row come from a prefix scan."""
    scoring = comparison.scoring
    width = v.lane_count(cells)
    low, high = band
    score_bit, identity_bit = bits
    vectors = (high - low) // width + 1
    first_row, last_row = max(0, -high), min(len(record), len(other) - low)
    left, zero = first_row + low, v.splat(cells, 0)
    for at in range(last_row - first_row + vectors * width + 16):
        padded[at] = other[np.uintp(left + at)] if 0 <= left + at < len(other) else PAD
    for at in range(2 * vectors + 2):
        v.store(cells, at * width, zero)
    spans = min(identity_bit, 1)
    along, down = (spans, 0) if len(other) >= len(record) else (0, spans)
    opening, step = scoring.gap_open << score_bit, (scoring.gap_extend << score_bit) - along
    open_down = v.splat(cells, opening - down)
    extend_down = v.splat(cells, (scoring.gap_extend << score_bit) - down)
    ramp = v.multiply(v.lane_numbers(cells), v.splat(cells, step))
    open_along = v.add(ramp, v.splat(cells, opening - along - step))
    next_vector = v.splat(cells, width * step)
    score_shift = v.splat(cells, score_bit)
    identity_shift = v.splat(cells, identity_bit)
    best = zero
    for row in range(first_row, last_row):
        letter, carry = np.intp(record[np.uintp(row)]) * CODES, zero
        for vector in range(
            max(-row - low, 0) // width, min((len(other) - 1 - row - low) // width + 1, vectors)
        ):
            at, column = 2 * vector * width, row - first_row + vector * width
            score = v.shift_left(
                v.look_up(cells, scoring.table, letter, padded, column), score_shift
            )
            same = v.shift_left(
                v.look_up(cells, comparison.same, letter, padded, column), identity_shift
            )
            gain = v.add(v.add(score, same), v.splat(cells, spans))
            e = v.shift_down(v.load(cells, at + width), v.load(cells, at + 3 * width))
            h = v.maximum(v.add(v.load(cells, at), gain), v.maximum(e, zero))
            best = v.maximum(best, h)
            v.store(
                cells, at + width, v.maximum(v.subtract(e, extend_down), v.subtract(h, open_down))
            )
            f = v.maximum(v.running_maximum(v.add(h, ramp)), carry)
            carry = v.subtract(v.last_lane(f), next_vector)
            v.store(cells, at, v.maximum(h, v.subtract(f, open_along)))
    return int(v.highest(best))


@subroutine
def _align_straight(
    comparison: Comparison, record: Array, other: Array, diagonal: int, bits: tuple[int, int]
) -> int:
    """As `_align`, for a band of one diagonal."""
    best = value = 0
    for row in range(max(0, -diagonal), min(len(record), len(other) - diagonal)):
        pair = np.uintp(np.intp(record[np.uintp(row)]) * CODES + other[np.uintp(row + diagonal)])
        gain = (np.intp(comparison.scoring.table[pair]) << bits[0]) + (
            np.intp(comparison.same[pair]) << bits[1]
        )
        value = max(value + gain + min(bits[1], 1), 0)
        best = max(best, value)
    return best


@subroutine
def are_equal(a: Array, b: Array) -> bool:
    if len(a) != len(b):
        return False
    for i in range(len(a)):  # noqa: SIM110
        if a[i] != b[i]:
            return False
    return True


@subroutine
def _closeness(
    comparison: Comparison, record: Array, other: Array, low: int, high: int, space: PairSpace
) -> float:
    band = max(low, 1 - len(record)), min(high, len(other) - 1)
    shorter, longer = min(len(record), len(other)), max(len(record), len(other))
    identity_bit = _bits_for(longer) if comparison.coverage else 0
    bits, scoring = (identity_bit + _bits_for(shorter), identity_bit), comparison.scoring
    largest = shorter * scoring.best_match + 2 * scoring.gap_open + 40 * scoring.gap_extend + 128
    if band[0] == band[1]:
        packed = _align_straight(comparison, record, other, band[0], bits)
    elif _bits_for(largest) + bits[0] < 32:
        packed = _align(comparison, record, other, band, bits, space.padded, space.cells_32)
    else:
        packed = _align(comparison, record, other, band, bits, space.padded, space.cells_64)
    score = packed >> bits[0]
    if not comparison.by_identity:
        return float(score)
    identity = ((packed & (1 << bits[0]) - 1) >> identity_bit) / len(record)
    covered = (packed & (1 << identity_bit) - 1) / longer >= comparison.coverage
    if covered and (identity >= SAFE_IDENTITY or score >= comparison.min_score):
        return identity
    return identity - DISQUALIFIED


@subroutine
def compare(
    comparison: Comparison,
    banding: Banding,
    a: Sequences,
    i: int,
    b: Sequences,
    j: int,
    space: PairSpace,
) -> float:
    """The closeness of record a[i] to b[j]. A banding with no word means no band."""
    record = a.codes[a.starts[i] : a.starts[i] + a.lengths[i]]
    other = b.codes[b.starts[j] : b.starts[j] + b.lengths[j]]
    if comparison.by_identity and are_equal(record, other):
        return 1.0
    if banding.word and len(record) + len(other) > 2 * _SHORT:
        low, high, straight = _find_band(banding, record, other, space)
        if low > high:
            return -np.inf
        for margin in (
            0 if straight and comparison.by_identity else banding.margin,
            banding.margin,
        ):
            closeness = _closeness(comparison, record, other, low - margin, high + margin, space)
            if margin or closeness >= banding.survival:
                break
        # A short record often scores higher elsewhere by chance, and is cheap to align in full.
        if len(record) > _SHORT or closeness < banding.survival:
            return closeness
    return _closeness(comparison, record, other, -len(record), len(other), space)


@kernel
def compare_pairs(
    comparison: Comparison,
    banding: Banding,
    records: Sequences,
    rows: Array,
    others: Sequences,
    other_rows: Array,
    space: PairSpace,
    closeness: Array,
) -> None:
    for pair in range(len(rows)):
        closeness[pair] = compare(
            comparison, banding, records, rows[pair], others, other_rows[pair], space
        )
