"""Distances between rows as a measure: closeness is minus the distance.

Cosine and correlation distance are half the squared distance between rows of length 1.
"""

import threading
from copy import copy

import numpy as np

from streamclust.arrays import Array, aligned_zeros, cut
from streamclust.batch import Ragged
from streamclust.measures.kernels.nearest_rows import Pairing, find_nearest
from streamclust.measures.kernels.screening import PANEL, new_stage, panels_shape, stage_bytes
from streamclust.measures.measure import Best, Side
from streamclust.measures.metrics import RowScheme
from streamclust.packing import Cells, PackedRows
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import KIB, MIB

_FASTEST_CACHE, _SECOND_CACHE = 24 * KIB, MIB // 2  # what the panels may take of each
_SLICE = 1 << 16  # values at a time, where a step makes copies of them


class DistanceMeasure:
    name, engine, advice = "distance", "vector", ""

    def __init__(self, scheme: RowScheme) -> None:
        self._metric, self._width, self._limit = scheme.metric, scheme.width, np.inf
        panel = 4 * PANEL * (scheme.width + 1)
        self._step = PANEL * min(max(_FASTEST_CACHE // panel, 1), 8)
        self._points = self._step * max(_SECOND_CACHE // panel * PANEL // self._step, 1)
        self._threads = threading.local()
        scratch = stage_bytes(scheme.width, self._step) + self._points // PANEL * panel
        self.needs = Needs(fixed=40 * max(scheme.width, _SLICE), per_thread=scratch + MIB)
        self.work_per_second = 8e10 / (scheme.width + 8) * (scheme.width + 64) ** 2
        nothing = self.prepare(
            Ragged(np.empty(0), np.zeros(1, np.int64)), *np.empty((2, 0), np.int64)
        )
        self.nearest(nothing, nothing, np.empty((0, 4), np.int64))  # compiles

    def working_memory(self, sizes: Array) -> Array:
        return sizes * (0 if self._metric == "euclidean" else 2)

    def prepare(self, data: Ragged, numbers: Array, groups: Array) -> Side:
        if self._metric == "euclidean":
            return Side(data.values, data.offsets[:-1], data.lengths, numbers, groups)
        values = np.empty(len(data.values))
        for rows in cut(data.lengths, _SLICE):
            cells = Cells(data[rows], self._width)
            if self._metric == "correlation":
                cells.centre()
            cells.normalise(1)
            values[data.offsets[rows.start] : data.offsets[rows.stop]] = cells.packed().values
        return Side(values, data.offsets[:-1], data.lengths, numbers, groups)

    def _packed(self, side: Side) -> PackedRows:
        return PackedRows.within(side.values, side.starts, side.starts + side.lengths, self._width)

    def _origin(self, records: Side) -> Array:
        """Any row will do to take a large offset away, but sparse rows need zeros."""
        if len(records) and records.lengths.min() == self._width:
            return records.values[records.starts[0] :][: self._width].astype(np.float64)
        return np.zeros(self._width)

    def nearest(self, records: Side, candidates: Side, spans: Array) -> Best:
        if not hasattr(self._threads, "scratch"):
            panels = aligned_zeros(panels_shape(self._points, self._width), np.float32)
            self._threads.scratch = panels, new_stage(self._width, self._step)
        distances, nearest = np.full(len(records), np.inf), Best.none(len(records)).numbers
        pairing = Pairing(
            self._packed(records),
            records.numbers,
            self._packed(candidates),
            candidates.numbers,
            self._metric == "euclidean",
            np.full(len(records), self._limit),
            distances,
            nearest,
        )
        spans = np.ascontiguousarray(spans)
        find_nearest(pairing, spans, self._origin(records), *self._threads.scratch)
        return Best(-distances, nearest)

    def above(self, threshold: float) -> "DistanceMeasure":
        limited = copy(self)
        squares = threshold * threshold if self._metric == "euclidean" else 2 * threshold
        limited._limit = squares * (1 + 1e-12)
        return limited

    def own(self, records: Side) -> Array:
        return np.zeros(len(records))

    def passes(self, closeness: Array, threshold: float) -> Array:
        return closeness >= -threshold

    def lowest_passing(self, threshold: float) -> float:
        return -threshold

    def may_pass(self, records: Side, threshold: float) -> Array:
        return np.ones(len(records), bool)

    def reported(self, closeness: Array) -> Array:
        return np.abs(closeness)
