"""All of a command's inputs as one stream of numbered records."""

import hashlib
import math
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.runtime.accountant import Line

REJECTIONS_HEADER = b"id\tsource\tline\treason\n"

ONE_CELL = str.maketrans("\t\r\n", "   ")


class Rejection(NamedTuple):
    id: bytes
    source: str
    line: int
    reason: str


class Parsed(NamedTuple):
    records: Batch
    rejections: list[Rejection]


def _rejection_row(row: Rejection) -> bytes:
    source = os.fsencode(row.source.translate(ONE_CELL))
    return b"%s\t%s\t%d\t%s\n" % (row.id, source, row.line, row.reason.encode())


def nothing_usable(name: str, rejections: list[Rejection]) -> InputError:
    why = "".join(f"; line {first.line}: {first.reason}" for first in rejections[:1])
    return InputError(f"{name} has no usable record{why}")


class Records(ABC):
    """Read once. Making it reads a little ahead, which tells what kind of job this is."""

    def __init__(self, names: list[str], stream: Generator[Parsed, None, None]) -> None:
        self.names, self._stream = names, stream
        self.count = self.nbytes = self.rejected = 0
        self._ahead: deque[Parsed] = deque()

    @property
    @abstractmethod
    def memory(self) -> int:
        """What reading takes."""

    @property
    @abstractmethod
    def can_be_reread(self) -> bool: ...

    @abstractmethod
    def again(self, line: Line) -> "Records": ...

    @abstractmethod
    def expected_count(self) -> int:
        """How many records there will be, going by those so far. A pipe counts as ended."""

    def expected_size(self) -> float:
        """In residues or values: enough to tell a small job from a large one."""
        return math.inf

    @property
    def has_ids(self) -> bool:
        """Of their own, and not just their numbers."""
        return True

    @property
    def is_double(self) -> bool:
        """Whether their data are float64."""
        return False

    def figures(self) -> dict[str, Any]:
        """How the input was read, for the summary."""
        return {}

    def read(self, rejections: IO[bytes] | None) -> Iterator[Batch]:
        """Pieces of the usable records; the others become rows under REJECTIONS_HEADER."""
        while parsed := self._ahead.popleft() if self._ahead else next(self._stream, None):
            records, rejected = parsed
            if rejections is not None:
                rejections.writelines(map(_rejection_row, rejected))
            self.rejected += len(rejected)
            self.count += len(records)
            self.nbytes += records.nbytes
            yield records.with_fields(number=np.arange(self.count - len(records), self.count))

    def close(self) -> None:
        self._stream.close()


class Fingerprint:
    """Knows records by content: not by file name, compression, line ends or batch size."""

    def __init__(self, with_headers: bool = True) -> None:
        self._hashes = [hashlib.sha256() for _ in range(4 if with_headers else 2)]

    def add(self, batch: Batch) -> None:
        header, data = batch.ragged["header"], batch.ragged["data"]
        arrays = header.lengths, header.values, data.lengths, data.values
        for running, array in zip(self._hashes, arrays[-len(self._hashes) :], strict=True):
            running.update(array.data)

    def digest(self) -> str:
        return hashlib.sha256(b"".join(running.digest() for running in self._hashes)).hexdigest()
