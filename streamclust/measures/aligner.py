"""Alignments of listed pairs, in a band or without, for identity and for seeded search."""

import numpy as np

from streamclust.arrays import Array, cut, ranges
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.kernels.banded import (
    Banding,
    Comparison,
    compare_pairs,
    new_pair_space,
    pair_space_size,
)
from streamclust.measures.kernels.smith_waterman import CODES, scoring_of, sequences_of
from streamclust.measures.measure import NO_SIDE, Best, Side
from streamclust.measures.workspaces import Workspaces

NO_BAND = Banding(0, 0, 0.0, 0.0, 0, 0)

_PAIRS_AT_ONCE = 1 << 13


def tasks_of(spans: Array) -> Array:
    """A row for each record in the spans: the record, its first candidate, and the stop."""
    counts = spans[:, 1] - spans[:, 0]
    return np.column_stack([ranges(spans[:, 0], counts), np.repeat(spans[:, 2:], counts, axis=0)])


class Aligner:
    name, cells_per_second = "vector", 5e9

    def __init__(
        self,
        scheme: ScoringScheme,
        longest: int,
        by_identity: bool,
        min_score: int = 0,
        coverage: float = 0,
    ) -> None:
        scoring = scoring_of(scheme.scores, scheme.gap_open, scheme.gap_extend)
        same = np.eye(CODES, dtype=np.int8).ravel()
        self.comparison = Comparison(scoring, same, by_identity, min_score, float(coverage))
        self.spaces = Workspaces(new_pair_space, pair_space_size, 40_000, longest)
        self.needs = self.spaces.needs
        # Compile before memory fills.
        self.compare(NO_SIDE, NO_SIDE.starts, NO_SIDE, NO_SIDE.starts)

    def compare(
        self,
        records: Side,
        rows: Array,
        others: Side,
        other_rows: Array,
        banding: Banding = NO_BAND,
    ) -> Array:
        closeness = np.empty(len(rows))
        longest = max(
            records.lengths[rows].max(initial=0), others.lengths[other_rows].max(initial=0)
        )
        pairs = sequences_of(records), rows, sequences_of(others), other_rows
        with self.spaces.for_length(longest) as space:
            compare_pairs(self.comparison, banding, *pairs, space, closeness)
        return closeness

    def raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        self.raise_best_by(records, candidates, tasks_of(spans), best)

    def raise_best_by(self, records: Side, candidates: Side, tasks: Array, best: Best) -> None:
        """With no band, for rows as `tasks_of` makes them."""
        sizes = tasks[:, 2] - tasks[:, 1]
        for some in cut(sizes, _PAIRS_AT_ONCE):
            ours = np.repeat(tasks[some, 0], sizes[some])
            theirs = ranges(tasks[some, 1], sizes[some])
            earlier = candidates.numbers[theirs] < records.numbers[ours]
            ours, theirs = ours[earlier], theirs[earlier]
            closeness = self.compare(records, ours, candidates, theirs)
            best.improve_by_any(ours, Best(closeness, candidates.numbers[theirs]))
