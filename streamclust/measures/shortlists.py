"""Seeded search for one batch: shared seeds pick candidates, and banded alignments judge them.

A record's shortlist follows from the record and the candidates offered to it, and never from what
else is in its batch.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, cut
from streamclust.batch import Ragged
from streamclust.measures.kernels import seeds as seed_kernels
from streamclust.measures.kernels.shortlists import Counter, Lists, offer_all, settle_in_order
from streamclust.measures.kernels.smith_waterman import sequences_of
from streamclust.measures.measure import Best, Side
from streamclust.measures.seed_finder import Hits, SeedFinder, index_of
from streamclust.measures.seeder import Seeder
from streamclust.measures.sequences import other_strand
from streamclust.runtime.executor import Executor

LEADERS_PER_SEED = 64

_JOB_SEEDS = 1 << 16
_JOB_PAIRS = 1 << 16  # in residues of their records


class _Waiting(NamedTuple):
    """The slots of some records that are still to be aligned."""

    records: slice
    queries: Array
    rows: Array
    numbers: Array


class Shortlists:
    """`records` are sorted by group. A nucleotide record is two queries, one for each strand."""

    def __init__(
        self, seeder: Seeder, records: Side, executor: Executor, only_earliest: bool
    ) -> None:
        """With `only_earliest`, a seed leads to its first few candidates: offer them in order."""
        self._seeder, self._executor, self._records = seeder, executor, records
        self._strands, seeding = seeder.measure.strands, seeder.seeding
        self._queries = queries = records[np.arange(len(records)).repeat(self._strands)]
        if self._strands == 2:
            queries.starts[1::2] = other_strand(records).starts
        jobs = (queries[rows] for rows in cut(queries.lengths + 16, 4 * _JOB_SEEDS))
        self.seeds = Ragged.concatenate(list(executor.map_in_order(seeder.seeds, jobs)))
        self._index = index_of(self.seeds)
        self.finder = SeedFinder(queries.groups, *self._index)
        short = np.minimum(queries.lengths[queries.lengths < seeding.short], seeding.short_word)
        self._word_lengths = sum(1 << length for length in set(short.tolist()))
        self._unspent = self._word_lengths, self._index.bloom  # the plain words worth looking up
        self._offered = self._next_sifting = 0
        self.takes_stored_seeds = not self._word_lengths  # which lack the plain words
        expected = np.minimum(self.seeds.lengths, queries.lengths * seeding.rate)
        slots = len(queries), seeding.places
        self._lists = Lists(
            np.zeros(slots, np.int32),
            np.empty(slots, np.int64),
            np.empty(slots, np.int32),
            np.empty(slots),
            np.ceil(seeding.share * expected).clip(min=1).astype(np.int32),
            seeding.spread,
        )
        self._counter = Counter(
            self._index.entries,
            self.seeds.values,
            self.seeds.offsets,
            LEADERS_PER_SEED if only_earliest else 0,
            seeding.crowded,
            np.zeros(len(self.seeds.values), np.uint8),
            np.zeros(len(queries), np.int32),
            np.empty(len(queries) + 1, np.int32),
            np.empty(0, np.int64),
        )

    def job_weights(self, lengths: Array) -> Array:
        """About the most seeds that `hits` handles for candidates of these lengths."""
        seeds: Array = (
            self._seeder.seeding.seeds_in(lengths) + self._word_lengths.bit_count() * lengths
        )
        return seeds.astype(np.int64)

    def hits(self, candidates: Side) -> Hits:
        seeds = self._seeder.seeds(candidates, *self._unspent)
        return self.finder.hits(seeds, candidates.numbers, candidates.groups)

    def _counter_for(self, hits: Hits) -> Counter:
        return self._counter._replace(
            spent=np.empty(4 * int(np.diff(hits.ends).max(initial=4)) + 16, np.int64)
        )

    def offer(self, hits: Hits, first_row: int = 0) -> None:
        offer_all(
            self._counter_for(hits), self._lists, hits.entries, hits.ends, hits.numbers, first_row
        )

    def offer_sequences(self, candidates: Side) -> None:
        pieces = list(cut(self.job_weights(candidates.lengths), _JOB_SEEDS))
        found = self._executor.map_in_order(self.hits, (candidates[rows] for rows in pieces))
        for rows, hits in zip(pieces, found, strict=True):
            self.offer(hits, rows.start)
        self._offered += int(candidates.lengths.sum())
        is_one_group = self._records.groups[0] == self._records.groups[-1]  # each spends its own
        if self._counter.most_listed and is_one_group and self._offered >= self._next_sifting:
            self._forget_spent_words()

    def _forget_spent_words(self) -> None:
        """Short words soon have their share of leaders, and looking them up is then a waste."""
        index = self._index._replace(bloom=np.zeros_like(self._index.bloom))
        lengths = seed_kernels.fill_unspent(index, self._counter.listed, self._counter.most_listed)
        self._unspent = lengths, index.bloom
        self._next_sifting = self._offered * 5 // 4 + 2 * len(self._counter.listed)

    def pending(self, queries: slice = slice(0, None)) -> Array:
        """The slots that are still to be aligned."""
        waiting = (self._lists.shared[queries] > 0) & np.isnan(self._lists.closeness[queries])
        return np.flatnonzero(waiting) + int(queries.start) * self._seeder.seeding.places

    def numbers_in(self, slots: Array) -> Array:
        numbers: Array = self._lists.numbers.ravel()[slots]
        return numbers

    def _queries_of(self, slots: Array) -> Array:
        return slots // self._seeder.seeding.places

    def records_of(self, slots: Array) -> Array:
        return self._queries_of(slots) // self._strands

    def rows_in(self, slots: Array) -> Array:
        return self._lists.rows.ravel()[slots].astype(np.int64)

    def align(self, slots: Array, candidates: Side, rows: Array) -> None:
        """Thread-safe for different slots."""
        seeder, queries = self._seeder, self._queries_of(slots)
        found = seeder.aligner.compare(self._queries, queries, candidates, rows, seeder.banding)
        self._lists.closeness.ravel()[slots] = found

    def align_all(self, pieces: Iterable[tuple[Array, Side, Array]]) -> None:
        """Each piece is what `align` takes."""
        jobs = (
            (slots[some], candidates, rows[some])
            for slots, candidates, rows in pieces
            for some in cut(self._queries.lengths[self._queries_of(slots)] + 64, 4 * _JOB_PAIRS)
        )
        for _ in self._executor.map(lambda job: self.align(*job), jobs):
            pass

    def _waiting(self, records: slice) -> _Waiting:
        slots = self.pending(slice(records.start * self._strands, records.stop * self._strands))
        return _Waiting(
            records,
            self._queries_of(slots),
            self.rows_in(slots),
            self.numbers_in(slots),
        )

    def _look_ahead(self, waiting: _Waiting) -> tuple[_Waiting, Array, Hits]:
        """What a thread can do for some records while those before them are being settled."""
        seeder, these = self._seeder, self._records[waiting.records]
        found = seeder.aligner.compare(
            self._queries, waiting.queries, self._queries, waiting.rows, seeder.banding
        )
        if self._word_lengths or self._strands == 2:
            seeds = seeder.seeds(these, self._word_lengths, self._index.bloom)
        else:
            seeds = self.seeds[waiting.records]
        after = (np.arange(len(these)) + waiting.records.start + 1) * self._strands
        return waiting, found, self.finder.hits(seeds, these.numbers, these.groups, after)

    def settle(self, lowest_passing: float) -> Iterator[int]:
        """Offer each record that passes no candidate to those after it. Yields records done."""
        seeder, lists, lengths = self._seeder, self._lists, self._records.lengths
        weights = (
            np.maximum(self.job_weights(lengths), lengths // 2)
            + self._strands * seeder.seeding.places**2 // 8
        )
        jobs = map(self._waiting, cut(weights, _JOB_SEEDS))
        rules = seeder.aligner.comparison, seeder.banding, lowest_passing
        longest, queries = self._records.longest, sequences_of(self._queries)
        for waiting, found, hits in self._executor.map_in_order(self._look_ahead, jobs):
            # The candidates may have moved, or left, since they were sent off.
            sent, place = np.nonzero(lists.numbers[waiting.queries] == waiting.numbers[:, None])
            lists.closeness[waiting.queries[sent], place] = found[sent]
            counter, first = self._counter_for(hits), waiting.records.start
            with seeder.aligner.spaces.for_length(longest) as space:
                settle_in_order(
                    *rules,
                    counter,
                    lists,
                    queries,
                    self._strands,
                    first,
                    hits.entries,
                    hits.ends,
                    space,
                )
            yield len(hits.numbers)

    def listed_numbers(self) -> Array:
        numbers: Array = self._lists.numbers[self._lists.shared > 0]
        return numbers

    def best(self) -> Best:
        """Each record's nearest candidate, once all are aligned."""
        best, lists = Best.none(len(self._records)), self._lists
        tables = (
            a.reshape(len(self._records), -1).T
            for a in (lists.shared, lists.closeness, lists.numbers)
        )
        for shared, closeness, numbers in zip(*tables, strict=True):
            rows = np.flatnonzero((shared > 0) & (closeness > -np.inf))
            best.improve(rows, Best(closeness[rows], numbers[rows]))
        return best

    def forward_seeds(self) -> Ragged:
        """What each record offers as a candidate."""
        return self.seeds if self._strands == 1 else self.seeds[np.arange(0, len(self.seeds), 2)]


def rehearse(seeder: Seeder) -> None:
    """Run every kernel once, while nothing else takes memory."""
    one = np.zeros(1, np.int64)
    side = seeder.measure.prepare(Ragged.of([b"A"]), one, one)
    lists = Shortlists(seeder, side, Executor(1), only_earliest=True)
    lists.offer_sequences(side)
    list(lists.settle(0.0))
    seeder.repeats(side)
