"""A seeded sample of a stream, and all its records compared with each other."""

from collections.abc import Iterable

import numpy as np

from streamclust.arrays import Array, offsets_of, stable_order
from streamclust.batch import RECORD_OVERHEAD, Batch
from streamclust.leaders.search import Search
from streamclust.measures.measure import Best, Side

FEWEST = 3  # records in a sample, however large they are


def draw_sample(pieces: Iterable[Batch], size: int, room: int, seed: int) -> Batch:
    """The records with the lowest random tickets, as many as fit, in the order of the tickets."""
    random, held, cutoff = np.random.default_rng(seed), list[Batch](), 1.0

    def lowest() -> Batch:
        nonlocal cutoff
        pool = Batch.concatenate(held)
        order = pool.order_by(["ticket"])
        fit = int(offsets_of(pool.sizes()[order] + RECORD_OVERHEAD).searchsorted(room))
        count = min(size, max(fit - 1, FEWEST))
        if count < len(pool):
            cutoff = pool.fields["ticket"][order[count]]
        return pool[order[:count]]

    for piece in pieces:
        tickets = random.random(len(piece))
        held.append(piece.with_fields(ticket=tickets)[np.flatnonzero(tickets < cutoff)])
        if len(held) > 32 or sum(some.footprint for some in held) > 2 * room:
            held = [lowest()]
    return lowest()


def all_pairs(search: Search, records: Side) -> Array:
    """A symmetric table of closeness, with minus infinity on its diagonal."""
    order = stable_order(-records.lengths)
    queries, table = records[order].after_everything(), np.full((len(records),) * 2, -np.inf, "f4")

    def column(row: int) -> tuple[int, Best]:
        spans = np.array([[0, len(records) - row - 1, 0, 1]])
        return row, search.measure.nearest(queries[row + 1 :], records[order[row : row + 1]], spans)

    for row, best in search.context.executor.map(column, range(len(records) - 1)):
        table[order[row], order[row + 1 :]] = table[order[row + 1 :], order[row]] = best.closeness
        search.context.progress.advance(len(best.closeness))
    return table
