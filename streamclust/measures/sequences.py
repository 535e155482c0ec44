"""What the measures on sequences share: encoding, and both strands of nucleotides."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from streamclust.arrays import Array, cut, gather, offsets_of
from streamclust.batch import RECORD_OVERHEAD, Ragged
from streamclust.measures.alphabet import ScoringScheme, bare_residues
from streamclust.measures.measure import Best, Side
from streamclust.runtime.sizes import KIB

_SLICE = 256 * KIB  # residues at a time, where a step makes copies of them
_IRREGULAR = -(1 << 40)  # outweighs any sum of real scores


def weigh(records: Side, weights: Array) -> Array:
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


def other_strand(records: Side) -> Side:
    return replace(records, starts=len(records.values) - records.starts - records.lengths)


class SequenceMeasure(ABC):
    name: str
    advice = "--search seeded compares only records that share seeds, and is far faster"

    def __init__(self, scheme: ScoringScheme) -> None:
        self.scheme, self.strands = scheme, scheme.strands

    def working_memory(self, lengths: Array) -> Array:
        return self.strands * lengths

    def prepare(self, data: Ragged, numbers: Array, groups: Array) -> Side:
        """Nucleotides get their reverse complements, mirrored from the end of `values`."""
        values, lengths = np.empty(self.strands * len(data.values), np.uint8), data.lengths
        at, mirror = 0, values[::-1]
        for rows in cut(lengths + RECORD_OVERHEAD, _SLICE):
            residues = bare_residues(data[rows])
            codes, lengths[rows] = self.scheme.encode(residues.values), residues.lengths
            values[at : at + len(codes)] = codes
            if self.strands == 2:
                mirror[at : at + len(codes)] = self.scheme.complement_of_code.take(codes)
            at += len(codes)
        return Side(values, offsets_of(lengths)[:-1], lengths, numbers, groups)

    def nearest(self, records: Side, candidates: Side, spans: Array) -> Best:
        best = Best.none(len(records))
        for strand in (records, other_strand(records))[: self.strands]:
            self._raise_best(strand, candidates, spans, best)
        return best

    @abstractmethod
    def _raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        """As `nearest`, for one strand, improving on `best` in place."""

    def straight_scores(self, records: Side) -> Array:
        """Each record's score against itself; negative where only aligning would tell."""
        return weigh(records, _diagonal_weights(self.scheme.scores))

    def passes(self, closeness: Array, threshold: float) -> Array:
        return closeness >= self.lowest_passing(threshold)

    @abstractmethod
    def lowest_passing(self, threshold: float) -> float: ...
