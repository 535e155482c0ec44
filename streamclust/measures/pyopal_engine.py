"""Exact scores from pyopal: slower than the vector engine, but with no compiler to load."""

import threading
from contextlib import nullcontext

import numpy as np
import pyopal

from streamclust.arrays import Array
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.measure import Best, Side
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import MIB

_PER_QUERY_RESIDUE = 64  # bytes: two 256-bit vectors
_GIANT = 20_000  # longer queries take turns, so that a thread's cost is a constant


class PyopalEngine:
    name = "pyopal"
    cells_per_second = 7e9

    def __init__(self, scheme: ScoringScheme, longest: int) -> None:
        self._aligner = pyopal.Aligner(
            scheme.matrix, gap_open=scheme.gap_open, gap_extend=scheme.gap_extend
        )
        self._alphabet = scheme.matrix.alphabet
        self._letter_of_code = scheme.stand_ins.encode().ljust(256)
        self._giant_lock = threading.Lock()
        # A thread also holds one job's sequences and results.
        self.needs = Needs(_PER_QUERY_RESIDUE * longest, _PER_QUERY_RESIDUE * _GIANT + 4 * MIB)

    def _letters(self, side: Side) -> list[bytes]:
        spans = zip(side.starts.tolist(), side.lengths.tolist(), strict=True)
        codes = (side.values[start : start + length] for start, length in spans)
        return [item.tobytes().translate(self._letter_of_code) for item in codes]

    def _scores(self, query: bytes, database: pyopal.Database) -> Array:
        with self._giant_lock if len(query) > _GIANT else nullcontext():
            hits = self._aligner.align(query, database, overflow="simple")  # the default leaks
        return np.array([hit.score for hit in hits], np.float64)

    def raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        for start, stop, first, last in spans.tolist():
            these = records[start:stop]
            others = candidates[first:last]
            rows = np.arange(start, stop)
            others = others[np.argsort(others.numbers)]
            # The lanes hold the database, so that is the larger side.
            if len(these) >= len(others):
                database = pyopal.Database(self._letters(these), self._alphabet)
                for query, number in zip(self._letters(others), others.numbers, strict=True):
                    scores = np.where(
                        these.numbers > number, self._scores(query, database), -np.inf
                    )
                    best.improve(rows, Best(scores, np.full(len(rows), number)))
            else:
                database = pyopal.Database(self._letters(others), self._alphabet)
                found = Best.none(len(these))
                earlier = others.numbers.searchsorted(these.numbers)
                for row, query in enumerate(self._letters(these)):
                    if earlier[row]:
                        scores = self._scores(query, database)[: earlier[row]]
                        found.closeness[row] = scores.max()
                        found.numbers[row] = others.numbers[scores.argmax()]
                best.improve(rows, found)
