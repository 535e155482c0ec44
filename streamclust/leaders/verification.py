"""Checking a store's members and leaders again, with no seeds and no band."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from streamclust.arrays import Array, group_bounds
from streamclust.batch import Batch
from streamclust.leaders.levels import NUMBER, leader_field, leader_rows, path_fields, side_of
from streamclust.leaders.sample import draw_sample
from streamclust.leaders.search import Search
from streamclust.leaders.stored import StoredClusters
from streamclust.measures.measure import Best
from streamclust.packing import unpack
from streamclust.runtime.memory import Batches

EXAMPLES = 10
_COLUMNS = ("header", "data")
_MEMBERS_PER_LEADER = 10  # in a sample: a leader meets all before it, a member only its own


@dataclass
class Findings:
    checked: int = 0
    found: int = 0
    examples: list[dict[str, object]] = field(default_factory=list)


@dataclass(frozen=True)
class Verifier:
    store: StoredClusters
    search: Search
    level: int
    threshold: float
    sample: int | None  # None for all
    seed: int

    def pairs(self) -> float:
        """Roughly how many will be compared."""
        counts = [1, *(level.clusters for level in self.store.manifest.levels)]
        leaders = min(
            counts[self.level], self.sample / _MEMBERS_PER_LEADER if self.sample else np.inf
        )
        return leaders * counts[self.level] / counts[self.level - 1] / 2

    def members_below(self) -> Findings:
        """Members that do not pass the threshold against their leader."""
        store, findings = self.store, Findings()
        runs, piece = store.manifest.levels[-1].runs, self.search.context.plan.piece
        members = (
            records[np.delete(np.arange(len(records)), leader_rows(records, self.level))]
            for records in store.parts.scan_all(runs, store.line, piece, _COLUMNS)
        )
        for batch in self._chosen(members, self.sample):
            best = self._nearest_leaders(self.search, batch, self.level)
            self._note(
                findings, batch, best, ~self.search.measure.passes(best.closeness, self.threshold)
            )
        return findings

    def missed_merges(self) -> Findings:
        """Leaders that pass the threshold against an earlier leader of the same parent."""
        search = self.search.above(self.threshold)
        findings, count = Findings(), self.sample and -(-self.sample // _MEMBERS_PER_LEADER)
        for batch in self._chosen(self._leaders({}), count):
            best = self._nearest_leaders(search, batch, self.level - 1)
            self._note(findings, batch, best, search.measure.passes(best.closeness, self.threshold))
        return findings

    def _chosen(self, pieces: Iterable[Batch], count: int | None) -> Iterator[Batch]:
        plan = self.search.context.plan
        if count is not None:
            pieces = [draw_sample(pieces, count, min(2048 * count, plan.share), self.seed)]
        return plan.batches(pieces)

    def _leaders(self, path: dict[str, Array]) -> Iterator[Batch]:
        store, piece = self.store, self.search.context.plan.piece
        parts = store.manifest.levels[self.level - 1].prototypes
        if path:
            return store.parts.select(parts, path, store.line, piece, _COLUMNS)
        return store.parts.scan_all(parts, store.line, piece, _COLUMNS)

    def _nearest_leaders(self, search: Search, batch: Batch, within: int) -> Best:
        """Among this level's leaders in the records' clusters of level `within`."""
        records, best = side_of(search.measure, batch, within), Best.none(len(batch))
        path = {name: batch.fields[name] for name in path_fields(within)}
        for leaders in Batches(self._leaders(path), search.context.plan.share // 8):
            rows = np.flatnonzero(records.numbers > leaders.fields[NUMBER].min())
            best.improve(
                rows, search.nearest(records[rows], side_of(search.measure, leaders, within))
            )
        return best

    def _note(self, findings: Findings, batch: Batch, best: Best, wrong: Array) -> None:
        findings.checked += len(batch)
        findings.found += int(wrong.sum())
        rows = np.flatnonzero(wrong)[: EXAMPLES - len(findings.examples)]
        measure = self.search.measure
        if len(rows):
            path = {name: batch.fields[name][rows] for name in path_fields(self.level - 1)}
            leaders = self._leaders(path | {leader_field(self.level): best.numbers[rows]})
            ids = {
                n: i
                for p in leaders
                for n, i in zip(p.fields[NUMBER].tolist(), p.ids(), strict=True)
            }
            values = measure.reported(best.closeness[rows]).tolist()
            findings.examples += [
                {"id": name.decode(), "leader": ids.get(number, b"").decode(), measure.name: value}
                for name, number, value in zip(
                    batch[rows].ids(), best.numbers[rows].tolist(), values, strict=True
                )
            ]


def recomputed_twcv(store: StoredClusters) -> float:
    """Of a k-means store, by NumPy alone, from one centre and a few of its rows at a time."""
    width, total = store.manifest.parameters["width"], 0.0
    centres = (
        p.ragged["data"][n : n + 1] for p in store.leaders(1, ["data"]) for n in range(len(p))
    )
    centre, step = np.empty(0), max((1 << 16) // width, 1)
    cluster = -1
    for piece in store.members(1, None, ["data"]):
        for first, stop in pairwise(group_bounds(piece.fields[leader_field(1)]).tolist()):
            while cluster < piece.fields[leader_field(1)][first]:
                cluster, centre = cluster + 1, unpack(next(centres), width)
            for start in range(first, stop, step):
                rows = unpack(piece.ragged["data"][start : min(start + step, stop)], width)
                total += float(((rows - centre) ** 2).sum())
    return total
