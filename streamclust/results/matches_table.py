"""The table that `classify` and `nnc` write: one row for each query, in their order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamclust.batch import Array, Batch, cut
from streamclust.leaders.classifier import Matches
from streamclust.measures.measure import NOBODY, Measure
from streamclust.readers.labels import Labels
from streamclust.results import tsv
from streamclust.results.evaluation import Evaluation

_ROW_AS_OBJECTS = 1024  # bytes, with its labels and what looking them up takes


@dataclass
class MatchesTable:
    measure: Measure
    threshold: float | None
    labels: Labels | None
    truth: tuple[Labels, Evaluation] | None
    room: int
    passing: int = 0
    without_label: int = 0

    def header(self, depth: int) -> bytes:
        names = ["id", "nearest", self.measure.name, *["passes"] * (self.threshold is not None)]
        names += [f"cluster_{level}" for level in range(1, depth + 1)]
        return tsv.header_row(names + ["label"] * (self.labels is not None))

    def rows(self, queries: Batch, matches: Matches, clusters: Sequence[Array]) -> Iterator[bytes]:
        nearest_lengths = np.fromiter(map(len, matches.ids), np.int64, len(queries))
        weights = 3 * (queries.ragged["header"].lengths + nearest_lengths) + _ROW_AS_OBJECTS
        for some in cut(weights, self.room):
            ids, nearest = queries[some].ids(), matches.ids[some].tolist()
            closeness = matches.best.closeness[some]
            columns = [ids, nearest, self.measure.reported(closeness).tolist()]
            if self.threshold is not None:
                passes = self.measure.passes(closeness, self.threshold)
                self.passing += int(passes.sum())
                columns.append(np.where(passes, b"true", b"false").tolist())
            found = matches.best.numbers[some] != NOBODY
            columns += [
                np.where(found, ranks[some].astype(bytes), b"").tolist() for ranks in clusters
            ]
            if self.labels:
                columns.append(self.labels.of(nearest))
                self.without_label += columns[-1].count(b"")
            if self.truth:
                truth, evaluation = self.truth
                evaluation.add(columns[-1], truth.of(ids))
            yield tsv.rows(columns)
