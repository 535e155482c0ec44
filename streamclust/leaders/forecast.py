"""How many comparisons a level still has to make. Counting records would promise too much, since
each record costs more as leaders accumulate."""

from collections.abc import Callable

import numpy as np

from streamclust.arrays import Array, group_bounds
from streamclust.runtime.progress import Progress
from streamclust.store.manifest import Level


class Forecast:
    def __init__(
        self, progress: Progress, level: int, state: Level, expected_records: Callable[[], int]
    ) -> None:
        self._progress, self._level, self._state = progress, level, state
        self._expected_records = expected_records
        self._rate = 0.0  # new leaders per record, lately
        self._found = 0  # in this batch

    def begin(self, batch_size: int, in_first_group: int, first_group: int) -> None:
        self._found, state = 0, self._state
        old_leaders = state.open_leaders if first_group == state.open_group else 0
        self._expect(batch_size, in_first_group * old_leaders, np.array([batch_size]))

    def revise(self, batch_size: int, groups: Array, leads: Array, remain: Array) -> None:
        """After a round that found `leads` and leaves `remain` unsettled."""
        starts = group_bounds(groups)[:-1]
        found, left = np.add.reduceat(leads, starts), np.add.reduceat(remain, starts)
        self._rate = (self._rate + found.sum() / (len(remain) - left.sum())) / 2
        self._found += int(found.sum())
        self._expect(batch_size, float(found @ left), left)

    def _expect(self, batch_size: int, certain: float, unsettled: Array) -> None:
        state, leaders = self._state, self._state.clusters + self._found
        unread = max(self._expected_records() - state.records - batch_size, 0)
        if self._level == 1:
            per_record = leaders + self._rate * (unsettled.sum() + unread / 2)
        else:
            per_record = state.comparisons / max(state.records, 1)
        in_batch = certain + self._rate * (unsettled @ unsettled) / 2
        self._progress.expect(float(in_batch + unread * per_record), f"{leaders:,} leaders")
