"""All of a command's inputs as one stream of numbered records."""

import hashlib
import math
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from copy import copy
from typing import IO

import numpy as np

from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.readers.fasta import FastaParser, Parsed, Rejection
from streamclust.readers.selection import Selection
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import KIB, MIB

REJECTIONS_HEADER = b"id\tsource\tline\treason\n"

_SAMPLE_RESIDUES = 96 * KIB
_ONE_CELL = str.maketrans("\t\r\n", "   ")


def _rejection_row(row: Rejection) -> bytes:
    source = os.fsencode(row.source.translate(_ONE_CELL))
    return b"%s\t%s\t%d\t%s\n" % (row.id, source, row.line, row.reason.encode())


class Records:
    """Read once. Making it reads a sample ahead, which tells what kind of job this is."""

    def __init__(
        self,
        sources: Sequence[Source],
        longest: int,
        line: Line,
        selection: Selection | None = None,
    ) -> None:
        self.sources = [copy(source) for source in sources]
        self._longest, self._line, self._selection = longest, line, selection
        self.count = self.nbytes = self.rejected = 0
        self._stream = self._select()
        self._ahead: deque[Parsed] = deque()
        self.sample, self._sample_is_all = self._read_sample()

    def _select(self) -> Generator[Parsed, None, None]:
        if self._selection:
            yield from self._selection.read(self.sources, self._longest, self._line, self._parse)
        else:
            yield from self._parse()

    def _parse(self) -> Iterator[Parsed]:
        for source in self.sources:
            usable, first_rejections = 0, list[Rejection]()
            for parsed in FastaParser(source.name, self._longest).parse(source.text(self._line)):
                usable += len(parsed.records)
                first_rejections = first_rejections or parsed.rejections[:1]
                yield parsed
            if not usable:
                why = "".join(f"; line {r.line}: {r.reason}" for r in first_rejections)
                raise InputError(f"{source.name} has no usable record{why}")

    def _read_sample(self) -> tuple[bytes, bool]:
        sample, held = b"", 0
        for parsed in self._stream:
            self._ahead.append(parsed)
            sample += parsed.records.ragged["data"].values.tobytes()
            held += parsed.records.nbytes + 256 * len(parsed.rejections)
            if len(sample) >= _SAMPLE_RESIDUES or held > 2 * MIB:
                return sample, False
        return sample, True

    @property
    def memory(self) -> int:
        selecting = self._selection.memory if self._selection else 0
        return selecting + max(source.memory for source in self.sources)

    @property
    def can_be_reread(self) -> bool:
        return all(source.size is not None for source in self.sources)

    def again(self, line: Line) -> "Records":
        return Records(self.sources, self._longest, line, self._selection)

    def expected_residues(self) -> float:
        """Enough to tell a small job from a large one."""
        return len(self.sample) if self._sample_is_all else math.inf

    def expected_count(self) -> int:
        """How many records there will be, going by the bytes so far. A pipe counts as ended."""
        seen = self.count + sum(len(parsed.records) for parsed in self._ahead)
        if self._selection:
            return max(seen, self._selection.names)
        total = sum(source.size or source.consumed for source in self.sources)
        return seen * total // max(sum(source.consumed for source in self.sources), 1)

    def read(self, rejections: IO[bytes] | None) -> Iterator[Batch]:
        """Pieces of the usable records; the others become rows under REJECTIONS_HEADER."""
        while parsed := self._ahead.popleft() if self._ahead else next(self._stream, None):
            records, rejected = parsed
            if rejections:
                rejections.writelines(map(_rejection_row, rejected))
            self.rejected += len(rejected)
            self.count += len(records)
            self.nbytes += records.nbytes
            yield records.with_fields(number=np.arange(self.count - len(records), self.count))

    def close(self) -> None:
        self._stream.close()


class Fingerprint:
    """Knows records by content: not by file name, compression, line ends or batch size."""

    def __init__(self) -> None:
        self._hashes = [hashlib.sha256() for _ in range(4)]

    def add(self, batch: Batch) -> None:
        header, data = batch.ragged["header"], batch.ragged["data"]
        arrays = header.lengths, header.values, data.lengths, data.values
        for running, array in zip(self._hashes, arrays, strict=True):
            running.update(array.data)

    def digest(self) -> str:
        return hashlib.sha256(b"".join(running.digest() for running in self._hashes)).hexdigest()
