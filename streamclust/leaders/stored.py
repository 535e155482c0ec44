"""Reading a finished store's clusters back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from streamclust.batch import Batch, skip
from streamclust.errors import UsageError
from streamclust.leaders.levels import NUMBER, path_fields, run_key
from streamclust.runtime.accountant import Line
from streamclust.store.folder import PartFolder
from streamclust.store.manifest import Manifest
from streamclust.store.runs import Sorter


@dataclass(frozen=True)
class StoredClusters:
    path: Path
    manifest: Manifest
    parts: PartFolder
    sorter: Sorter
    line: Line

    @property
    def depth(self) -> int:
        return len(self.manifest.levels)

    def leaders(self, level: int, ragged: Sequence[str]) -> Iterator[Batch]:
        """In the order of their clusters' numbers."""
        prototypes, piece = self.manifest.levels[level - 1].prototypes, self.sorter.plan.piece
        pieces = self.parts.scan_all(prototypes, self.line, piece, ragged)
        return pieces if level == 1 else self.sorter.sort(pieces, [NUMBER], self.line)

    def leader(self, level: int, cluster: int, ragged: Sequence[str]) -> Batch:
        return next(filter(len, skip(self.leaders(level, ragged), cluster)))[:1]

    def members(self, level: int, cluster: int | None, ragged: Sequence[str]) -> Iterator[Batch]:
        """Of one cluster or of all, cluster by cluster, each leader first."""
        runs, key = self.manifest.levels[-1].runs, run_key(self.depth)
        if not set(ragged) <= runs[0].ragged.keys():
            raise UsageError(f"{self.path} holds only leaders: it was made with --keep prototypes")
        if cluster is None:
            return self.sorter.merge(self.parts, runs, key, self.line, self.line, ragged)
        leader = self.leader(level, cluster, [])
        wanted = {name: leader.fields[name] for name in path_fields(level)}
        pieces = self.parts.select(runs, wanted, self.line, self.sorter.plan.piece, ragged)
        return self.sorter.sort(pieces, key, self.line)
