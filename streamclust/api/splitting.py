"""Writing an experiment's training and test records."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.leaders.levels import NUMBER
from streamclust.readers.matrices.rows import Rows
from streamclust.readers.records import REJECTIONS_HEADER, Records
from streamclust.results.exports import fasta_text
from streamclust.results.rows_tables import matrix_header, matrix_text
from streamclust.runtime.accountant import Line
from streamclust.runtime.context import Context
from streamclust.runtime.files import open_output
from streamclust.store.writer import REJECTED


class Split(NamedTuple):
    train: int
    test: int
    rejected: int
    train_bytes: int


def _held_out(numbers: Array, seed: int) -> Array:
    """One of every four consecutive records, so that a file sorted by class is split evenly."""
    mixed = (numbers // 4).astype(np.uint64) + np.random.default_rng(seed).integers(
        2**63, dtype=np.uint64
    )
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed = (mixed ^ mixed >> 31) * multiplier
    chosen: Array = (mixed >> 62).astype(np.int64) == numbers % 4
    return chosen


def write_split(
    readers: Sequence[Records], halves: tuple[Path, Path], seed: int, context: Context
) -> Split:
    """Rows are written after their transforms."""
    counts, train_bytes, first = [0, 0], 0, readers[0]
    with ExitStack() as stack:
        paths = (*halves, halves[0].with_name(REJECTED))
        *files, rejections = (stack.enter_context(open_output(path, Line(1))) for path in paths)
        rejections.write(REJECTIONS_HEADER)
        for file in files:
            file.write(matrix_header("id", first.columns.names) if isinstance(first, Rows) else b"")

        def text(piece: Batch) -> Iterable[bytes]:
            if isinstance(first, Rows):
                ids = [b'"%s"' % name.replace(b'"', b'""') for name in piece.ids()]
                return matrix_text(ids, piece.ragged["data"], len(first.columns))
            return [fasta_text(piece)]

        def divided(pieces: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
            for piece in pieces:
                held_out = _held_out(piece.fields[NUMBER], seed) & (len(readers) == 1)
                yield 0, piece[np.flatnonzero(~held_out)]
                yield 1, piece[np.flatnonzero(held_out)]
            for reader in readers[1:]:
                yield from ((1, piece) for piece in reader.read(rejections))

        with context.progress.stage("splitting", first.expected_count):
            for half, piece in divided(context.progress.counting(first.read(rejections))):
                files[half].writelines(text(piece))
                counts[half] += len(piece)
                train_bytes += piece.nbytes * (half == 0)
        if not all(counts):
            raise InputError("a split into training and test records takes at least 4")
    return Split(counts[0], counts[1], sum(r.rejected for r in readers), train_bytes)
