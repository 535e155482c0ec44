"""The Leader algorithm on one batch, for all of its groups at once."""

from collections.abc import Callable

import numpy as np

from streamclust.batch import Array, Batch
from streamclust.leaders.forecast import Forecast
from streamclust.leaders.levels import NUMBER, groups_at, leader_field
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.leaders.settling import count_before, settle
from streamclust.measures.measure import Best, Side
from streamclust.store.manifest import Level


class LeaderPass:
    """Batches come sorted by group and then number, and only their first group is not new."""

    def __init__(
        self,
        level: int,
        threshold: float,
        search: Search,
        prototypes: Prototypes,
        state: Level,
        expected_records: Callable[[], int],
    ) -> None:
        self._level, self._threshold, self._state = level, threshold, state
        self._search, self._measure, self._prototypes = search, search.measure, prototypes
        self._forecast = Forecast(search.context.progress, level, state, expected_records)

    def place(self, batch: Batch) -> Batch:
        """The batch with each record's leader at this level, and its closeness to that leader."""
        records = self._side(batch)
        best = Best.none(len(batch))
        comparable = np.flatnonzero(self._measure.may_pass(records, self._threshold))
        self._meet_old_leaders(batch, records, comparable, best)
        for found in settle(self._search, records, comparable, best, self._threshold):
            self._forecast.revise(len(batch), *found)

        leads = ~self._passes(best.closeness)
        best.numbers[leads] = records.numbers[leads]
        best.closeness[leads] = self._measure.own(records[leads])
        self._count(records.groups, leads, best)
        del records
        self._state.nbytes += batch.nbytes
        batch = batch.with_fields(
            **{
                leader_field(self._level): best.numbers,
                f"{self._measure.name}_{self._level}": self._measure.reported(best.closeness),
            }
        )
        self._prototypes.add(batch, np.flatnonzero(leads))
        return batch

    def _meet_old_leaders(self, batch: Batch, records: Side, rows: Array, best: Best) -> None:
        rows = rows[records.groups[rows] == records.groups[0]]
        if len(rows):
            self._forecast.begin(len(batch), len(rows) * self._old_leaders(records.groups))
            for leaders in map(self._side, self._prototypes.of_first_group(batch)):
                leaders = leaders[self._measure.may_pass(leaders, self._threshold)]
                best.improve(rows, self._search.nearest(records[rows], leaders))

    def _side(self, batch: Batch) -> Side:
        groups = groups_at(batch, self._level - 1)
        return self._measure.prepare(batch.ragged["data"], batch.fields[NUMBER], groups)

    def _passes(self, closeness: Array) -> Array:
        return self._measure.passes(closeness, self._threshold)

    def _old_leaders(self, groups: Array) -> int:
        return self._state.open_leaders if groups[0] == self._state.open_group else 0

    def _count(self, groups: Array, leads: Array, best: Best) -> None:
        """Comparisons are those of the plain loop: each record with each leader before it."""
        before = count_before(leads, groups) + self._old_leaders(groups) * (groups == groups[0])
        state = self._state
        state.open_group, state.open_leaders = int(groups[-1]), int(before[-1] + leads[-1])
        state.records += len(groups)
        state.comparisons += int(before.sum())
        state.clusters += int(leads.sum())
        state.alone += int((~self._passes(best.closeness[leads])).sum())
