"""Sequence identity as a measure."""

from copy import copy
from functools import cached_property

import numpy as np

from streamclust.arrays import Array, ranges
from streamclust.measures.aligner import Aligner, tasks_of
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.kernels.banded import DISQUALIFIED, SAFE_IDENTITY
from streamclust.measures.measure import Best, Side
from streamclust.measures.sequences import SequenceMeasure
from streamclust.measures.vector_engine import VectorEngine

_BONUS = 3  # per identity, in the scores that rule pairs out
_PIECE = 64  # candidates: enough to fill the lanes


class IdentityMeasure(SequenceMeasure):
    name, engine = "identity", "vector"

    def __init__(self, scheme: ScoringScheme, aligner: Aligner, longest: int) -> None:
        super().__init__(scheme)
        self._aligner, self._longest, self._floor = aligner, longest, 0.0
        self.needs = aligner.spaces.needs
        self.work_per_second = aligner.cells_per_second / self.strands

    def load_exact_search(self) -> None:
        """Seeded search does without it, and so without the time and memory to compile it."""
        self.needs += self._bounds.needs

    @cached_property
    def _bounds(self) -> VectorEngine:
        return VectorEngine(self.scheme, self._longest, _BONUS)

    def _may_reach_floor(self, records: Side, candidates: Side, spans: Array) -> Array:
        """A bonus per identity lifts a passing alignment's score, and the best is no lower."""
        best, lengths = Best.none(len(records)), records.lengths
        self._bounds.raise_best(records, candidates, spans, best)
        least = _BONUS * max(self._floor, SAFE_IDENTITY) * lengths
        if self._floor < SAFE_IDENTITY:
            least = np.minimum(
                least, _BONUS * self._floor * lengths + self._aligner.comparison.min_score
            )
        # Identical sequences have identity 1 whatever they score, as for a run of X.
        equal_length = np.isin(lengths, candidates.lengths) & (self.straight_scores(records) < 0)
        reachable: Array = (best.closeness >= least - 0.5) | equal_length
        return reachable

    def _raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        tasks = tasks_of(spans)
        if self._floor:
            hopeful = self._may_reach_floor(records, candidates, spans)[tasks[:, 0]]
            tasks = self._narrowed(records, candidates, tasks[hopeful])
        self._aligner.raise_best_by(records, candidates, tasks, best)

    def _narrowed(self, records: Side, candidates: Side, tasks: Array) -> Array:
        """Cut long tasks up, and keep the pieces that have a chance."""
        sizes = tasks[:, 2] - tasks[:, 1]
        long, pieces = tasks[sizes > 2 * _PIECE], -(-sizes[sizes > 2 * _PIECE] // _PIECE)
        firsts = np.repeat(long[:, 1], pieces) + _PIECE * ranges(0 * pieces, pieces)
        stops = np.minimum(firsts + _PIECE, np.repeat(long[:, 2], pieces))
        rows, each = np.repeat(long[:, 0], pieces), np.arange(len(firsts))
        spans = np.column_stack([each, each + 1, firsts, stops])
        hopeful = self._may_reach_floor(records[rows], candidates, spans)
        return np.vstack(
            [tasks[sizes <= 2 * _PIECE], np.column_stack([rows, firsts, stops])[hopeful]]
        )

    def above(self, threshold: float) -> "IdentityMeasure":
        measure = copy(self)
        measure._floor, measure.work_per_second = threshold, self._bounds.cells_per_second / 2
        return measure

    def own(self, records: Side) -> Array:
        return np.ones(len(records))

    def lowest_passing(self, threshold: float) -> float:
        """A quotient and a decimal round to the same float only if they are equal."""
        return threshold

    def may_pass(self, records: Side, threshold: float) -> Array:
        return np.ones(len(records), bool)

    def reported(self, closeness: Array) -> Array:
        # Rounding would put a member below a threshold that it meets, so digits are all kept.
        return np.where(closeness < 0, closeness + DISQUALIFIED, closeness).clip(min=0)
