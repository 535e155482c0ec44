"""Finding a batch's leaders: what that takes, and doing it against every leader."""

from dataclasses import dataclass
from typing import Protocol

from streamclust.arrays import Array, among, distinct
from streamclust.batch import Batch, Ragged
from streamclust.leaders.forecast import Forecast
from streamclust.leaders.jobs import PER_RECORD
from streamclust.leaders.levels import groups_at, side_of
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.leaders.settling import count_before, settle
from streamclust.measures.measure import Best, Side
from streamclust.store.manifest import Level

MOST_SECONDS = 120.0  # between two chances to commit, as estimated for one thread


class Placer(Protocol):
    prototypes: Prototypes

    def place(self, batch: Batch, records: Side, rows: Array, best: Best) -> dict[str, Ragged]:
        """Fill in `best` for these rows, and return any columns to store with the new leaders."""

    def affordable(self, batch: Batch, state: Level) -> int:
        """How many of the first records take a few minutes at most, and at least one."""


@dataclass
class ExactPlacer:
    search: Search
    level: int
    threshold: float
    prototypes: Prototypes
    forecast: Forecast

    def place(self, batch: Batch, records: Side, rows: Array, best: Best) -> dict[str, Ragged]:
        measure, first_group = self.search.measure, rows[records.groups[rows] == records.groups[0]]
        self.forecast.begin(len(batch), len(first_group), records.groups[0])
        for piece in self.prototypes.so_far(batch, "data") if len(rows) else ():
            leaders = side_of(measure, piece, self.level - 1)
            leaders = leaders[measure.may_pass(leaders, self.threshold)]
            meeting = (
                rows[among(records.groups[rows], distinct(leaders.groups))]
                if self.level > 1
                else rows
            )
            best.improve(meeting, self.search.nearest(records[meeting], leaders))
        for found in settle(self.search, records, rows, best, self.threshold):
            self.forecast.revise(len(batch), *found)
        return {}

    def affordable(self, batch: Batch, state: Level) -> int:
        """As if every record became a leader."""
        sizes, groups = batch.ragged["data"].lengths + PER_RECORD, groups_at(batch, self.level - 1)
        leaders = (
            count_before(sizes, groups)
            + (groups == state.open_group) * state.open_leaders * sizes.mean()
        )
        work = MOST_SECONDS * self.search.measure.work_per_second
        return max(int((sizes * leaders).cumsum().searchsorted(work)), 1)
