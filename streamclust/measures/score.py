"""The Smith-Waterman score as a measure."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from streamclust.batch import RECORD_OVERHEAD, Array, Ragged, cut, gather, offsets_of
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.measure import Best, Side
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import KIB

_SLICE = 256 * KIB  # residues at a time, where a step makes copies of them
_IRREGULAR = -(1 << 40)  # outweighs any sum of real scores


class Engine(Protocol):
    name: str
    cells_per_second: float
    needs: Needs

    def raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        """As `Measure.nearest`, for one strand, improving on `best` in place."""


def _weigh(records: Side, weights: Array) -> Array:
    """Per record, the sum of its letters' weights."""
    sums = np.empty(len(records), np.int64)
    for rows in cut(records.lengths, _SLICE):
        codes = gather(records.values, records.starts[rows], records.lengths[rows])
        sums[rows] = np.add.reduceat(weights[codes], offsets_of(records.lengths[rows])[:-1])
    return sums


def _diagonal_weights(scores: Array) -> Array:
    """Self-scores of the letters for which aligning a sequence to itself straight is optimal.

    That holds if they score above zero with themselves, and no pair beats the mean of its two.
    """
    own = scores.diagonal()
    beaten = (2 * scores > own[:, None] + own) & (own > 0)
    return np.where((own > 0) & ~beaten.any(axis=1), own, _IRREGULAR)


class ScoreMeasure:
    name = "score"

    def __init__(self, scheme: ScoringScheme, engine: Engine) -> None:
        self._scheme, self._engine = scheme, engine
        self._strands = 2 if scheme.alphabet == "dna" else 1
        self.engine = engine.name
        self.needs = replace(engine.needs, copies=self._strands)
        self.work_per_second = engine.cells_per_second / self._strands

    def prepare(self, data: Ragged, numbers: Array, groups: Array) -> Side:
        """Nucleotides get their reverse complements, mirrored from the end of `values`."""
        values, lengths = np.empty(self._strands * len(data.values), np.uint8), data.lengths
        at, mirror = 0, values[::-1]
        for rows in cut(lengths + RECORD_OVERHEAD, _SLICE):
            codes, lengths[rows] = self._scheme.encode(data[rows])
            values[at : at + len(codes)] = np.frombuffer(codes, np.uint8)
            if self._strands == 2:
                complements = codes.translate(self._scheme.complement_of_code)
                mirror[at : at + len(codes)] = np.frombuffer(complements, np.uint8)
            at += len(codes)
        return Side(values, offsets_of(lengths)[:-1], lengths, numbers, groups)

    def nearest(self, records: Side, candidates: Side, spans: Array) -> Best:
        best = Best.none(len(records))
        self._engine.raise_best(records, candidates, spans, best)
        if self._strands == 2:
            mirrored = len(records.values) - records.starts - records.lengths
            self._engine.raise_best(replace(records, starts=mirrored), candidates, spans, best)
        return best

    def own(self, records: Side) -> Array:
        scores = _weigh(records, _diagonal_weights(self._scheme.scores)).astype(np.float64)
        irregular = np.flatnonzero(scores < 0)
        each = np.arange(len(irregular))
        spans = np.column_stack([each, each + 1, each, each + 1])
        these = records[irregular]
        scores[irregular] = self.nearest(these.after_everything(), these, spans).closeness
        return scores

    def passes(self, closeness: Array, threshold: float) -> Array:
        return closeness > threshold

    def may_pass(self, records: Side, threshold: float) -> Array:
        """No alignment beats each letter's best score. Only short records are worth the test."""
        ceilings = self._scheme.scores.max(axis=1).clip(min=0)
        possible: Array = records.lengths * np.median(ceilings) > threshold
        possible[~possible] = _weigh(records[~possible], ceilings) > threshold
        return possible

    def reported(self, closeness: Array) -> Array:
        return closeness.astype(np.int64)
