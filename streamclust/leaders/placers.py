"""The two ways to find a batch's leaders: against every leader, or those that share seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Protocol

import numpy as np

from streamclust.batch import Array, Batch, Ragged, offsets_of, ranges
from streamclust.leaders.forecast import Forecast
from streamclust.leaders.jobs import PER_RECORD
from streamclust.leaders.levels import NUMBER, groups_at, side_of
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.leaders.settling import count_before, settle
from streamclust.measures.measure import Best, Side
from streamclust.store.manifest import Level

if TYPE_CHECKING:
    from streamclust.measures.seed_finder import Hits
    from streamclust.measures.shortlists import Seeder, Shortlists


MOST_SECONDS = 120.0  # between two chances to commit, as estimated for one thread


class Placer(Protocol):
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
                rows[np.isin(records.groups[rows], leaders.groups)] if self.level > 1 else rows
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


@dataclass
class SeededPlacer:
    search: Search
    level: int
    threshold: float
    prototypes: Prototypes
    seeder: "Seeder"

    def place(self, batch: Batch, records: Side, rows: Array, best: Best) -> dict[str, Ragged]:
        context, seeder = self.search.context, self.seeder
        rows = rows[
            np.argsort(records.groups[rows], kind="stable")
        ]  # past level 2 they do not rise
        # A copy of the record before it follows that one, if it passes against itself.
        copies = seeder.repeats(records[rows])
        originals, seed_counts = rows[~copies], np.zeros(len(batch), np.int64)
        context.progress.advance(len(batch) - len(originals))
        if not len(rows):
            return {"seeds": Ragged(np.empty(0, np.uint32), offsets_of(seed_counts))}

        lists = seeder.shortlists(records[originals], context.executor, only_earliest=True)
        self._offer_old_leaders(batch, lists)
        lists.align_all(self._fetch_old_leaders(batch, originals, lists))
        for count in lists.settle(seeder.measure.lowest_passing(self.threshold)):
            context.progress.advance(count)
        best.improve(originals, lists.best())

        source = originals[(~copies).cumsum()[copies] - 1]
        follows = self.search.measure.passes(best.closeness[source], self.threshold)
        best.closeness[rows[copies]] = np.where(follows, best.closeness[source], 1.0)
        best.numbers[rows[copies]] = np.where(
            follows, best.numbers[source], records.numbers[source]
        )
        seeds = lists.forward_seeds()
        seed_counts[originals] = seeds.lengths
        seeds = seeds[np.argsort(originals)] if self.level > 2 else seeds
        return {"seeds": Ragged(seeds.values, offsets_of(seed_counts))}

    def affordable(self, batch: Batch, state: Level) -> int:
        return len(batch)

    def _offer_old_leaders(self, batch: Batch, lists: "Shortlists") -> None:
        if not lists.takes_stored_seeds:
            for piece in self.prototypes.so_far(batch, "data"):
                leaders = side_of(self.search.measure, piece, self.level - 1)
                lists.offer_sequences(
                    leaders[self.search.measure.may_pass(leaders, self.threshold)]
                )
            return

        def hits_of(piece: Batch) -> "Hits":
            groups = groups_at(piece, self.level - 1)
            return lists.finder.hits(
                piece.ragged["seeds"], piece.fields[NUMBER], groups
            ).without_misses()

        context = self.search.context
        is_remote = context.executor.is_remote and self.level == 1
        on_disk = self.prototypes.hits_on_disk(lists.finder, context) if is_remote else ()
        pieces = self.prototypes.so_far(batch, "seeds", only_held=is_remote)
        for hits in chain(on_disk, context.executor.map_in_order(hits_of, pieces)):
            lists.offer(hits)

    def _fetch_old_leaders(
        self, batch: Batch, rows: Array, lists: "Shortlists"
    ) -> Iterator[tuple[Array, Side, Array]]:
        slots = lists.pending()
        slots = slots[np.argsort(lists.numbers_in(slots))]
        numbers = lists.numbers_in(slots)
        wanted, firsts = np.unique(numbers, return_index=True)
        asking = rows[lists.records_of(slots[firsts])]
        for piece in self.prototypes.numbered(batch, asking, wanted) if len(slots) else ():
            starts, stops = (
                numbers.searchsorted(piece.fields[NUMBER], s) for s in ("left", "right")
            )
            leaders = side_of(self.search.measure, piece, self.level - 1)
            yield (
                slots[ranges(starts, stops - starts)],
                leaders,
                np.arange(len(piece)).repeat(stops - starts),
            )
