"""The records that an update adds to a store, as level 1 takes them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch, skip
from streamclust.leaders.levels import NUMBER
from streamclust.leaders.stored import StoredClusters
from streamclust.packing import widened
from streamclust.readers.records import Fingerprint, Records
from streamclust.runtime.context import Context
from streamclust.store.manifest import Level
from streamclust.store.part import Part

EXISTING = ("error", "skip", "keep")

_HASH = ["high", "low"]


def _hashed(piece: Batch, numbers: Array) -> Batch:
    """With 128 bits, two IDs of the same hash are the same."""
    digests = b"".join([hashlib.blake2b(name, digest_size=16).digest() for name in piece.ids()])
    high, low = np.frombuffer(digests, np.int64).reshape(-1, 2).T
    return Batch({"high": high, "low": low, NUMBER: numbers}, {})


class Additions:
    """They are copied to disk first: what to do with them depends on all of them."""

    def __init__(self, old: StoredClusters, context: Context) -> None:
        self._old, self._context, self._scratch = old, context, old.sorter.scratch
        self._copy = context.accountant.line("update", "spool", "a copy of the new records")
        self._joins = context.accountant.line("update", "ids", "find those that the store has")
        self._spool: list[Part] = []
        self._known: list[Part] = []  # the numbers of those to leave out
        self.by_length = old.manifest.parameters["order"] == "length"
        self.state = Level()  # of the new store's level 1

    def read(self, records: Records, rejections: IO[bytes]) -> str:
        """Returns their digest."""
        fingerprint = Fingerprint(records.has_ids)

        def noted() -> Iterator[Batch]:
            for piece in self._context.progress.counting(records.read(rejections)):
                fingerprint.add(widened(piece))  # a later update may widen the store
                yield piece

        self._spool = self._written(noted())
        return fingerprint.digest()

    def _written(self, pieces: Iterable[Batch]) -> list[Part]:
        pieces = filter(len, pieces)
        if (first := next(pieces, None)) is None:
            return []
        return [self._scratch.spool(chain([first], pieces), NUMBER, self._copy)]

    def leave_out_known(self) -> None:
        """Those whose IDs the store has."""
        old, piece = self._old, self._context.plan.piece
        theirs = old.parts.scan_all(old.manifest.levels[-1].runs, self._joins, piece, ["header"])
        ours = self._scratch.scan_all(self._spool, self._joins, piece, ["header"])
        ids = chain(
            (_hashed(some, np.full(len(some), -1)) for some in theirs),
            (_hashed(some, some.fields[NUMBER]) for some in ours),
        )
        known = self._after_an_old_one(old.sorter.sort(ids, [*_HASH, NUMBER], self._joins))
        self._known = self._written(old.sorter.sort(known, [NUMBER], self._joins))

    @staticmethod
    def _after_an_old_one(ids: Iterator[Batch]) -> Iterator[Batch]:
        last_old: list[Batch] = []
        for piece in ids:
            piece = Batch.concatenate([*last_old, piece])
            high, low, numbers = piece.fields.values()
            old = np.maximum.accumulate(np.where(numbers < 0, np.arange(len(piece)), 0))
            known = (numbers >= 0) & (numbers[old] < 0) & (high == high[old]) & (low == low[old])
            last_old = [piece[old[-1:]]] if numbers[old[-1]] < 0 else []
            yield Batch({NUMBER: numbers[known]}, {})

    @property
    def skipped(self) -> int:
        return sum(part.rows for part in self._known)

    @property
    def added(self) -> int:
        return sum(part.rows for part in self._spool) - self.skipped

    def first_skipped(self) -> str:
        wanted = {NUMBER: np.array(self._known[0].span[:1])}
        [found] = self._scratch.select(self._spool, wanted, self._joins, 1, ["header"])
        return found.ids()[0].decode()

    def _new(self) -> Iterator[Batch]:
        size, count = self._context.plan.piece, self.state.old_records
        known, ahead = self._scratch.scan_all(self._known, self._copy, size), np.empty(0, np.int64)
        for piece in self._scratch.scan_all(self._spool, self._copy, size):
            last = piece.fields[NUMBER][-1]
            while (not len(ahead) or ahead[-1] < last) and (more := next(known, None)):
                ahead = np.append(ahead, more.fields[NUMBER])
            these, ahead = np.split(ahead, [ahead.searchsorted(last, "right")])
            if len(these):
                piece = piece[np.delete(np.arange(len(piece)), these - piece.fields[NUMBER][0])]
            yield piece.with_fields(number=np.arange(count, count + len(piece)))
            count += len(piece)

    def expected_count(self) -> int:
        return self.state.old_records + self.added

    def unplaced(self, sort: Callable[[Iterator[Batch]], Iterator[Batch]]) -> Iterator[Batch]:
        pieces = sort(self._new()) if self.by_length else self._new()
        return skip(pieces, self.state.records - self.state.old_records)

    def check(self) -> None:
        """The digest has already shown whose records they are."""

    def took(self, batch: Batch) -> None:
        pass
