"""--order length: longest first, then by residues and ID, so that input order decides nothing."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamclust.batch import Array, Batch
from streamclust.leaders.levels import INPUT, NUMBER
from streamclust.measures.alphabet import bare, bare_residues
from streamclust.runtime.accountant import Line
from streamclust.store.runs import Sorter


class LengthOrder:
    """A header sorts as its ID does, since a space comes before every other character."""

    leading = NUMBER

    def rows(self, records: Batch) -> Array:
        keys, lengths = list[bytes](), list[int]()
        for piece in records.pieces(1 << 20):
            residues = bare_residues(piece.ragged["data"])
            lengths += map(len, residues)
            keys += map(bytes.__add__, residues, piece.ragged["header"].tolist())
        rows = np.array(sorted(records.order_by([NUMBER]).tolist(), key=keys.__getitem__))
        by_length: Array = rows[np.argsort(-np.array(lengths)[rows], kind="stable")]
        return by_length

    def key(self, records: Batch, row: int) -> tuple[int, bytes, int]:
        residues = bare(records.ragged["data"].item(row))
        return (
            -len(residues),
            residues + records.ragged["header"].item(row),
            records.fields[NUMBER].item(row),
        )


def longest_first(
    pieces: Iterable[Batch], sorter: Sorter, line: Line, count: int
) -> Iterator[Batch]:
    """Records are numbered anew from `count`, and keep their place in the input as a field."""
    for piece in sorter.sort(pieces, LengthOrder(), line):
        numbers = {INPUT: piece.fields[NUMBER], NUMBER: np.arange(count, count + len(piece))}
        yield piece.with_fields(**numbers)
        count += len(piece)
