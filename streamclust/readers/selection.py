"""--ids: only the named records, in the order of their files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, islice

import numpy as np

from streamclust.batch import RECORD_OVERHEAD, Batch
from streamclust.errors import InputError
from streamclust.readers.fasta import NO_RECORDS
from streamclust.readers.indexed_fasta import IndexedFasta, UnusableIndexError
from streamclust.readers.labels import id_in
from streamclust.readers.records import Parsed, Rejection
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.memory import Batches, MemoryPlan
from streamclust.store.folder import PartFolder
from streamclust.store.id_table import IdTable
from streamclust.store.runs import Sorter

_SHARES = 6  # the names, those found, and a batch of records in several forms


class Selection:
    """It starts before the command has a plan, so it takes a fixed `share` of its own."""

    def __init__(
        self,
        name: str,
        lines: Iterable[tuple[int, str]],
        scratch: PartFolder,
        share: int,
        line: Line,
    ) -> None:
        self._name, self._share, self._line = name, share, line
        self._sorter = Sorter(scratch, MemoryPlan(share, share, 1, share))
        self.memory = _SHARES * share
        self._wanted = self._table()
        cells = (
            (n, id_in(text.strip().strip('"'))) for n, text in lines if not text.startswith("#")
        )
        names = ((number, cell.encode()) for number, cell in cells if cell)
        while some := list(islice(names, 4096)):
            numbers, ids = zip(*some, strict=True)
            self._wanted.add(ids, Batch({"line": np.array(numbers)}, {}))
        self._wanted.merge_runs(self._sorter)
        self.names = self._wanted.rows
        if not self.names:
            raise InputError(f"{name} names no record")

    def _table(self) -> IdTable:
        return IdTable(self._sorter.scratch, self._share, self._line)

    def read(
        self,
        sources: Sequence[Source],
        longest: int,
        line: Line,
        parse: Callable[[], Iterator[Parsed]],
    ) -> Iterator[Parsed]:
        """Through the files' indexes if they prove right and complete, or else from `parse`."""
        # Sorting takes in every record, and so meets any doubt, before it gives out the first.
        fetched = self._sorter.sort(self._fetched(sources, longest, line), ["number"], self._line)
        try:
            first = next(fetched)
        except UnusableIndexError:
            yield from self._filtered(parse())
            return
        yield Parsed(Batch({}, first.ragged), [])
        yield from (Parsed(Batch({}, piece.ragged), []) for piece in fetched)

    def _fetched(self, sources: Sequence[Source], longest: int, line: Line) -> Iterator[Batch]:
        files = [IndexedFasta(source, longest, line) for source in sources]
        found = self._table()
        for file in files:
            for records in file.fetch(self._wanted.has, self._share // (3 * RECORD_OVERHEAD)):
                yield records.with_fields(number=np.arange(len(records)) + found.rows)
                found.add(records.ids())
        if next(self._missing(found), None):
            raise UnusableIndexError

    def _filtered(self, stream: Iterator[Parsed]) -> Iterator[Parsed]:
        found, usable = self._table(), 0
        for records, rejections in self._gathered(stream):
            ids = [*records.ids(), *(rejection.id for rejection in rejections)]
            named = self._wanted.has(ids)
            found.add(list(compress(ids, named)))
            rows = np.flatnonzero(named[: len(records)])
            usable += len(rows)
            yield Parsed(NO_RECORDS, list(compress(rejections, named[len(records) :])))
            yield from (
                Parsed(piece, []) for piece in records.pieces(self._sorter.plan.piece, rows)
            )
        if not usable:
            raise InputError(f"no usable record of the input has an ID from {self._name}")
        yield from self._missing(found)

    def _gathered(self, stream: Iterator[Parsed]) -> Iterator[Parsed]:
        """Names on disk are looked up cheaply only many at a time."""
        pieces, rejections, size = [NO_RECORDS], list[Rejection](), 0
        for parsed in stream:
            pieces.append(parsed.records)
            rejections += parsed.rejections
            size += parsed.records.footprint + 2 * RECORD_OVERHEAD * len(parsed.rejections)
            if size > self._share:
                yield Parsed(Batch.concatenate(pieces), rejections)
                pieces, rejections, size = [NO_RECORDS], [], 0
        yield Parsed(Batch.concatenate(pieces), rejections)

    def _missing(self, found: IdTable) -> Iterator[Parsed]:
        def absent() -> Iterator[Batch]:
            for names in Batches(self._wanted, self._share):
                yield names[np.flatnonzero(~found.has(names.ragged["id"].tolist()))]

        for names in self._sorter.sort(absent(), ["line"], self._line):
            rows = zip(names.ragged["id"].tolist(), names.fields["line"].tolist(), strict=True)
            reason = "no record has this ID"
            yield Parsed(NO_RECORDS, [Rejection(name, self._name, n, reason) for name, n in rows])
