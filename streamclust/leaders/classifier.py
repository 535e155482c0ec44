"""The paper's five classifiers. Each is the one search, repeated down some levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamclust.batch import Array, Batch
from streamclust.leaders.candidates import Candidates, Path
from streamclust.leaders.levels import NUMBER, groups_at, leader_field, path_fields
from streamclust.leaders.search import Search
from streamclust.measures.measure import Best, Side
from streamclust.runtime.memory import Batches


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
    """Per query, the nearest training record."""

    best: Best
    ids: Array  # of bytes objects, shared between queries
    path: Path


@dataclass(frozen=True)
class Classifier:
    """Step k searches among the candidates in the cluster that step k - 1 reached."""

    search: Search
    steps: Sequence[Candidates]
    depth: int  # of the path to report

    def classify(self, queries: Batch, last: bool) -> Matches:
        """`last` says that no more queries will follow."""
        measure, path = self.search.measure, Path()
        side = measure.prepare(
            queries.ragged["data"], queries.fields[NUMBER], groups_at(queries, 0)
        )
        for level, candidates in enumerate(self.steps):
            side = side.in_groups(path[leader_field(level)]) if level else side.after_everything()
            depth = level + 1 if level + 1 < len(self.steps) else self.depth
            matches = self._nearest(side, candidates.under(path, last), level, depth)
            path = matches.path
        return matches

    def _nearest(self, queries: Side, pieces: Iterator[Batch], level: int, depth: int) -> Matches:
        count = len(queries)
        path = {name: np.empty(count, np.int64) for name in path_fields(depth)}
        matches = Matches(Best.none(count), np.empty(count, object), path)
        for batch in Batches(pieces, self.search.context.plan.share // 8):
            numbers, groups = batch.fields[NUMBER], groups_at(batch, level)
            rows = np.flatnonzero(np.isin(queries.groups, groups))
            candidates = self.search.measure.prepare(batch.ragged["data"], numbers, groups)
            found = self.search.nearest(queries[rows], candidates)
            better = matches.best.improve(rows, found)
            winners, which = np.unique(found.numbers[better], return_inverse=True)
            order = np.argsort(numbers)
            nearest = batch.only(["header"])[order[numbers.searchsorted(winners, sorter=order)]]
            matches.ids[rows[better]] = np.array(nearest.ids(), object)[which]
            for name, leaders in path.items():
                leaders[rows[better]] = nearest.fields[name][which]
        return matches
