"""Rows found by ID, however many there are."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from streamclust.arrays import Array, among
from streamclust.batch import Batch, Ragged
from streamclust.runtime.accountant import Line
from streamclust.runtime.memory import Batches
from streamclust.store.folder import PartFolder
from streamclust.store.part import Part
from streamclust.store.runs import Sorter

HASH = "hash"


def hashes_of(ids: Sequence[bytes]) -> Array:
    return np.fromiter(map(zlib.crc32, ids), np.int64, len(ids))


def in_hash_order(
    pieces: Iterable[Batch], column: str, sorter: Sorter, line: Line
) -> Iterator[Batch]:
    """In batches, whose IDs lie close together in a table: all of them read it just once."""
    hashed = (piece.with_fields(hash=hashes_of(piece.ragged[column].tolist())) for piece in pieces)
    return Batches(sorter.sort(hashed, [HASH], line), sorter.plan.share // 8)


class IdTable:
    """Rows past `room` bytes go to disk in runs sorted by the hash of their ID."""

    def __init__(self, scratch: PartFolder, room: int, line: Line) -> None:
        self._scratch, self._room, self._line = scratch, room, line
        self._piece = room // 8
        self._held: list[Batch] = []
        self._held_footprint = 0
        self._runs: list[Part] = []
        self.rows = 0

    def add(self, ids: Sequence[bytes], rows: Batch | None = None) -> None:
        """`rows` are the IDs' other columns."""
        rows = (
            (Batch({}, {}) if rows is None else rows)
            .with_fields(hash=hashes_of(ids))
            .with_ragged(id=Ragged.of(ids))
        )
        self.rows += len(rows)
        self._held.append(rows)
        self._held_footprint += rows.footprint
        if self._held_footprint > self._room:
            held, self._held, self._held_footprint = Batch.concatenate(self._held), [], 0
            pieces = held.pieces(self._piece, held.order_by([HASH]))
            self._runs.append(self._scratch.spool(pieces, HASH, self._line))

    def merge_runs(self, sorter: Sorter) -> None:
        """Once all rows are added, so that neighbouring hashes cost one block and not one a run."""
        if self._runs[1:]:
            rows = sorter.merge(self._scratch, self._runs, [HASH], self._line, self._line)
            self._runs = [self._scratch.spool(rows, HASH, self._line)]

    @property
    def is_held(self) -> bool:
        return not self._runs

    def near(self, ids: Sequence[bytes]) -> Iterator[Batch]:
        """The rows of these IDs, and a few others whose hashes are the same."""
        if not ids:
            return
        hashes = hashes_of(ids)
        yield from self._scratch.select(self._runs, {HASH: hashes}, self._line, self._piece)
        if self._held:
            [held] = self._held = [Batch.concatenate(self._held)]
            yield held[np.flatnonzero(among(held.fields[HASH], np.sort(hashes)))]

    def has(self, ids: Sequence[bytes]) -> Array:
        known = {name for rows in self.near(ids) for name in rows.ragged["id"].tolist()}
        return np.fromiter(map(known.__contains__, ids), bool, len(ids))

    def __iter__(self) -> Iterator[Batch]:
        return chain(self._scratch.scan_all(self._runs, self._line, self._piece), self._held)
