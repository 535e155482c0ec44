"""The two ways to find a batch's leaders: against every leader, or those that share seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from streamclust.batch import Array, Batch, Ragged, offsets_of
from streamclust.leaders.forecast import Forecast
from streamclust.leaders.levels import NUMBER, groups_at, side_of
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.leaders.settling import settle
from streamclust.measures.measure import Best, Side

if TYPE_CHECKING:
    from streamclust.measures.shortlists import Hits, Seeder, Shortlists


class Placer(Protocol):
    def place(self, batch: Batch, records: Side, rows: Array, best: Best) -> dict[str, Ragged]:
        """Fill in `best` for these rows, and return any columns to store with the new leaders."""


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
        for piece in self.prototypes.of_first_group(batch, "data") if len(first_group) else ():
            leaders = side_of(measure, piece, self.level - 1)
            leaders = leaders[measure.may_pass(leaders, self.threshold)]
            best.improve(first_group, self.search.nearest(records[first_group], leaders))
        for found in settle(self.search, records, rows, best, self.threshold):
            self.forecast.revise(len(batch), *found)
        return {}


@dataclass
class SeededPlacer:
    search: Search
    level: int
    threshold: float
    prototypes: Prototypes
    seeder: "Seeder"

    def place(self, batch: Batch, records: Side, rows: Array, best: Best) -> dict[str, Ragged]:
        context, seeder = self.search.context, self.seeder
        # A copy of the record before it follows that one, if it passes against itself.
        copies = seeder.repeats(records[rows]) & (self.search.measure.name == "identity")
        originals, seed_counts = rows[~copies], np.zeros(len(batch), np.int64)
        context.progress.advance(len(batch) - len(originals))
        if not len(rows):
            return {"seeds": Ragged(np.empty(0, np.uint32), offsets_of(seed_counts))}

        lists = seeder.shortlists(records[originals], context.executor, only_earliest=True)
        self._offer_old_leaders(batch, lists)
        lists.align_all(self._fetch_old_leaders(batch, lists))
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
        return {"seeds": Ragged(seeds.values, offsets_of(seed_counts))}

    def _offer_old_leaders(self, batch: Batch, lists: "Shortlists") -> None:
        if not lists.takes_stored_seeds:
            for piece in self.prototypes.of_first_group(batch, "data"):
                leaders = side_of(self.search.measure, piece, self.level - 1)
                lists.offer_sequences(
                    leaders[self.search.measure.may_pass(leaders, self.threshold)]
                )
            return

        def hits_of(piece: Batch) -> "Hits":
            groups = groups_at(piece, self.level - 1)
            return lists.hits_of_seeds(piece.ragged["seeds"], piece.fields[NUMBER], groups)

        pieces = self.prototypes.of_first_group(batch, "seeds")
        for hits in self.search.context.executor.map_in_order(hits_of, pieces):
            lists.offer(hits)

    def _fetch_old_leaders(
        self, batch: Batch, lists: "Shortlists"
    ) -> Iterator[tuple[Array, Side, Array]]:
        slots = lists.pending()
        slots = slots[np.argsort(lists.numbers_in(slots))]
        numbers = lists.numbers_in(slots)
        for piece in self.prototypes.numbered(batch, np.unique(numbers)) if len(slots) else ():
            fetched = piece.fields[NUMBER]
            some = slice(
                numbers.searchsorted(fetched[0]), numbers.searchsorted(fetched[-1], "right")
            )
            leaders = side_of(self.search.measure, piece, self.level - 1)
            yield slots[some], leaders, fetched.searchsorted(numbers[some])
