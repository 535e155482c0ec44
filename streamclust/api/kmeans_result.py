"""What `kmeans` returns."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from streamclust.api.result import Clustering, Row
from streamclust.arrays import Array
from streamclust.batch import Ragged
from streamclust.errors import UsageError
from streamclust.results.notebook import notebook_html
from streamclust.results.summary import clustering_summary
from streamclust.store.writer import REJECTED


class Held(NamedTuple):
    ids: Ragged
    labels: Array
    distances: Array
    centres: Array
    rejected: list[bytes]  # rows of rejected.tsv


@dataclass(repr=False)
class KMeansResult:
    """`ids`, `labels` and `distances` are of the clustered rows, in input order.

    If there is a store they are read from it, whole, on first use; and the result stands for that
    store wherever a path does.
    """

    parameters: dict[str, Any]
    stats: dict[str, Any]
    _source: Clustering | Held

    def __repr__(self) -> str:
        return f"<KMeansResult: {self.stats['records']} rows, K = {self.k}, TWCV {self.twcv:.6g}>"

    def _repr_html_(self) -> str:
        if isinstance(self._source, Clustering):
            return self._source._repr_html_()
        first = zip(self._source.ids[:5].tolist(), self.labels, self.distances, strict=False)
        rows = (
            {"id": name.decode(), "cluster_1": label, "distance_1": apart}
            for name, label, apart in first
        )
        return notebook_html(self.summary(), rows)

    def to_pandas(self) -> Any:
        """The clusters and distances as a DataFrame, indexed by ID."""
        import pandas

        columns = {"cluster_1": self.labels, "distance_1": self.distances}
        return pandas.DataFrame(columns, pandas.Index(self.ids, name="id"))

    def __fspath__(self) -> str:
        return os.fspath(self.store.path)

    def summary(self) -> str:
        """What `streamclust kmeans` prints when it ends."""
        return clustering_summary(self.parameters, self.stats)

    @property
    def store(self) -> Clustering:
        if isinstance(self._source, Held):
            raise UsageError("this result has no store; give kmeans an output folder")
        return self._source

    @property
    def twcv(self) -> float:
        return float(self.stats["twcv"])

    @property
    def k(self) -> int:
        return int(self.stats["clusters"][0])

    @property
    def columns(self) -> list[str]:
        return list(self.parameters["columns"]["names"])

    @cached_property
    def centres(self) -> Array:
        """A row for each cluster, after any transforms."""
        if isinstance(self._source, Held):
            return self._source.centres
        return np.array([cast(Row, row).values for row in self._source.leaders()])

    def _column(self, name: str) -> Iterator[Any]:
        return chain.from_iterable(columns[name] for columns in self.store.stretches())

    @cached_property
    def ids(self) -> list[str]:
        if isinstance(self._source, Held):
            return list(map(bytes.decode, self._source.ids.tolist()))
        return list(self._column("id"))

    @cached_property
    def labels(self) -> Array:
        if isinstance(self._source, Held):
            return self._source.labels
        return np.fromiter(self._column("cluster_1"), np.int64)

    @cached_property
    def distances(self) -> Array:
        if isinstance(self._source, Held):
            return self._source.distances
        return np.fromiter(self._column("distance_1"), np.float64)

    @property
    def rejections(self) -> list[tuple[str, str]]:
        """The ID of each row that was left out, and why."""
        if isinstance(self._source, Held):
            lines = self._source.rejected
        else:
            lines = Path(self, REJECTED).read_bytes().splitlines()[1:]
        rows = (line.decode(errors="replace").split("\t") for line in lines)
        return [(row[0], row[-1]) for row in rows]
