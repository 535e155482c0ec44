"""Chosen records of a FASTA file, fetched through its .fai index with pyfaidx.

Nothing in the index is believed: each record must be found where the index says, under its name,
and end where the next begins.
"""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import numpy as np

from streamclust.arrays import Array, cut
from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import KIB

_RESIDUES = re.compile(rb"[*.-]*[A-Za-z][A-Za-z*.-]*")
_END_OF_RECORD = re.compile(rb"\s*\n>|\s*\Z")
_LOOK_AHEAD = 256
_FETCHED_AT_ONCE = 256 * KIB


class UnusableIndexError(Exception):
    """It is stale, or the records need more care than an index gives. Read the file instead."""


class _Entry(NamedTuple):
    name: bytes
    start: int  # where the record before ends
    length: int
    offset: int
    line_residues: int
    line_bytes: int

    @property
    def end(self) -> int:
        lines, rest = divmod(self.length - 1, self.line_residues)
        return self.offset + lines * self.line_bytes + rest + 1


class _Blocks:
    """A file for reads that move forward; it takes whole blocks, and none twice."""

    def __init__(self, path: str, line: Line) -> None:
        self._file, self._line = io.FileIO(path), line
        self._position = self._first = 0
        self._held = b""

    def seek(self, position: int) -> None:
        self._position = position

    def read(self, size: int) -> bytes:
        start, block = self._position, self._line.block_size
        if not self._first <= start <= self._first + len(self._held):
            self._first, self._held = start - start % block, b""
        if (missing := start + size - self._first - len(self._held)) > 0:
            more = os.pread(
                self._file.fileno(), missing + -missing % block, self._first + len(self._held)
            )
            self._line.count_read(-(-len(more) // block), len(more))
            stale = max(start - self._first - _LOOK_AHEAD, 0)
            self._first, self._held = self._first + stale, (self._held + more)[stale:]
        self._position += size
        return self._held[start - self._first : start - self._first + size]

    def close(self) -> None:
        self._file.close()


def _entries(index: Source, line: Line) -> Iterator[_Entry]:
    end = 0
    try:
        for _, text in index.lines(line):
            name, *numbers = text.split("\t")
            entry = _Entry(name.encode(), end, *map(int, numbers))
            end = entry.end if entry.length else entry.offset - 1
            yield entry
    except (InputError, TypeError, ValueError, ZeroDivisionError) as error:
        raise UnusableIndexError from error


@contextmanager
def _faidx(path: str, file: _Blocks, entries: list[_Entry]) -> Iterator[Any]:
    """pyfaidx holds a whole index in memory, so it gets these entries alone, named by number."""
    import pyfaidx

    with NamedTemporaryFile("w", suffix=".fai") as index:
        index.writelines("\t".join(map(str, (n, *e[2:]))) + "\n" for n, e in enumerate(entries))
        index.flush()
        try:
            faidx = pyfaidx.Faidx(path, index.name, as_raw=True, build_index=False)
            faidx.file.close()
            faidx.file = file  # so that the accountant sees what it reads
            yield faidx
        except (ValueError, OSError, ImportError, pyfaidx.FetchError) as error:
            raise UnusableIndexError from error


class IndexedFasta:
    def __init__(self, source: Source, longest: int, line: Line) -> None:
        self._source, self._longest, self._line = source, longest, line
        self._predicted_up_to = 0
        if not source.is_plain_file or not os.path.isfile(source.index):
            raise UnusableIndexError
        if os.path.getmtime(source.index) < os.path.getmtime(source.name):
            raise UnusableIndexError

    def fetch(self, wanted: Callable[[Sequence[bytes]], Array], at_once: int) -> Iterator[Batch]:
        """The records whose names `wanted` marks, in the file's order."""
        entries = _entries(Source(self._source.index, "utf-8"), self._line.paying_for("index"))
        end = 0
        with closing(_Blocks(self._source.name, self._line)) as file:
            while some := list(islice(entries, at_once)):
                chosen = [some[row] for row in np.flatnonzero(wanted([e.name for e in some]))]
                sizes = np.array([e.offset - e.start + e.length for e in chosen], np.int64)
                for rows in cut(sizes, _FETCHED_AT_ONCE):
                    yield self._fetch(file, chosen[rows])
                end = some[-1].end if some[-1].length else some[-1].offset
            # Records added since the index was made would be missed.
            if not 0 <= (self._source.size or 0) - end <= len(b"\r\n\r\n"):
                raise UnusableIndexError

    def _fetch(self, file: _Blocks, entries: list[_Entry]) -> Batch:
        if not all(0 < n <= self._longest for e in entries for n in (e.length, e.offset - e.start)):
            raise UnusableIndexError
        self._predict(entries)
        headers, sequences = [], []
        with _faidx(self._source.name, file, entries) as faidx:
            for row, entry in enumerate(entries):
                headers.append(self._header(file, entry))
                sequences.append(faidx.fetch(str(row), 1, entry.length).encode())
                self._check_residues(file, entry, sequences[-1])
        return Batch({}, {"header": Ragged.of(headers), "data": Ragged.of(sequences)})

    def _predict(self, entries: list[_Entry]) -> None:
        block, size = self._line.block_size, self._source.size or 0
        for entry in entries:
            stop = -(-min(entry.end + _LOOK_AHEAD, size) // block)
            self._line.predict(stop - max(entry.start // block, self._predicted_up_to))
            self._predicted_up_to = stop

    def _header(self, file: _Blocks, entry: _Entry) -> bytes:
        file.seek(entry.start)
        text = file.read(entry.offset - entry.start).decode().lstrip("\ufeff").encode()
        match = re.fullmatch(rb"\s*(?:\n|^)>([^\r\n\0]*)\r?\n", text)
        if not match or match[1].split()[:1] != [entry.name] or (entry.start and text[:1] == b">"):
            raise UnusableIndexError
        return match[1].strip()

    def _check_residues(self, file: _Blocks, entry: _Entry, residues: bytes) -> None:
        file.seek(entry.end)
        ends_here = _END_OF_RECORD.match(file.read(_LOOK_AHEAD))
        if len(residues) != entry.length or not _RESIDUES.fullmatch(residues) or not ends_here:
            raise UnusableIndexError
