"""clusters.tsv: every record's clusters, leaders and scores, in input order.

A row needs its leaders' IDs and their ranks in the order of arrival, and no table of those may be
held in memory. Sorted by leader, though, a cluster's first record is its leader, and the clusters
count themselves. So each level below the first costs one sort, and input order another.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from streamclust.batch import Batch, Ragged
from streamclust.leaders.levels import INPUT, NUMBER, leader_field, leader_rows
from streamclust.results import tsv
from streamclust.runtime.accountant import Line
from streamclust.store.runs import Sorter


def with_leader_ids(pieces: Iterable[Batch], level: int) -> Iterator[Batch]:
    """Takes records cluster by cluster; adds the leader's ID, and counts the clusters from 0."""
    last_leader, clusters = Ragged.of([b""]), 0
    for piece in pieces:
        leads = leader_rows(piece, level)
        ids = Ragged.concatenate([last_leader, piece.ragged["id"][leads]])
        which = leads.searchsorted(np.arange(len(piece)), "right")
        # A long ID with many short members must not swell a piece.
        step = max(2 * tsv.ROWS_AT_ONCE // int(ids.lengths.max()), 1)
        for start in range(0, len(piece), step):
            some = which[start : start + step]
            labelled = piece[start : start + step].with_ragged(**{f"leader_id_{level}": ids[some]})
            yield labelled.with_fields(**{f"cluster_{level}": clusters + some - 1})
        last_leader, clusters = ids[np.array([len(leads)])], clusters + len(leads)


def ids_for_headers(pieces: Iterable[Batch]) -> Iterator[Batch]:
    for piece in pieces:
        yield Batch(piece.fields, {"id": piece.id_column()})


def assignments(
    deepest: Iterable[Batch], depth: int, sorter: Sorter, line: Line
) -> Iterator[Batch]:
    """From the last level's records, in the order of its runs, to table rows in input order."""
    pieces = with_leader_ids(ids_for_headers(deepest), 1)
    for level in range(2, depth + 1):
        pieces = with_leader_ids(sorter.sort(pieces, [leader_field(level), NUMBER], line), level)
    first = next(pieces)
    return sorter.sort(chain([first], pieces), [INPUT if INPUT in first.fields else NUMBER], line)


def clusters_table(rows: Iterable[Batch], levels: Sequence[int], measure: str) -> Iterator[bytes]:
    kinds = ("cluster", "leader", measure)
    yield tsv.header_row(["id", *(f"{kind}_{level}" for level in levels for kind in kinds)])
    for some in rows:
        for piece in some.pieces(tsv.ROWS_AT_ONCE):
            columns: list[tsv.Column] = [piece.ragged["id"]]
            for level in levels:
                columns.append(piece.fields[f"cluster_{level}"])
                columns.append(piece.ragged[f"leader_id_{level}"])
                columns.append(piece.fields[f"{measure}_{level}"])
            yield tsv.rows(columns)
