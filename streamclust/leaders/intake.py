"""The input as level 1 takes it, checked against what a store has taken before."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from streamclust.batch import Batch
from streamclust.errors import StoreError
from streamclust.readers.records import Fingerprint, Records
from streamclust.store.manifest import Manifest


class OtherInputError(StoreError):
    """The store was made from other records."""


class Intake:
    def __init__(
        self, records: Records, rejections: IO[bytes] | None, store: Path, manifest: Manifest
    ) -> None:
        self._pieces, self._store, self._manifest = records.read(rejections), store, manifest
        self._fingerprint = Fingerprint()
        self.expected_count = records.expected_count

    def unplaced(self) -> Iterator[Batch]:
        """Read past the records that the store has, which must be the same, and give the rest."""
        state = self._manifest.levels[0]
        missing, rest = state.records, list[Batch]()
        while missing and (piece := next(self._pieces, None)) is not None:
            known = piece[:missing]
            self._fingerprint.add(known)
            missing, rest = missing - len(known), [piece[len(known) :]]
        pieces = filter(len, chain(rest, self._pieces))
        same = not state.records or self._fingerprint.digest() == self._manifest.input_digest
        if not same or (state.finished and next(pieces, None)):
            raise OtherInputError(
                f"{self._store} was made from other records ({', '.join(self._manifest.inputs)}); "
                "choose another output, or replace it with --force"
            )
        return pieces

    def took(self, batch: Batch) -> None:
        self._fingerprint.add(batch)
        self._manifest.input_digest = self._fingerprint.digest()
