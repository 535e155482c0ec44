"""What a file format must do to hold a part: named arrays, moved in whole chunks."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import google_crc32c
import numpy as np

from streamclust.arrays import Array

FORMATS = ("hdf5", "zarr")


def checksum(before: int, rows: Array) -> int:
    return int(google_crc32c.extend(before, np.ascontiguousarray(rows)))


class Shape(NamedTuple):
    """An array of `rows` rows, each a single value or `columns` of them, `chunk` rows a block."""

    dtype: str
    rows: int
    columns: tuple[int, ...]
    chunk: int


class ContainerWriter(Protocol):
    def append(self, name: str, rows: Array, chunk: int) -> None:
        """Add whole chunks. Only an array's last call may bring a partial one."""

    def finish(self, columns: list[str], stamp: str) -> tuple[int, dict[str, int]]:
        """Complete the part. Returns the bytes of its metadata, and a guide for its reader."""

    def close(self) -> None: ...


class ContainerReader(Protocol):
    def stamp(self) -> str: ...

    def read(self, name: str, shape: Shape, first: int, chunks: Array) -> None:
        """Fill `chunks` with an array's, from number `first` on. Damage raises OSError."""

    def close(self) -> None: ...


class Container(Protocol):
    SUFFIX: str

    def create(self, path: Path) -> ContainerWriter: ...

    def open(self, path: Path, guide: dict[str, int], /) -> ContainerReader: ...


def load_container(store_format: str) -> Container:
    """Each format's library costs time and memory, so only the one in use is imported."""
    return cast(Container, import_module(f"streamclust.store.{store_format}_parts"))
