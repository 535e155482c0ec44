"""The input as level 1 takes it, checked against what a store has taken before."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Protocol

from streamclust.batch import Batch, skip
from streamclust.errors import StoreError
from streamclust.readers.records import Fingerprint, Records
from streamclust.store.manifest import Manifest, is_kmeans

ORDERS = ("input", "length")


class OtherInputError(StoreError):
    """The store was made from other records."""


class Feed(Protocol):
    """What gives level 1 its records."""

    by_length: bool

    def expected_count(self) -> int: ...

    def check(self) -> None: ...

    def unplaced(self, sort: Callable[[Iterator[Batch]], Iterator[Batch]]) -> Iterator[Batch]: ...

    def took(self, batch: Batch) -> None: ...


class Intake:
    """In input order, leaders depend on the records taken so far; anything else depends on all."""

    def __init__(
        self, records: Records, rejections: IO[bytes] | None, store: Path, manifest: Manifest
    ) -> None:
        self._pieces, self._store, self._manifest = records.read(rejections), store, manifest
        self._state, self.by_length = manifest.levels[0], manifest.parameters["order"] == "length"
        self._fingerprint = Fingerprint()
        self._records, self._needs_all = records, self.by_length or is_kmeans(manifest.parameters)
        # An updated store still answers for the command that made it.
        self._known = manifest.updates[0]["before"] if manifest.updates else self._state.records

    def expected_count(self) -> int:
        return self._records.expected_count()

    def check(self) -> None:
        """Read as much as it takes to know that the input is the store's."""
        if self._needs_all:
            deque(self.all(), maxlen=0)
        else:
            self._after_the_known()

    def unplaced(self, sort: Callable[[Iterator[Batch]], Iterator[Batch]]) -> Iterator[Batch]:
        """The records that the store still lacks, in their order of arrival."""
        if self.by_length:
            return skip(sort(self.all()), self._state.records)
        return self._after_the_known()

    def all(self) -> Iterator[Batch]:
        """The check comes at the end."""
        for piece in self._pieces:
            self._fingerprint.add(piece)
            yield piece
        self._expect_same()
        self._manifest.input_digest = self._fingerprint.digest()

    def _after_the_known(self) -> Iterator[Batch]:
        missing, rest = self._known, list[Batch]()
        while missing and (piece := next(self._pieces, None)) is not None:
            known = piece[:missing]
            self._fingerprint.add(known)
            missing, rest = missing - len(known), [piece[len(known) :]]
        pieces = filter(len, chain(rest, self._pieces))
        self._expect_same(has_more=self._state.finished and bool(next(pieces, None)))
        return pieces

    def _expect_same(self, has_more: bool = False) -> None:
        if has_more or (self._known and self._fingerprint.digest() != self._manifest.input_digest):
            raise OtherInputError(
                f"{self._store} was made from other records ({', '.join(self._manifest.inputs)}); "
                "choose another output, or replace it with --force"
            )

    def took(self, batch: Batch) -> None:
        if not self.by_length:
            self._fingerprint.add(batch)
            self._manifest.input_digest = self._fingerprint.digest()
