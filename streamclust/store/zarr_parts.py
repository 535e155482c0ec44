"""Parts as Zarr 3 groups: uncompressed chunks with CRC-32C checksums.

zarr composes the metadata. The chunk files are moved directly, because zarr reads a missing chunk
as zeros and spends a quarter of a millisecond on each.
"""

import json
from pathlib import Path
from typing import Any

import google_crc32c
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from streamclust.arrays import Array
from streamclust.store.containers import Shape

SUFFIX = ".zarr"


def _chunk_path(part: Path, name: str, shape: Shape, number: int) -> Path:
    return part / name / f"c.{number}{'.0' * len(shape.columns)}"


def _checksum(data: bytes) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(4, "little")


class Writer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._shapes: dict[str, Shape] = {}

    def append(self, name: str, rows: Array, chunk: int) -> None:
        if name not in self._shapes:
            (self._path / name).mkdir(parents=True)
            self._shapes[name] = Shape(rows.dtype.name, 0, rows.shape[1:], chunk)
        shape = self._shapes[name]
        for start in range(0, len(rows), chunk):
            data = rows[start : start + chunk].tobytes().ljust(chunk * rows[:1].nbytes, b"\0")
            path = _chunk_path(self._path, name, shape, (shape.rows + start) // chunk)
            path.write_bytes(data + _checksum(data))
        self._shapes[name] = shape._replace(rows=shape.rows + len(rows))

    def finish(self, columns: list[str], stamp: str) -> tuple[int, dict[str, int]]:
        # In memory, since after a failed write zarr's threads go on writing behind our cleanup.
        documents: dict[str, Any] = {}
        group = zarr.create_group(
            MemoryStore(documents), attributes={"columns": columns, "crc32c": stamp}, zarr_format=3
        )
        for name, shape in self._shapes.items():
            group.create_array(
                name,
                shape=(shape.rows, *shape.columns),
                dtype=shape.dtype,
                chunks=(shape.chunk, *shape.columns),
                compressors=Crc32cCodec(),
                chunk_key_encoding={"name": "default", "separator": "."},
            )
        written = ((self._path / k).write_bytes(text.to_bytes()) for k, text in documents.items())
        return sum(written), {}

    def close(self) -> None:
        pass


class Reader:
    def __init__(self, path: Path, _: dict[str, int]) -> None:
        self._path = path

    def stamp(self) -> str:
        """The arrays' metadata must be there too, or zarr could not open them."""
        stamp = str(json.loads((self._path / "zarr.json").read_bytes())["attributes"].get("crc32c"))
        for array in filter(Path.is_dir, self._path.iterdir()):
            json.loads((array / "zarr.json").read_bytes())
        return stamp

    def read(self, name: str, shape: Shape, first: int, chunks: Array) -> None:
        for number, chunk in enumerate(chunks, first):
            path = _chunk_path(self._path, name, shape, number)
            stored = path.read_bytes()
            if len(data := stored[:-4]) != chunk.nbytes or _checksum(data) != stored[-4:]:
                raise OSError(f"the checksum of {name}/{path.name} is wrong")
            chunk.data.cast("B")[:] = data

    def close(self) -> None:
        pass


create, open = Writer, Reader
