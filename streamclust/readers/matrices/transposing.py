"""Gathering rows from cells that come in any order, by way of the disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from streamclust.arrays import Array, group_bounds, stable_order
from streamclust.batch import Batch, Ragged
from streamclust.packing import Entries
from streamclust.readers.matrices.matrix import PIECE_ROWS, PIECE_VALUES, Matrix, Reading, piece_of
from streamclust.runtime.memory import MemoryPlan
from streamclust.runtime.sizes import MIB
from streamclust.store.runs import Sorter

Ids = Callable[[int, int], Sequence[str] | None]  # of a range of rows

_ROW = "row"
_ENTRY_BYTES = 80  # as read, joined, and sorted


def _share(reading: Reading) -> int:
    return min(reading.cap.size // 32, 32 * MIB)


def gathering_memory(reading: Reading) -> int:
    return 5 * _share(reading)


def _fragments(entries: Iterable[Entries], most: int) -> Iterator[Batch]:
    """A fragment is the cells of one row that came close together."""
    held: list[Entries] = []
    for some in chain(entries, [None]):
        held += [] if some is None else [some]
        if held and (some is None or sum(len(each.rows) for each in held) >= most):
            rows, columns, values = map(np.concatenate, zip(*held, strict=True))
            held, order = [], stable_order(rows)
            bounds = group_bounds(rows[order])
            ragged = {"columns": columns[order].astype(np.int32), "values": values[order]}
            fragments = Batch(
                {_ROW: rows[order[bounds[:-1]]].astype(np.int64)},
                {name: Ragged(cells, bounds) for name, cells in ragged.items()},
            )
            yield from fragments.pieces(16 * PIECE_VALUES)


def sort_entries(entries: Iterable[Entries], reading: Reading) -> Iterator[Batch]:
    """Takes in all of the entries before it returns."""
    share = _share(reading)
    sorter = Sorter(reading.scratch, MemoryPlan(share, share, 1, share))
    line = reading.accountant.line("input", "transposing", "gather the cells of each row")
    fragments = sorter.sort(_fragments(entries, 2 * share // _ENTRY_BYTES), [_ROW], line)
    first = next(fragments, None)
    return chain([] if first is None else [first], fragments)


def gathered_rows(
    fragments: Iterator[Batch], shape: tuple[int, int], dtype: np.dtype[np.floating], ids: Ids
) -> Iterator[Batch]:
    """Every row, also those that have no fragment."""
    (count, width), done, held = shape, 0, list[Batch]()
    for piece in chain(fragments, [None]):
        held += [] if piece is None else [piece]
        complete = count if piece is None else int(piece.fields[_ROW][-1])
        if complete > done:
            joined = Batch.concatenate(held) if held else None
            for start in range(done, complete, PIECE_ROWS):
                stop = min(start + PIECE_ROWS, complete)
                data = _entries(joined, start, stop, dtype).packed(stop - start, width)
                yield piece_of(np.arange(start, stop) + 1, ids(start, stop), data)
            done = complete
            held = [joined[int(joined.fields[_ROW].searchsorted(done)) :]] if joined else []


def _entries(
    fragments: Batch | None, start: int, stop: int, dtype: np.dtype[np.floating]
) -> Entries:
    if fragments is None:
        return Entries(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, dtype))
    some = fragments[slice(*fragments.fields[_ROW].searchsorted([start, stop]).tolist())]
    rows: Array = np.repeat(some.fields[_ROW] - start, some.ragged["values"].lengths)
    return Entries(rows, some.ragged["columns"].values, some.ragged["values"].values)


def transposed(matrix: Matrix, reading: Reading) -> Matrix:
    """For a matrix that can only be read row by row. This reads all of it."""
    names: list[str] = []

    def entries() -> Iterator[Entries]:
        for piece in matrix.pieces:
            rows, columns, values = Entries.of(piece.ragged["data"], matrix.width)
            yield Entries(columns, rows + len(names), values)
            names.extend(map(bytes.decode, piece.ids()))
            reading.check_width(f"{matrix.name}, transposed,", len(names))

    fragments, ids = sort_entries(entries(), reading), matrix.column_names
    shape = matrix.width, len(names)
    return replace(
        matrix,
        width=len(names),
        column_names=names if any(names) else None,
        pieces=gathered_rows(fragments, shape, matrix.dtype, lambda a, b: ids and ids[a:b]),
        rows=matrix.width,
        is_table=False,
        memory=matrix.memory + gathering_memory(reading),
        id_column="the header" if ids else None,
    )
