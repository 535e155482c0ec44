"""The paper's five classifiers. Each is the one search, repeated down some levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from streamclust.arrays import Array, among, distinct, stable_order
from streamclust.batch import Batch
from streamclust.leaders.candidates import Candidates, LeaderPath
from streamclust.leaders.levels import NUMBER, leader_field, path_fields, side_of
from streamclust.leaders.search import Search
from streamclust.measures.measure import NOBODY, Best, Side
from streamclust.runtime.memory import Batches

if TYPE_CHECKING:
    from streamclust.measures.seeder import Seeder


class Method(NamedTuple):
    paper_name: str
    levels: int | None  # of prototypes to descend; None for all
    members: bool  # whether it ends among the members of the cluster reached


METHODS = {
    "nnc": Method("NNC", 0, True),
    "leader": Method("Leader", 1, False),
    "leader-members": Method("Seq-Sea-Lds", 1, True),
    "subleader": Method("Leaders-Subleaders", None, False),
    "subleader-members": Method("Seq-Sea-Lds-Sublds", None, True),
}


class Matches(NamedTuple):
    """Per query, the nearest training record. A seeded search may find NOBODY."""

    best: Best
    ids: Array  # of bytes objects, shared between queries
    path: LeaderPath


class Finder(Protocol):
    def meet(self, candidates: Side) -> Array:
        """Returns the numbers of all candidates so far that may yet be someone's nearest."""

    def best(self) -> Best: ...


class _ExactFinder:
    def __init__(self, search: Search, queries: Side) -> None:
        self._search, self._queries, self._best = search, queries, Best.none(len(queries))

    def meet(self, candidates: Side) -> Array:
        rows = np.flatnonzero(among(self._queries.groups, distinct(candidates.groups)))
        self._best.improve(rows, self._search.nearest(self._queries[rows], candidates))
        return self._best.numbers

    def best(self) -> Best:
        return self._best


@dataclass(frozen=True)
class Classifier:
    """Step k searches among the candidates in the cluster that step k - 1 reached."""

    search: Search
    seeder: "Seeder | None"
    steps: Sequence[Candidates]
    depth: int  # of the path to report

    def classify(self, queries: Batch, last: bool) -> Matches:
        """`last` says that no more queries will follow."""
        side, path = side_of(self.search.measure, queries, 0).after_everything(), LeaderPath()
        for level, candidates in enumerate(self.steps):
            side = side.in_groups(path[leader_field(level)]) if level else side
            rows = np.flatnonzero(side.groups != NOBODY)
            rows = rows[stable_order(side.groups[rows])]
            reached = {name: leaders[rows] for name, leaders in path.items()}
            best, known = Best.none(len(queries)), list[Batch]()
            if len(rows):
                found, known = self._nearest(side[rows], candidates.under(reached, last), level)
                best.improve(rows, found)
            matches = _matches(
                best, known, level + 1 if level + 1 < len(self.steps) else self.depth
            )
            path = matches.path
        return matches

    def _finder(self, queries: Side) -> Finder:
        if not self.seeder:
            return _ExactFinder(self.search, queries)
        from streamclust.leaders.seeded import SeededFinder

        return SeededFinder(self.search, queries, self.seeder)

    def _nearest(
        self, queries: Side, pieces: Iterator[Batch], level: int
    ) -> tuple[Best, list[Batch]]:
        """Also gives the IDs and fields of the records found, among a few others."""
        search, finder, known = self.search, self._finder(queries), list[Batch]()
        for batch in Batches(pieces, search.context.plan.share // 8):
            wanted = np.sort(finder.meet(side_of(search.measure, batch, level)))
            new = _among(batch.only(["header"]), wanted)
            kept = [_among(records, wanted) for records in known]
            known = [Batch.concatenate([*kept, Batch(new.fields, {"id": new.id_column()})])]
        return finder.best(), known


def _among(records: Batch, numbers: Array) -> Batch:
    return records[np.flatnonzero(among(records.fields[NUMBER], numbers))]


def _matches(best: Best, known: list[Batch], depth: int) -> Matches:
    count, found = len(best.numbers), best.numbers != NOBODY
    path = {name: np.full(count, NOBODY) for name in path_fields(depth)}
    ids = np.full(count, b"", object)
    for records in known:
        order = np.argsort(records.fields[NUMBER])
        rows = order[records.fields[NUMBER].searchsorted(best.numbers[found], sorter=order)]
        ids[found] = np.array(records.ragged["id"].tolist(), object)[rows]
        for name, leaders in path.items():
            leaders[found] = records.fields[name][rows]
    return Matches(best, ids, path)
