"""The Leader algorithm on one batch, for all of its groups at once."""

from dataclasses import dataclass

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.leaders.levels import leader_field, side_of
from streamclust.leaders.placers import Placer
from streamclust.leaders.settling import count_before
from streamclust.measures.measure import Best, Measure
from streamclust.store.manifest import Level


@dataclass
class LeaderPass:
    """Batches come sorted by group and then number."""

    level: int
    threshold: float
    measure: Measure
    placer: Placer
    state: Level

    def place(self, batch: Batch) -> Batch:
        """The batch with each record's leader at this level, and its closeness to that leader."""
        records, best = side_of(self.measure, batch, self.level - 1), Best.none(len(batch))
        comparable = np.flatnonzero(self.measure.may_pass(records, self.threshold))
        for_leaders = self.placer.place(batch, records, comparable, best)

        leads = ~self.measure.passes(best.closeness, self.threshold)
        best.numbers[leads] = records.numbers[leads]
        best.closeness[leads] = self.measure.own(records[leads])
        self._count(records.groups, leads, best)
        self.state.comparisons += int(self.placer.prototypes.old_counts(batch).sum())
        del records
        self.state.nbytes += batch.nbytes
        batch = batch.with_fields(
            **{
                leader_field(self.level): best.numbers,
                f"{self.measure.name}_{self.level}": self.measure.reported(best.closeness),
            }
        )
        self.placer.prototypes.add(batch.with_ragged(**for_leaders), np.flatnonzero(leads))
        return batch

    def _count(self, groups: Array, leads: Array, best: Best) -> None:
        """Comparisons are those of the plain loop: each record with each leader before it."""
        state = self.state
        before = count_before(leads, groups) + state.open_leaders * (groups == state.open_group)
        state.open_group, state.open_leaders = int(groups[-1]), int(before[-1] + leads[-1])
        state.records += len(groups)
        state.comparisons += int(before.sum())
        state.clusters += int(leads.sum())
        state.alone += int((~self.measure.passes(best.closeness[leads], self.threshold)).sum())
