"""Parts as HDF5 files: chunked datasets with Fletcher-32 checksums."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py

from streamclust.batch import Array
from streamclust.runtime.sizes import blocks_in
from streamclust.store.containers import Shape

SUFFIX = ".h5"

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


class Writer:
    @_system_errors()
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = h5py.File(path, "w", libver=("v110", "v110"), **_ACCESS)
        self._datasets: dict[str, h5py.Dataset] = {}
        self._chunk_bytes = 0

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
        self._chunk_bytes += blocks_in(len(rows), chunk) * chunk * rows[:1].nbytes

    @_system_errors()
    def finish(self, columns: list[str], stamp: str) -> int:
        self._file.attrs.update(columns=columns, crc32c=stamp)
        self._file.close()
        return self._path.stat().st_size - self._chunk_bytes

    def close(self) -> None:
        with suppress(OSError, RuntimeError):  # only after a failure, which is the one to report
            self._file.close()


class Reader:
    def __init__(self, path: Path) -> None:
        self._file = h5py.File(path, "r", **_ACCESS)
        self._datasets: dict[str, h5py.Dataset] = {}

    def stamp(self) -> str:
        return str(self._file.attrs.get("crc32c"))

    def read(self, name: str, shape: Shape, start: int, stop: int) -> Array:
        if name not in self._datasets:
            dataset = self._file.get(name)
            if dataset is None or (dataset.shape, dataset.dtype) != (
                (shape.rows, *shape.columns),
                shape.dtype,
            ):
                raise OSError(f"its array {name} is not the one in the manifest")
            self._datasets[name] = dataset
        rows: Array = self._datasets[name][start:stop]
        return rows

    def close(self) -> None:
        self._file.close()


create, open = Writer, Reader
