"""The table that `classify` and `nnc` write: one row for each query, in their order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Array, cut
from streamclust.batch import Batch, Ragged
from streamclust.leaders.classifier import Matches
from streamclust.leaders.levels import NUMBER
from streamclust.measures.measure import NOBODY, Measure
from streamclust.readers.labels import Labels
from streamclust.results import tsv
from streamclust.results.evaluation import Evaluation


def matched(queries: Batch, matches: Matches, clusters: Sequence[Array]) -> Iterator[Batch]:
    """Each query with its nearest record, a few at a time: many may share one long ID."""
    found = matches.best.numbers != NOBODY
    fields = {NUMBER: queries.fields[NUMBER], "closeness": matches.best.closeness}
    fields |= {
        f"cluster_{n}": np.where(found, ranks, NOBODY) for n, ranks in enumerate(clusters, 1)
    }
    sizes = queries.ragged["header"].lengths + np.fromiter(map(len, matches.ids), np.int64)
    for some in cut(sizes + 128, tsv.ROWS_AT_ONCE):
        ids = {"id": queries[some].id_column(), "nearest": Ragged.of(matches.ids[some].tolist())}
        yield Batch(fields, {})[some].with_ragged(**ids)


@dataclass
class MatchesTable:
    measure: Measure
    threshold: float | None
    labels: Labels | None
    truth: tuple[Labels, Evaluation] | None
    passing: int = 0
    without_label: int = 0

    def text(self, rows: Iterable[Batch], depth: int) -> Iterator[bytes]:
        """Takes what `matched` gives."""
        clusters = [f"cluster_{level}" for level in range(1, depth + 1)]
        names = ["id", "nearest", self.measure.name, *["passes"] * (self.threshold is not None)]
        yield tsv.header_row([*names, *clusters, *["label"] * (self.labels is not None)])
        if self.labels:
            rows = self.labels.joined(rows, "nearest", "label")
        if self.truth:
            rows = self.truth[0].joined(rows, "id", "truth")
        for some in rows:
            for piece in some.pieces(tsv.ROWS_AT_ONCE):
                yield tsv.rows(self._columns(piece, clusters))

    def _columns(self, rows: Batch, clusters: list[str]) -> list[tsv.Column]:
        ragged, closeness = rows.ragged, rows.fields["closeness"]
        columns: list[tsv.Column] = [ragged["id"], ragged["nearest"]]
        columns.append(self.measure.reported(closeness))
        if self.threshold is not None:
            passes = self.measure.passes(closeness, self.threshold)
            self.passing += int(passes.sum())
            columns.append(np.where(passes, b"true", b"false").tolist())
        for name in clusters:
            columns.append(
                [cell if cell != b"-1" else b"" for cell in tsv.spelled(rows.fields[name])]
            )
        if self.labels:
            columns.append(labels := ragged["label"].tolist())
            self.without_label += labels.count(b"")
            if self.truth:
                self.truth[1].add(labels, ragged["truth"].tolist())
        return columns
