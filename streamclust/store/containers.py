"""What a file format must do to hold a part: named arrays, moved in whole chunks."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from streamclust.batch import Array

FORMATS = ("hdf5", "zarr")


class Shape(NamedTuple):
    """An array of `rows` rows, each a single value or `columns` of them, `chunk` rows a block."""

    dtype: str
    rows: int
    columns: tuple[int, ...]
    chunk: int


class ContainerWriter(Protocol):
    def append(self, name: str, rows: Array, chunk: int) -> None:
        """Add whole chunks. Only an array's last call may bring a partial one."""

    def finish(self, columns: list[str], stamp: str) -> int:
        """Complete the part, and return how many bytes its metadata took."""

    def close(self) -> None: ...


class ContainerReader(Protocol):
    def stamp(self) -> str: ...

    def read(self, name: str, shape: Shape, start: int, stop: int) -> Array:
        """Rows from a chunk's start to a chunk's or the array's end. Damage raises OSError."""

    def close(self) -> None: ...


class Container(Protocol):
    SUFFIX: str

    def create(self, path: Path) -> ContainerWriter: ...

    def open(self, path: Path) -> ContainerReader: ...


def load_container(store_format: str) -> Container:
    """Each format's library costs time and memory, so only the one in use is imported."""
    return cast(Container, import_module(f"streamclust.store.{store_format}_parts"))
