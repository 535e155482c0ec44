"""Operations on plain arrays that NumPy lacks, or does slowly."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_COPIED_AT_ONCE = 1 << 19  # bytes: the copies in between stay in the cache
_FEW_STRETCHES = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: type = np.uint8) -> Array:
    """On a cache line's boundary, which suits the widest vectors."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def stretch_end(offsets: Array, start: int, limit: float) -> int:
    """The end of the longest stretch from `start` that weighs at most `limit`, or has one item."""
    return max(int(offsets.searchsorted(offsets[start] + int(limit), "right")) - 1, start + 1)


def cut(weights: Array, limit: float) -> Iterator[slice]:
    offsets, start = offsets_of(weights), 0
    while start < len(weights):
        stop = stretch_end(offsets, start, limit)
        yield slice(start, stop)
        start = stop


def group_bounds(groups: Array) -> Array:
    """Where each stretch of equal values starts, and at last where the array ends."""
    edges = np.ones(len(groups) + 1, bool)
    edges[1:-1] = groups[1:] != groups[:-1]
    return np.flatnonzero(edges)


def ranges(starts: Array, counts: Array) -> Array:
    """The given ranges of integers, end to end."""
    offsets = offsets_of(counts)
    joined: Array = np.repeat(starts - offsets[:-1], counts)
    joined += np.arange(offsets[-1])
    return joined


def distinct(values: Array) -> Array:
    """In rising order. `np.unique` hashes them first, which is slower."""
    values = np.sort(values)
    return values[group_bounds(values)[:-1]]


def among(values: Array, rising: Array) -> Array:
    """Which of the values are in a sorted array."""
    if not len(rising):
        return np.zeros(len(values), bool)
    found: Array = rising.take(rising.searchsorted(values), mode="clip") == values
    return found


def stable_order(*keys: Array) -> Array:
    """The rows sorted by the first key, then the second, and so on.

    Where a key and its row fit one integer, NumPy sorts those with vectors, which is faster.
    """
    order = rows = np.arange(len(keys[0]))
    bits = len(rows).bit_length()
    for key in reversed(keys):
        key = key if order is rows else key[order]
        if (key[1:] >= key[:-1]).all():
            continue
        if key.dtype.kind == "i" and int(key.max()) - int(key.min()) < 1 << 63 - bits:
            packed = (key.astype(np.int64) - key.min()) << bits | rows
            packed.sort()
            order = order[packed & (1 << bits) - 1]
        else:
            order = order[np.argsort(key, kind="stable")]
    return order


def _windows(values: Array, length: int) -> Array:
    """Every stretch of so many values as one item, which NumPy moves in one step."""
    dtype = f"V{length * values.itemsize}"
    return np.ndarray(len(values) - length + 1, dtype, values.data, 0, values.strides)


def _copy_stretches(values: Array, starts: Array, lengths: Array, target: Array) -> None:
    """Stretches within a factor of two in length move together, each as a head and a tail."""
    places, magnitudes = offsets_of(lengths), np.frexp(lengths)[1]
    for magnitude in np.flatnonzero(np.bincount(magnitudes)[1:]).tolist():
        rows = np.flatnonzero(magnitudes == magnitude + 1)
        begin, place, size = starts[rows], places[rows], lengths[rows]
        shortest = int(size.min())
        source, sink = _windows(values, shortest), _windows(target, shortest)
        sink[place] = source[begin]
        size -= shortest
        sink[place + size] = source[begin + size]


def gather(values: Array, starts: Array, lengths: Array) -> Array:
    """The given stretches of `values`, end to end."""
    if len(lengths) < _FEW_STRETCHES:
        spans = zip(starts.tolist(), lengths.tolist(), strict=True)
        return np.concatenate([values[:0], *(values[at : at + size] for at, size in spans)])
    if 0 < (length := int(lengths.min())) == lengths.max():  # as dense rows
        items: Array = _windows(values, length)[starts]
        return items.view(values.dtype)
    offsets = offsets_of(lengths)
    gathered = np.empty(offsets[-1], values.dtype)
    for rows in cut(lengths * values.itemsize + 32, _COPIED_AT_ONCE):
        _copy_stretches(values, starts[rows], lengths[rows], gathered[offsets[rows.start] :])
    return gathered
