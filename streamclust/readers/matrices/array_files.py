"""Opening .npy, HDF5 and Zarr so that what they read is counted."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from streamclust.arrays import Array
from streamclust.errors import InputError, StreamclustError
from streamclust.readers.matrices.matrix import Reading
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.files import CountedFile
from streamclust.runtime.sizes import blocks_entered, blocks_in

NPY_MAGIC, HDF5_MAGIC = b"\x93NUMPY", b"\x89HDF\r\n\x1a\n"


def is_binary(head: bytes) -> bool:
    """HDF5 may follow a block of its writer's own, as MATLAB's does."""
    return head.startswith(NPY_MAGIC) or any(
        head.startswith(HDF5_MAGIC, at) for at in (0, 512, 1024, 2048, 4096)
    )


@contextmanager
def blaming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (StreamclustError, MemoryError):
        raise
    except Exception as error:  # each library and each codec has error classes of its own
        raise InputError(f"{name} is damaged or unreadable: {error}") from error


def seekable(source: Source, magic: bytes, reading: Reading) -> tuple[CountedFile, Line]:
    """The file itself, or a copy if it is piped or compressed; and the line that pays for it."""
    path, line = Path(source.path), reading.line
    if source.size is not None:
        with path.open("rb", buffering=0) as file:
            if file.read(len(magic)) == magic:
                return reading.files.enter_context(CountedFile(path, "r", line)), line
    path = reading.scratch.path / reading.scratch.scratch_name()
    path.parent.mkdir(parents=True, exist_ok=True)
    reading.files.callback(path.unlink, missing_ok=True)
    line = reading.accountant.line("input", "spool", "a copy to seek in")
    with io.BufferedWriter(CountedFile(path, "w", line)) as copy:
        line.predict(blocks_in(sum(map(copy.write, source.data(reading.line))), line.block_size))
    return reading.files.enter_context(CountedFile(path, "r", line)), line


class NpyArray:
    """Sliced as an array is, with no memory map."""

    def __init__(self, file: CountedFile, name: str) -> None:
        version = np.lib.format.read_magic(file)
        readers = np.lib.format.read_array_header_1_0, np.lib.format.read_array_header_2_0
        self.shape, self._is_by_column, self.dtype = readers[version[0] > 1](file)
        self._file, self._start = file, file.tell()
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        if not self.dtype.hasobject and file.seek(0, os.SEEK_END) < self._start + self.nbytes:
            raise InputError(f"{name} is truncated: it ends before its last row")

    def __getitem__(self, key: tuple[slice, ...]) -> Array:
        order = -1 if self._is_by_column else 1
        shape = (*self.shape, 1)[:2][::order]
        major, minor = (
            range(*part.indices(size))
            for part, size in zip((*key, slice(None))[:2][::order], shape, strict=True)
        )
        out = np.empty((len(major), len(minor)), self.dtype)
        for row, target in zip(major, [out] if len(minor) == shape[1] else out, strict=False):
            self._file.seek(self._start + (row * shape[1] + minor.start) * out.itemsize)
            self._file.readinto(target.reshape(-1).view(np.uint8))
        return out.T if self._is_by_column else out


def open_hdf5(file: CountedFile, reading: Reading) -> Any:
    import h5py

    return reading.files.enter_context(h5py.File(file, "r"))


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def open_zarr(folder: Path, line: Line) -> Any:
    import zarr
    from zarr.storage import LocalStore

    class CountedStore(LocalStore):
        moved = 0

        async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
            found = await super().get(key, prototype, byte_range)
            size = 0 if found is None else len(found)
            line.count_read(blocks_entered(self.moved, size, line.block_size), size)
            self.moved += size
            return found

    return zarr.open(CountedStore(folder, read_only=True), mode="r")


def stored_bytes(array: Any) -> int:
    """What reading it once moves."""
    if hasattr(array, "nbytes_stored"):
        return int(array.nbytes_stored())
    return int(array.id.get_storage_size() if hasattr(array, "id") else array.nbytes)
