"""Seeds: making them, indexing a batch's, and finding other sequences' in that index.

A seed is a 32-bit hash. Its low bits tell its kind, so that kinds never collide: even for sampled
spaced words and for the whole sequence, and 2k + 1 for the plain words of k letters by which short
records are found.
"""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels import vectors as v
from streamclust.measures.kernels.banded import are_equal
from streamclust.measures.kernels.jit import inlined, kernel, subroutine
from streamclust.measures.kernels.smith_waterman import Sequences

AHEAD = 12  # how many steps early to ask for memory
SENTINELS = _SCANNED = 8  # entries above all others end the index, so that a scan may overshoot
OWN_WORDS = -1  # in place of a set of word lengths: each sequence's own, if it is short

_MULTIPLIERS = np.random.RandomState(0).randint(1 << 29, 1 << 30, 128).astype(np.int32) * 2 + 1
_HALF, _SCRAMBLE = np.uint64(32), np.uint64(0x9E3779B97F4A7C15)


class SeedShapes(NamedTuple):
    reduced: Array  # per code, its letter in the reduced alphabet
    shapes: Array  # bit i says that a word takes the residue i places on
    rate: float  # the share of words that is kept
    fewest: int  # short sequences keep a larger share, to have this many
    short: int  # records below this length also have plain words
    short_word: int


class SeedIndex(NamedTuple):
    entries: Array  # seed << 32 | query, sorted
    buckets: Array  # where the entries of each range of seeds start
    bloom: Array


@subroutine
def _hash_words(letters: Array, length: int, shape: int, variant: int, hashes: Array) -> int:
    """Hash the word at each position, in one of two ways, and return how many there are."""
    positions, width = length + 1, v.lane_count(hashes)
    while shape >> length + 1 - positions:
        positions -= 1
    for at in range(0, positions, width):
        total, offset = v.splat(hashes, shape), 0
        while shape >> offset:
            if shape >> offset & 1:
                term = v.multiply(
                    v.load(letters, at + offset),
                    v.splat(hashes, _MULTIPLIERS[2 * offset + variant]),
                )
                total = v.add(total, term)
            offset += 1
        for turn in range(2):
            total = v.xor(total, v.shift_right(total, v.splat(hashes, 15)))
            total = v.multiply(total, v.splat(hashes, _MULTIPLIERS[126 + turn]))
        v.store(hashes, at, total)
    return max(positions, 0)


@subroutine
def _sample(hashes: Array, positions: int, rate: float, kept: Array) -> int:
    """The positions of the lowest hashes, and of the lowest in long stretches with none."""
    limit, gap = np.int64((2 * rate - 1) * 2**31), int(4 / rate)
    count = np.uintp(0)
    for at in range(positions):
        kept[count] = at
        count += np.uintp(hashes[at] < limit)
    sampled, start = np.intp(count), 0
    for index in range(sampled + 1):
        stop = kept[index] if index < sampled else positions
        while stop - start >= gap:
            lowest = start
            for at in range(start, start + gap):
                lowest = at if hashes[at] < hashes[lowest] else lowest
            kept[count] = lowest
            count, start = count + np.uintp(1), start + gap
        start = stop + 1
    return np.intp(count)


@inlined
def _bloom_bits(bloom: Array, seed: int) -> tuple[int, int]:
    mixed, one, low = np.uint64(seed) * _SCRAMBLE, np.uint64(1), np.uint64(63)
    bits = one << (mixed >> np.uint64(14) & low) | one << (mixed >> np.uint64(20) & low)
    bits |= one << (mixed >> np.uint64(26) & low)
    return (mixed >> _HALF) * np.uint64(len(bloom)) >> _HALF, bits


@inlined
def _sift(bloom: Array, seeds: Array, places: Array) -> int:
    """List the places of those that may be in the index, and return how many."""
    count, last = np.uintp(0), len(seeds) - 1
    for at in range(len(seeds)):
        v.prefetch(bloom, _bloom_bits(bloom, seeds[np.uintp(min(at + 4 * AHEAD, last))])[0])
        slot, bits = _bloom_bits(bloom, seeds[np.uintp(at)])
        places[count] = at
        count += np.uintp(bloom[slot] & bits == bits)
    return np.intp(count)


@subroutine
def empty_set(space: Array, members: int) -> int:
    """Clear enough of `space` for a set of seeds, and return the size."""
    size = 16
    while size < 2 * members:
        size *= 2
    for slot in range(size):
        space[slot] = -1
    return size


@inlined
def slot_in_set(space: Array, size: int, seed: int) -> int:
    """Where the seed is, or else where it would go."""
    slot = np.intp(np.uint64(seed) * np.uint64(size) >> _HALF)
    while space[np.uintp(slot)] != seed and space[np.uintp(slot)] >= 0:
        slot = (slot + 1) & (size - 1)
    return slot


@subroutine
def _keep_distinct(seeds: Array, space: Array) -> int:
    size, count = empty_set(space, len(seeds)), 0
    for seed in seeds:
        slot = np.uintp(slot_in_set(space, size, np.intp(seed)))
        seeds[np.uintp(count)] = seed
        count += space[slot] < 0
        space[slot] = seed
    return count


@kernel
def make_seeds(
    shapes: SeedShapes,
    sequences: Sequences,
    word_lengths: int,
    bloom: Array,
    letters: Array,
    hashes: Array,
    distinct: Array,
    seeds: Array,
    offsets: Array,
) -> None:
    """Each sequence's distinct seeds. Bit k of `word_lengths` adds the plain words in `bloom`."""
    offsets[0] = 0
    for row in range(len(sequences.starts)):
        length, found = sequences.lengths[row], seeds[offsets[row] :]
        codes, whole = sequences.codes[sequences.starts[row] :], length
        for at in range(length):
            letters[at] = shapes.reduced[codes[at]]
            whole += (codes[at] + 1) * ((at + 1) * 0x2545F491 ^ (at + 1) * 0x1B873593 >> 7)
        found[0], count = (np.uint64(whole) * _SCRAMBLE >> _HALF) << np.uint64(1), 1
        for shape in shapes.shapes:
            positions = _hash_words(letters, length, shape, np.intp(0), hashes)
            rate = min(max(shapes.rate, shapes.fewest / max(positions, 1)), 1.0)
            stop = count + _sample(hashes, positions, rate, found[count:])
            # Sampled hashes are all low, and would collide more often than fresh ones.
            _hash_words(letters, length, shape, np.intp(1), hashes)
            for at in range(count, stop):
                found[at] = hashes[found[at]] & ~1
            count = stop
        wanted = word_lengths
        if wanted == OWN_WORDS:
            wanted = 1 << min(length, shapes.short_word) if length < shapes.short else 0
        for at in range(length if wanted else 0):
            letters[at] = codes[at]
        for word in range(1, shapes.short_word + 1):
            if wanted >> word & 1:
                positions = _hash_words(letters, length, (1 << word) - 1, np.intp(0), hashes)
                words = found[count : count + positions]
                for at in range(len(words)):
                    words[at] = hashes[at] & ~31 | 2 * word + 1
                if word_lengths != OWN_WORDS:
                    positions = _sift(bloom, words, hashes)
                    for at in range(positions):
                        words[at] = words[hashes[at]]
                count += positions
        offsets[row + 1] = offsets[row] + _keep_distinct(found[:count], distinct)


@inlined
def _bucket(index: SeedIndex, seed: int) -> int:
    return np.intp(np.uint64(seed) * np.uint64(len(index.buckets) - 1) >> _HALF)


@kernel
def list_entries(seeds: Array, offsets: Array, entries: Array) -> None:
    for query in range(len(offsets) - 1):
        for at in range(offsets[query], offsets[query + 1]):
            entries[at] = np.uint64(seeds[at]) << _HALF | np.uint64(query)


@kernel
def index_entries(index: SeedIndex) -> None:
    """Fill the buckets and the Bloom filter, which are zero, from the sorted entries."""
    for entry in index.entries[:-SENTINELS]:
        index.buckets[_bucket(index, entry >> _HALF) + 1] += 1
        slot, bits = _bloom_bits(index.bloom, entry >> _HALF)
        index.bloom[slot] |= bits
    for bucket in range(1, len(index.buckets)):
        index.buckets[bucket] += index.buckets[bucket - 1]


@kernel
def fill_unspent(index: SeedIndex, listed: Array, most_listed: int) -> int:
    """Fill a zeroed Bloom filter with the plain words that are not spent, in a batch of one group.

    Returns their lengths, as `make_seeds` takes them.
    """
    previous, lengths = -1, 0
    for at in range(len(listed)):
        seed = np.intp(index.entries[at] >> _HALF)
        if seed != previous and seed & 1 and listed[at] != most_listed:
            slot, bits = _bloom_bits(index.bloom, seed)
            index.bloom[slot] |= bits
            lengths |= 1 << (seed >> 1 & 15)
        previous = seed
    return lengths


@inlined
def _first_at_least(entries: Array, low: int, high: int, key: int) -> int:
    """Most buckets are tiny, and there a count with no branch beats a search."""
    while high - low > _SCANNED:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if entries[np.uintp(middle)] < key else (low, middle)
    below = 0
    for step in range(_SCANNED):
        below += entries[np.uintp(low + step)] < key
    return low + below


@kernel
def find_hits(
    index: SeedIndex,
    seeds: Array,
    offsets: Array,
    ranges: Array,
    sifted: Array,
    hits: Array,
    ends: Array,
) -> None:
    """A row of `ranges` is the first query of a sequence's group, the first after it, and the stop.

    A hit is the same three among the entries of one seed. Sequence i's end at ends[i + 1].
    """
    entries, buckets, kept = index.entries, index.buckets, _sift(index.bloom, seeds, sifted)
    ends[0] = at = count = 0
    for row in range(len(ranges)):
        while at < kept and sifted[at] < offsets[row + 1]:
            v.prefetch(buckets, _bucket(index, seeds[sifted[min(at + 2 * AHEAD, kept - 1)]]))
            v.prefetch(entries, buckets[_bucket(index, seeds[sifted[min(at + AHEAD, kept - 1)]])])
            seed, at = seeds[sifted[at]], at + 1
            bucket, key = _bucket(index, seed), np.uint64(seed) << _HALF
            low, high = np.intp(buckets[bucket]), np.intp(buckets[bucket + 1])
            hits[count, 0] = _first_at_least(entries, low, high, key | np.uint64(ranges[row, 0]))
            hits[count, 1] = hits[count, 0]
            if ranges[row, 1] > ranges[row, 0]:
                after = key | np.uint64(ranges[row, 1])
                hits[count, 1] = _first_at_least(entries, low, high, after)
            hits[count, 2] = _first_at_least(entries, low, high, key | np.uint64(ranges[row, 2]))
            count += hits[count, 2] > hits[count, 1]
        ends[row + 1] = count


@kernel
def mark_repeats(sequences: Sequences, groups: Array, repeats: Array) -> None:
    """Which sequences equal the one before them, in the same group."""
    codes, starts, lengths, _ = sequences
    for row in range(1, len(starts)):
        before = codes[starts[row - 1] :][: lengths[row - 1]]
        this = codes[starts[row] :][: lengths[row]]
        repeats[row] = groups[row] == groups[row - 1] and are_equal(before, this)
