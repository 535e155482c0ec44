"""Each query's shortlist: the candidates with which it shares most seeds, earliest first."""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels import vectors as v
from streamclust.measures.kernels.banded import Banding, Comparison, PairSpace, compare
from streamclust.measures.kernels.jit import inlined, kernel, subroutine
from streamclust.measures.kernels.seeds import AHEAD, empty_set, slot_in_set
from streamclust.measures.kernels.smith_waterman import Sequences


class Lists(NamedTuple):
    """Slots are queries x places. An empty one shares no seed; NaN is still to be aligned."""

    shared: Array
    numbers: Array
    rows: Array  # among the candidates that were offered together
    closeness: Array
    least: Array  # per query, the fewest seeds that a candidate must share
    spread: int  # nor may it share fewer than the best one's divided by this


class Counter(NamedTuple):
    """What it takes to count the seeds that one candidate shares with each query."""

    entries: Array
    seeds: Array
    offsets: Array
    most_listed: int  # a seed leads only to this many candidates, the earliest; 0 for all
    ranks_by_all: bool  # whether spent seeds, plain words aside, still count for rank
    listed: Array  # at a seed's first entry in a group: how many it has led to
    tally: Array
    touched: Array
    spent: Array  # a set of seeds


@inlined
def _enter(lists: Lists, query: int, shared: int, number: int, row: int) -> None:
    counts, numbers = lists.shared[query], lists.numbers[query]
    place = len(counts)
    while place and (shared, -number) > (np.intp(counts[place - 1]), -numbers[place - 1]):
        place -= 1
    if place == len(counts):
        return
    for later in range(len(counts) - 1, place, -1):
        counts[later] = counts[later - 1] if counts[later - 1] * lists.spread >= shared else 0
        numbers[later], lists.rows[query, later] = numbers[later - 1], lists.rows[query, later - 1]
        lists.closeness[query, later] = lists.closeness[query, later - 1]
    counts[place], numbers[place] = shared, number
    lists.rows[query, place], lists.closeness[query, place] = row, np.nan
    lists.least[query] = max(lists.least[query], counts[-1], -(-shared // lists.spread))


@subroutine
def _offer(
    counter: Counter, lists: Lists, hits: Array, start: int, stop: int, number: int, row: int
) -> None:
    """A seed that has led to enough candidates is spent: it finds no more queries."""
    touched = spent = 0
    for hit in range(start, stop):
        v.prefetch(counter.listed, hits[min(hit + AHEAD, len(hits) - 1), 0])
        v.prefetch(counter.entries, hits[min(hit + AHEAD, len(hits) - 1), 1])
        head = np.uintp(hits[hit, 0])
        if counter.most_listed and counter.listed[head] == counter.most_listed:
            hits[start + spent, 0] = head
            is_plain_word = counter.entries[head] >> np.uint64(32) & np.uint64(1)
            spent += counter.ranks_by_all and not is_plain_word
            continue
        counter.listed[head] += 1
        for at in range(hits[hit, 1], hits[hit, 2]):
            query = np.uint32(counter.entries[np.uintp(at)])
            counter.touched[np.uintp(touched)] = query
            touched += counter.tally[query] == 0
            counter.tally[query] += 1
    if not touched:
        return
    size = empty_set(counter.spent, spent) if spent else 0
    for hit in range(start, start + spent):
        seed = np.intp(counter.entries[hits[hit, 0]] >> np.uint64(32))
        counter.spent[slot_in_set(counter.spent, size, seed)] = seed
    for query in counter.touched[:touched]:
        shared, counter.tally[query] = np.intp(counter.tally[query]), 0
        if spent and shared + spent >= lists.least[query]:
            for seed in counter.seeds[counter.offsets[query] : counter.offsets[query + 1]]:
                shared += counter.spent[slot_in_set(counter.spent, size, np.intp(seed))] >= 0
        if shared >= lists.least[query]:
            _enter(lists, np.intp(query), shared, number, row)


@kernel
def offer_all(
    counter: Counter, lists: Lists, hits: Array, ends: Array, numbers: Array, first_row: int
) -> None:
    for at in range(len(numbers)):
        _offer(counter, lists, hits, ends[at], ends[at + 1], numbers[at], first_row + at)


@kernel
def settle_in_order(
    comparison: Comparison,
    banding: Banding,
    lowest_passing: float,
    counter: Counter,
    lists: Lists,
    queries: Sequences,
    strands: int,
    first: int,
    hits: Array,
    ends: Array,
    space: PairSpace,
) -> None:
    """The Leader algorithm, from record `first` on. A record has one query for each strand."""
    for at in range(len(ends) - 1):
        own, leads = (first + at) * strands, True
        for query in range(own, own + strands):
            for place in range(lists.shared.shape[1]):
                if lists.shared[query, place]:
                    if np.isnan(lists.closeness[query, place]):
                        row = lists.rows[query, place]
                        found = compare(comparison, banding, queries, query, queries, row, space)
                        lists.closeness[query, place] = found
                    leads &= lists.closeness[query, place] < lowest_passing
        if leads:
            _offer(counter, lists, hits, ends[at], ends[at + 1], queries.numbers[own], own)
