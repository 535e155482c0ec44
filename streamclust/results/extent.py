"""How much of a store a caller asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamclust.batch import Batch
from streamclust.errors import UsageError
from streamclust.leaders.levels import leader_rows
from streamclust.leaders.stored import StoredClusters
from streamclust.results import tsv
from streamclust.results.summary import counted


def one_level(store: Path, depth: int, level: int | None) -> int:
    if level is None and depth > 1:
        raise UsageError(f"{store} has {depth} levels; choose one with --level")
    if level is not None and not 1 <= level <= depth:
        raise UsageError(f"there is no level {level}: {store} has {counted(depth, 'level')}")
    return level or 1


@dataclass(frozen=True)
class Extent:
    levels: Sequence[int]  # all of them, or the one that `leaders_only` and `cluster` refer to
    leaders_only: bool = False
    cluster: int | None = None

    @staticmethod
    def everything(depth: int) -> "Extent":
        return Extent(range(1, depth + 1))

    def records(self, store: StoredClusters, ragged: Sequence[str]) -> Iterator[Batch]:
        if not self.leaders_only:
            pieces = store.members(self.levels[0], self.cluster, ragged)
        elif self.cluster is None:
            pieces = store.leaders(self.levels[0], ragged)
        else:
            pieces = iter([store.leader(self.levels[0], self.cluster, ragged)])
        for piece in pieces:
            yield from piece.pieces(tsv.ROWS_AT_ONCE)

    def among(self, rows: Batch) -> Batch:
        if self.leaders_only:
            rows = rows[leader_rows(rows, self.levels[0])]
        if self.cluster is not None:
            rows = rows[np.flatnonzero(rows.fields[f"cluster_{self.levels[0]}"] == self.cluster)]
        return rows
