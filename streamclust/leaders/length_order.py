"""--order length: longest first, then by residues and ID, so that input order decides nothing."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamclust.arrays import Array, gather, stable_order
from streamclust.batch import Batch, Ragged
from streamclust.leaders.levels import INPUT, NUMBER
from streamclust.measures.alphabet import bare, bare_residues
from streamclust.runtime.accountant import Line
from streamclust.store.runs import Sorter

_WORD = 8  # letters in one integer
_WORDS = 2  # tell most records of one length apart
_SLICE = 1 << 20


def _leading_words(residues: Ragged) -> Array:
    """For each record a row of integers that sort as its first letters do."""
    count = _WORD * _WORDS
    padded = np.append(residues.values, np.zeros(count, np.uint8))
    letters = gather(padded, residues.offsets[:-1], np.full(len(residues), count))
    ranks = letters.reshape(-1, count).clip(min=64) - np.uint8(64)  # a stop comes first
    ranks *= np.arange(count) < residues.lengths[:, None]
    words: Array = ranks.reshape(-1, _WORDS, _WORD) @ 32 ** np.arange(_WORD)[::-1]
    return words


def _texts(records: Batch, rows: Array) -> Iterator[bytes]:
    for piece in records.pieces(_SLICE, rows):
        residues, headers = bare_residues(piece.ragged["data"]), piece.ragged["header"]
        yield from map(bytes.__add__, residues.tolist(), headers.tolist())


class LengthOrder:
    """A header sorts as its ID does, since a space comes before every other character."""

    leading = NUMBER

    def rows(self, records: Batch) -> Array:
        pieces = (bare_residues(piece.ragged["data"]) for piece in records.pieces(_SLICE))
        keys = np.vstack([np.column_stack([-p.lengths, _leading_words(p)]) for p in pieces]).T
        rows = stable_order(*keys, records.fields[NUMBER])
        # Only records that share those keys need all their text compared.
        is_first = np.append(True, np.diff(keys[:, rows]).any(axis=0))
        tied = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
        texts = list(_texts(records, rows[tied]))
        by_text = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64)
        rows[tied] = rows[tied[by_text[stable_order(is_first.cumsum()[tied[by_text]])]]]
        return rows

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
