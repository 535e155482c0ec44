"""Exact scores from our own SIMD kernels."""

import threading

import numpy as np

from streamclust.batch import Array
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.kernels.best_score import best_scores, new_workspace, workspace_size
from streamclust.measures.kernels.smith_waterman import CODES, Scoring, Sequences
from streamclust.measures.kernels.vectors import VECTOR_BYTES
from streamclust.measures.measure import Best, Side
from streamclust.runtime import system
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import MIB

# Pairs of longer sequences take turns in one workspace, so that a thread's cost is a constant.
_GIANT = 100_000


def _sequences(side: Side) -> Sequences:
    return Sequences(side.values, side.starts, side.lengths, side.numbers)


class VectorEngine:
    name = "vector"
    cells_per_second = 1.5e9 * VECTOR_BYTES

    def __init__(self, scheme: ScoringScheme, longest: int) -> None:
        letters = len(scheme.scores)
        table = np.full((CODES, CODES), -100, np.int8)
        table[:letters, :letters] = scheme.scores
        best_match = int(table.max())
        self._scoring = Scoring(
            table.ravel(), letters, best_match, scheme.gap_open, scheme.gap_extend
        )
        self._threads = threading.local()
        self._giant_workspace, self._giant_lock = new_workspace(longest), threading.Lock()
        self.needs = Needs(fixed=workspace_size(longest), per_thread=workspace_size(_GIANT) + MIB)
        self._compile()

    def _compile(self) -> None:
        """Now, while nothing else takes memory; afterwards the compiler need not stay in it."""
        none = np.empty(0, np.int64)
        nobody = Side(np.empty(0, np.uint8), none, none, none, none)
        self.raise_best(nobody, nobody, np.empty((0, 4), np.int64), Best.none(0))
        system.unmap_library_pages("libllvmlite")

    def raise_best(self, records: Side, candidates: Side, spans: Array, best: Best) -> None:
        sides = _sequences(records), _sequences(candidates)
        if min(side.lengths.max(initial=0) for side in sides) > _GIANT:
            with self._giant_lock:
                best_scores(self._scoring, *sides, spans, self._giant_workspace, *best)
            return
        if not hasattr(self._threads, "workspace"):
            self._threads.workspace = new_workspace(_GIANT)
        best_scores(self._scoring, *sides, spans, self._threads.workspace, *best)
