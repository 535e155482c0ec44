"""Seeded search, for clustering and for classifying. It loads the kernels, so import it late."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from streamclust.arrays import Array, group_bounds, offsets_of, ranges, stable_order
from streamclust.batch import Batch, Ragged
from streamclust.leaders.levels import NUMBER, groups_at, side_of
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.measures.measure import Best, Side
from streamclust.measures.seed_finder import Hits
from streamclust.measures.seeder import Seeder
from streamclust.measures.shortlists import Shortlists
from streamclust.store.manifest import Level


@dataclass
class SeededPlacer:
    search: Search
    level: int
    threshold: float
    prototypes: Prototypes
    seeder: Seeder

    def place(self, batch: Batch, records: Side, rows: Array, best: Best) -> dict[str, Ragged]:
        context, seeder = self.search.context, self.seeder
        rows = rows[stable_order(records.groups[rows])]  # past level 2 they do not rise
        # A copy of the record before it follows that one, if it passes against itself.
        copies = seeder.repeats(records[rows])
        originals, seed_counts = rows[~copies], np.zeros(len(batch), np.int64)
        context.progress.advance(len(batch) - len(originals))
        if not len(rows):
            return {"seeds": Ragged(np.empty(0, np.uint32), offsets_of(seed_counts))}

        lists = Shortlists(seeder, records[originals], context.executor, only_earliest=True)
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

    def _offer_old_leaders(self, batch: Batch, lists: Shortlists) -> None:
        if not lists.takes_stored_seeds:
            for piece in self.prototypes.so_far(batch, "data"):
                leaders = side_of(self.search.measure, piece, self.level - 1)
                lists.offer_sequences(
                    leaders[self.search.measure.may_pass(leaders, self.threshold)]
                )
            return

        def hits_of(piece: Batch) -> Hits:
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
        self, batch: Batch, rows: Array, lists: Shortlists
    ) -> Iterator[tuple[Array, Side, Array]]:
        slots = lists.pending()
        slots = slots[stable_order(lists.numbers_in(slots))]
        numbers = lists.numbers_in(slots)
        firsts = group_bounds(numbers)[:-1]
        asking = rows[lists.records_of(slots[firsts])]
        for piece in self.prototypes.numbered(batch, asking, numbers[firsts]) if len(slots) else ():
            starts, stops = (
                numbers.searchsorted(piece.fields[NUMBER], s) for s in ("left", "right")
            )
            leaders = side_of(self.search.measure, piece, self.level - 1)
            yield (
                slots[ranges(starts, stops - starts)],
                leaders,
                np.arange(len(piece)).repeat(stops - starts),
            )


class SeededFinder:
    """Candidates come in no fixed order, so here a seed leads to all of them."""

    def __init__(self, search: Search, queries: Side, seeder: Seeder) -> None:
        self._search, self._groups = search, queries.groups
        self._lists = Shortlists(seeder, queries, search.context.executor, only_earliest=False)

    def meet(self, candidates: Side) -> Array:
        self._lists.offer_sequences(candidates)
        slots = self._lists.pending()
        self._lists.align_all([(slots, candidates, self._lists.rows_in(slots))])
        stops = self._groups.searchsorted(candidates.groups, "right")
        self._search.count_pairs(int((stops - self._groups.searchsorted(candidates.groups)).sum()))
        return self._lists.listed_numbers()

    def best(self) -> Best:
        return self._lists.best()
