"""Per cluster and category: the count, the hypergeometric test, and its correction.

Every step is a stream or an external sort, since clusters times categories can be many.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from streamclust.arrays import Array, distinct, group_bounds
from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.readers.annotations import Annotations
from streamclust.readers.records import ONE_CELL
from streamclust.results import tsv
from streamclust.results.hypergeometric import at_least
from streamclust.runtime.accountant import Line
from streamclust.store.runs import Sorter

COLUMNS = (
    "cluster",
    "category",
    "count",
    "cluster_size",
    "share",
    "category_size",
    "p_value",
    "q_value",
)
SIGNIFICANT = 0.05

_WHOLE = -1  # the category that every gene is in, whose count is the cluster's size


def _totals(pairs: Batch) -> Batch:
    """Of pairs that are sorted."""
    cluster, category, count = pairs.fields.values()
    starts = group_bounds(cluster << 32 | category - _WHOLE)[:-1]
    return pairs[starts].with_fields(count=np.add.reduceat(count, starts))


def _bits(chances: Array) -> Array:
    """Integers that sort as they do, and that a part keeps exactly."""
    return chances.view(np.int64)


@dataclass
class Enricher:
    annotations: Annotations
    sorter: Sorter
    line: Line
    genes: int
    clusters: int
    annotated: int = 0
    tests: int = 0
    significant: int = 0

    def table(self, genes: Iterable[tuple[list[bytes], Array]]) -> Iterator[bytes]:
        """Takes IDs with their clusters. Lists the pairs that occur, a cluster's best first."""
        self._sizes = np.zeros(len(self.annotations.categories), np.int64)
        pairs = self.sorter.sort(self._pairs(genes), ["cluster", "category"], self.line)
        falling = self._resorted(self._tested(self._counted(pairs)), ["unlikeliness"])
        rows = self._resorted(self._corrected(falling), ["cluster", "p", "category"])
        names = [name.translate(ONE_CELL).encode() for name in self.annotations.categories]
        first = next(rows)  # any error comes before any output
        yield tsv.header_row(COLUMNS)
        for some in chain([first], rows):
            for piece in some.pieces(tsv.ROWS_AT_ONCE):
                yield tsv.rows(self._columns(piece.fields, names))

    def _columns(self, fields: dict[str, Array], names: list[bytes]) -> list[tsv.Column]:
        category, count, size = fields["category"], fields["count"], fields["size"]
        chances = fields["p"].view(float), fields["q"].view(float)
        numbers = count, size, count / size, self._sizes[category], *chances
        return [fields["cluster"], [names[n] for n in category.tolist()], *numbers]

    def _resorted(self, pieces: Iterator[Batch], key: list[str]) -> Iterator[Batch]:
        return self.sorter.sort(pieces, key, self.line)

    def _pairs(self, genes: Iterable[tuple[list[bytes], Array]]) -> Iterator[Batch]:
        example = b""
        for ids, clusters in genes:
            places, categories = self.annotations.of(ids).T
            self.annotated, example = self.annotated + len(distinct(places)), example or ids[0]
            self._sizes += np.bincount(categories, minlength=len(self._sizes))
            fields = {
                "cluster": np.append(clusters, clusters[places]),
                "category": np.append(np.full(len(ids), _WHOLE), categories),
            }
            pairs = Batch(fields | {"count": np.ones_like(fields["cluster"])}, {})
            yield _totals(pairs[pairs.order_by(list(fields))])
        if not self.annotated:
            raise InputError(
                f"{self.annotations.name} names none of the clustered IDs, such as "
                f"{example.decode()}; in a table, the genes come first"
            )

    def _counted(self, pairs: Iterator[Batch]) -> Iterator[Batch]:
        """One row for each pair, with the size of its cluster."""
        held, size = list[Batch](), 0
        for piece in chain(pairs, [None]):
            totals = held[0] if piece is None else _totals(Batch.concatenate([*held, piece]))
            totals, held = totals if piece is None else totals[:-1], [totals[-1:]]
            whole = totals.fields["category"] == _WHOLE
            sizes = np.append(size, totals.fields["count"][whole])
            yield totals.with_fields(size=sizes[whole.cumsum()])[np.flatnonzero(~whole)]
            size = sizes[-1]

    def _tested(self, rows: Iterator[Batch]) -> Iterator[Batch]:
        self._listed = 0
        for piece in filter(len, rows):
            fields, self._listed = piece.fields, self._listed + len(piece)
            p = _bits(
                at_least(
                    fields["count"], fields["size"], self._sizes[fields["category"]], self.genes
                )
            )
            yield piece.with_fields(p=p, unlikeliness=_bits(np.ones(1)) - p)

    def _corrected(self, falling: Iterator[Batch]) -> Iterator[Batch]:
        """Benjamini-Hochberg over all pairs. One that never occurs has p = 1."""
        least, above = 1.0, 0
        for piece in falling:
            self.tests = self.clusters * int(np.count_nonzero(self._sizes))
            ranks = self._listed - above - np.arange(len(piece))
            q = np.minimum.accumulate(piece.fields["p"].view(float) * self.tests / ranks).clip(
                max=least
            )
            least, above = q[-1], above + len(piece)
            self.significant += int((q < SIGNIFICANT).sum())
            yield piece.with_fields(q=_bits(q))
