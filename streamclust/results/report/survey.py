"""What a report shows of a store, gathered in bounded memory."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, group_bounds
from streamclust.batch import Batch
from streamclust.leaders.levels import NUMBER, leader_field, path_fields
from streamclust.leaders.stored import StoredClusters
from streamclust.packing import take_columns, unpack
from streamclust.store.manifest import is_kmeans

LISTED, PROFILED, SUBFAMILIES = 20, 48, 5  # of the largest clusters
COLUMNS, ROWS_PER_CLUSTER = 60, 60

_SCORES = 20_000  # sampled, per level
_LONGEST_ID = 60


class Cluster(NamedTuple):
    size: int
    rank: int  # minus its place among those gone through, so that the earliest wins a tie
    leader: int
    name: str

    @property
    def number(self) -> int:
        return -self.rank


@dataclass
class Sizes:
    """Takes records cluster by cluster."""

    level: int
    keep: int
    histogram: Array = field(default_factory=lambda: np.zeros(64, np.int64))  # by bit length
    largest: list[Cluster] = field(default_factory=list)
    count: int = 0
    _open: Cluster | None = None

    def add(self, piece: Batch) -> None:
        leaders = piece.fields[leader_field(self.level)]
        bounds = group_bounds(leaders)
        if self._open and self._open.leader == leaders[0]:
            self._open = self._open._replace(size=self._open.size + int(bounds[1]))
            bounds = bounds[1:]
        if len(bounds) < 2:
            return
        self.close()
        sizes = np.diff(bounds)
        self.histogram += np.bincount(np.frexp(sizes[:-1])[1], minlength=64)
        chosen = np.append(np.argsort(-sizes[:-1], kind="stable")[: self.keep], len(sizes) - 1)
        names = (name[:_LONGEST_ID].decode(errors="ignore") for name in piece[bounds[chosen]].ids())
        *found, self._open = (
            Cluster(int(sizes[at]), -self.count - at, int(leaders[bounds[at]]), name)
            for at, name in zip(chosen.tolist(), names, strict=True)
        )
        self.largest = heapq.nlargest(self.keep, [*self.largest, *found])
        self.count += len(sizes)

    def close(self) -> None:
        if self._open:
            self.histogram[self._open.size.bit_length()] += 1
            self.largest, self._open = heapq.nlargest(self.keep, [*self.largest, self._open]), None


class Profiles(NamedTuple):
    columns: list[str]
    rows: list[Array]  # a sample of each of the largest clusters


class Survey:
    def __init__(self, store: StoredClusters) -> None:
        self._store, self._parameters = store, store.manifest.parameters
        self.sizes = [Sizes(level, PROFILED) for level in range(1, store.depth + 1)]
        found: list[list[Array]] = [[] for _ in self.sizes]
        stride, seen = store.manifest.levels[0].records // _SCORES + 1, 0
        for piece in store.members(1, None, ["header"]):
            sampled = piece.only([])[np.arange(-seen % stride, len(piece), stride)]
            seen = seen + len(piece)
            for sizes, scores in zip(self.sizes, found, strict=True):
                sizes.add(piece)
                is_member = sampled.fields[NUMBER] != sampled.fields[leader_field(sizes.level)]
                values = sampled.fields[f"{self._parameters['measure']}_{sizes.level}"]
                scores.append(values if is_kmeans(self._parameters) else values[is_member])
        for sizes in self.sizes:
            sizes.close()
        self.scores, self.families = list(map(np.concatenate, found)), self.sizes[0].largest

    def _members(self, family: Cluster, ragged: list[str]) -> Iterator[Batch]:
        store = self._store
        wanted = {name: np.array([family.leader]) for name in path_fields(1)}
        return store.parts.select(
            store.manifest.levels[-1].runs, wanted, store.line, store.sorter.plan.piece, ragged
        )

    def subfamilies(self, family: Cluster) -> Sizes:
        sizes, store = Sizes(2, SUBFAMILIES), self._store
        for piece in store.sorter.sort(
            self._members(family, ["header"]), [leader_field(2), NUMBER], store.line
        ):
            sizes.add(piece)
        sizes.close()
        return sizes

    def profiles(self) -> Profiles | None:
        """Of wide rows, the columns in which those clusters' leaders or centres differ most."""
        store, width = self._store, self._parameters.get("width")
        if not width or self._parameters["keep"] == "prototypes":
            return None
        wanted = {leader_field(1): np.array([family.leader for family in self.families])}
        sums = np.zeros((2, width))
        for piece in store.parts.select(
            store.manifest.levels[0].prototypes, wanted, store.line, 1, ["data"]
        ):
            row = unpack(piece.ragged["data"], width)[0].astype(np.float64)
            sums += row, row * row
        spread = sums[1] - sums[0] ** 2 / len(self.families)
        columns = np.sort(np.argsort(-spread, kind="stable")[:COLUMNS])
        names = self._parameters["columns"]["names"]
        return Profiles(
            [names[at] for at in columns],
            [self._sample(family, width, columns) for family in self.families],
        )

    def _sample(self, family: Cluster, width: int, columns: Array) -> Array:
        stride, seen, rows = -(-family.size // ROWS_PER_CLUSTER), 0, []
        for piece in self._members(family, ["data"]):
            data = piece.ragged["data"][np.arange(-seen % stride, len(piece), stride)]
            seen = seen + len(piece)
            rows.append(unpack(take_columns(data, width, columns), len(columns)))
        return np.vstack(rows)
