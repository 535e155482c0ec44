"""Parts as HDF5 files: chunked datasets with Fletcher-32 checksums.

HDF5 writes them. They are read directly, by a table of each chunk's place and CRC-32C, because HDF5
is slow to open a file and to check a chunk, and passes one that has been zeroed.
"""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from streamclust.arrays import Array
from streamclust.store.containers import Shape, checksum

SUFFIX = ".h5"

_TABLE, _SIZE = "chunks", "size"
_ENTRY = np.dtype([("offset", "<i8"), ("crc32c", "<u4")])

_FLETCHER = 4  # bytes after each chunk
_MOST_CHUNKS = 256  # in one read; the system limits its buffers
# The chunk cache would move blocks behind the accountant's back, and HDF5's locks fail on NFS.
_ACCESS = {"rdcc_nbytes": 0, "locking": False}


@contextmanager
def _system_errors() -> Iterator[None]:
    """HDF5 reports a full disk in its own words, and sometimes as a RuntimeError."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        number = re.search(r"errno = (\d+)", str(error))
        code = int(number[1]) if number else errno.EIO
        raise OSError(code, os.strerror(code)) from error


def _offsets(dataset: h5py.Dataset) -> list[int]:
    chunks: list[Any] = []
    dataset.id.chunk_iter(chunks.append)
    return [offset for _, offset in sorted((c.chunk_offset, c.byte_offset) for c in chunks)]


class Writer:
    @_system_errors()
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = h5py.File(path, "w", libver=("v110", "v110"), **_ACCESS)
        self._datasets: dict[str, h5py.Dataset] = {}
        self._chunk_bytes, self._checksums = 0, dict[str, list[int]]()

    @_system_errors()
    def append(self, name: str, rows: Array, chunk: int) -> None:
        columns = rows.shape[1:]
        if name not in self._datasets:
            self._datasets[name] = self._file.create_dataset(
                name,
                (0, *columns),
                rows.dtype,
                maxshape=(None, *columns),
                chunks=(chunk, *columns),
                fletcher32=True,
            )
        dataset = self._datasets[name]
        start = len(dataset)
        dataset.resize(start + len(rows), axis=0)
        dataset[start:] = rows
        sums = [checksum(0, rows[at : at + chunk]) for at in range(0, len(rows), chunk)]
        self._checksums.setdefault(name, []).extend(sums)
        self._chunk_bytes += len(sums) * chunk * rows[:1].nbytes

    @_system_errors()
    def finish(self, columns: list[str], stamp: str) -> tuple[int, dict[str, int]]:
        entries, firsts = list[tuple[int, int]](), dict[str, int]()
        for name, dataset in self._datasets.items():
            firsts[name] = len(entries)
            entries += zip(_offsets(dataset), self._checksums[name], strict=True)
        table = self._file.create_dataset(_TABLE, data=np.array(entries, _ENTRY)).id.get_offset()
        self._file.attrs.update(columns=columns, crc32c=stamp)
        self._file.close()
        guide = {name: table + first * _ENTRY.itemsize for name, first in firsts.items()}
        guide[_SIZE] = self._path.stat().st_size
        return guide[_SIZE] - self._chunk_bytes, guide

    def close(self) -> None:
        with suppress(OSError, RuntimeError):  # only after a failure, which is the one to report
            self._file.close()


class Reader:
    def __init__(self, path: Path, guide: dict[str, int]) -> None:
        self._path, self._guide, self._file = path, guide, os.open(path, os.O_RDONLY)

    def stamp(self) -> str:
        """HDF5 must be able to find its way too."""
        if os.fstat(self._file).st_size != self._guide[_SIZE]:
            raise OSError("it is truncated, or its size has changed")
        with h5py.File(self._path, "r", **_ACCESS) as file:
            for name in self._guide.keys() - {_SIZE}:
                file[name].id.get_num_chunks()
            return str(file.attrs["crc32c"])

    def read(self, name: str, shape: Shape, first: int, chunks: Array) -> None:
        table, size = self._guide[name] + first * _ENTRY.itemsize, len(chunks) * _ENTRY.itemsize
        entries = np.frombuffer(os.pread(self._file, size, table), _ENTRY).tolist()
        stride, start, left = chunks[0].nbytes + _FLETCHER, 0, shape.rows - first * shape.chunk
        buffers, between = list[Any](), bytearray(_FLETCHER)
        # Neighbours are read in one call: each call makes this thread queue for the GIL again.
        for at, (chunk, (offset, _)) in enumerate(zip(chunks, entries, strict=True), 1):
            buffers += [chunk.data, between]
            if (
                at == len(entries)
                or entries[at][0] != offset + stride
                or at - start == _MOST_CHUNKS
            ):
                if os.preadv(self._file, buffers, entries[start][0]) < (at - start) * stride:
                    raise OSError("it is truncated")
                buffers, start = [], at
        for at, (chunk, (_, expected)) in enumerate(zip(chunks, entries, strict=True)):
            if checksum(0, chunk[: left - at * shape.chunk]) != expected:
                raise OSError(f"a checksum of its array {name} is wrong")

    def close(self) -> None:
        os.close(self._file)


create, open = Writer, Reader
