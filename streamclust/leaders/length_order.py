"""--order length: longest first, then by residues and ID, so that input order decides nothing."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamclust.batch import Array, Batch
from streamclust.leaders.levels import INPUT, NUMBER
from streamclust.measures.alphabet import bare_residues
from streamclust.runtime.accountant import Line
from streamclust.store.runs import Sorter


def _keys(records: Batch) -> list[bytes]:
    """A header sorts as its ID does, since a space comes before every other character."""
    pairs = zip(
        bare_residues(records.ragged["data"]), records.ragged["header"].tolist(), strict=True
    )
    return [
        (0xFFFFFFFF - len(residues)).to_bytes(4) + residues + header for residues, header in pairs
    ]


class LengthOrder:
    leading = NUMBER

    def rows(self, records: Batch) -> Array:
        keys = [key for piece in records.pieces(1 << 20) for key in _keys(piece)]
        return np.array(sorted(records.order_by([NUMBER]).tolist(), key=keys.__getitem__))

    def key(self, records: Batch, row: int) -> tuple[bytes, int]:
        return _keys(records[row : row + 1])[0], int(records.fields[NUMBER][row])


def longest_first(pieces: Iterable[Batch], sorter: Sorter, line: Line) -> Iterator[Batch]:
    """Records are numbered anew, and keep their place in the input as a field."""
    count = 0
    for piece in sorter.sort(pieces, LengthOrder(), line):
        numbers = {INPUT: piece.fields[NUMBER], NUMBER: np.arange(count, count + len(piece))}
        yield piece.with_fields(**numbers)
        count += len(piece)
