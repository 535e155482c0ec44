"""The Smith-Waterman score as a measure."""

import math
from typing import Protocol

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.measure import Best, Side
from streamclust.measures.sequences import SequenceMeasure, weigh
from streamclust.runtime.memory import Needs


class Engine(Protocol):
    name: str
    cells_per_second: float
    needs: Needs

    def raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        """As `Measure.nearest`, for one strand, improving on `best` in place."""


class ScoreMeasure(SequenceMeasure):
    name = "score"

    def __init__(self, scheme: ScoringScheme, engine: Engine) -> None:
        super().__init__(scheme)
        self._engine, self.engine, self.needs = engine, engine.name, engine.needs
        self.work_per_second = engine.cells_per_second / self.strands

    def _raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        self._engine.raise_best(records, candidates, spans, best)

    def above(self, threshold: float) -> "ScoreMeasure":
        return self

    def own(self, records: Side) -> Array:
        scores = self.straight_scores(records).astype(np.float64)
        irregular = np.flatnonzero(scores < 0)
        each = np.arange(len(irregular))
        spans = np.column_stack([each, each + 1, each, each + 1])
        these = records[irregular]
        scores[irregular] = self.nearest(these.after_everything(), these, spans).closeness
        return scores

    def lowest_passing(self, threshold: float) -> float:
        return math.floor(threshold) + 1.0

    def may_pass(self, records: Side, threshold: float) -> Array:
        """No alignment beats each letter's best score. Only short records are worth the test."""
        ceilings = self.scheme.scores.max(axis=1).clip(min=0)
        possible: Array = records.lengths * np.median(ceilings) > threshold
        possible[~possible] = weigh(records[~possible], ceilings) > threshold
        return possible

    def reported(self, closeness: Array) -> Array:
        return closeness.clip(min=0).astype(np.int64)
