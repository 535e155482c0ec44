"""Exact scores from our own SIMD kernels."""

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.kernels.best_score import best_scores, new_workspace, workspace_size
from streamclust.measures.kernels.smith_waterman import scoring_of, sequences_of
from streamclust.measures.kernels.vectors import VECTOR_BYTES
from streamclust.measures.measure import NO_SIDE, Best, Side
from streamclust.measures.workspaces import Workspaces


class VectorEngine:
    name = "vector"
    cells_per_second = 1.5e9 * VECTOR_BYTES

    def __init__(self, scheme: ScoringScheme, longest: int, identity_bonus: int = 0) -> None:
        """Compiles now, while nothing else takes memory."""
        scores = scheme.scores + identity_bonus * np.eye(len(scheme.scores), dtype=int)
        self._scoring = scoring_of(scores, scheme.gap_open, scheme.gap_extend)
        self._spaces = Workspaces(new_workspace, workspace_size, 100_000, longest)
        self.needs = self._spaces.needs
        self.raise_best(NO_SIDE, NO_SIDE, np.empty((0, 4), np.int64), Best.none(0))

    def raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        sides = sequences_of(records), sequences_of(candidates)
        with self._spaces.for_length(min(side.longest for side in (records, candidates))) as space:
            best_scores(self._scoring, *sides, spans, space, *best)
