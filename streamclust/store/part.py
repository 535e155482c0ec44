"""The layout of a part, and its cost in blocks.

A part holds one flat array per ragged column, and an "index" with a row per record: its fields,
then its length in each ragged column. "fences" repeats the first row of each index block, with
offsets in place of lengths, so that a record is found without reading the blocks before it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import blocks_in
from streamclust.store.containers import Shape

INDEX, FENCES = "index", "fences"


def rows_per_block(row_bytes: int, block_size: int) -> int:
    return max(block_size // row_bytes, 1)


def line_for(array: str, line: Line) -> Line:
    return line.paying_for(INDEX if array == FENCES else array)


@dataclass(frozen=True)
class Part:
    name: str  # the path from the store's folder
    rows: int
    fields: dict[str, str]  # name: dtype
    ragged: dict[str, str]
    values: dict[str, int]  # per ragged column, the sum of its lengths
    longest: int  # the bytes of the largest record
    span: Sequence[int]  # the first and last value of the field that it is sorted by first
    checksums: dict[str, int]  # per array, the CRC-32C of its rows
    guide: dict[str, int]  # what its format needs to read it

    @property
    def columns(self) -> list[str]:
        return [*self.fields, *(f"{name}_length" for name in self.ragged)]

    @property
    def nbytes(self) -> int:
        return sum(self.values[n] * np.dtype(dtype).itemsize for n, dtype in self.ragged.items())

    @property
    def stamp(self) -> str:
        """What the part says of itself, so that no other can pass for it."""
        return " ".join(f"{name}={value:08x}" for name, value in self.checksums.items())

    def shapes(self, block_size: int) -> dict[str, Shape]:
        """An array shorter than a block is one chunk of its own size."""

        def shape(dtype: str, rows: int, *columns: int) -> Shape:
            row_bytes = np.dtype(dtype).itemsize * max(columns, default=1)
            chunk = min(rows_per_block(row_bytes, block_size), max(rows, 1))
            return Shape(dtype, rows, columns, chunk)

        shapes = {name: shape(dtype, self.values[name]) for name, dtype in self.ragged.items()}
        dtype = np.result_type(np.int64, *self.fields.values()).name
        shapes[INDEX] = shape(dtype, self.rows, len(self.columns))
        if self.rows > shapes[INDEX].chunk:
            fences = blocks_in(self.rows, shapes[INDEX].chunk)
            shapes[FENCES] = shape(dtype, fences, len(self.columns))
        return shapes

    def only(self, ragged: Iterable[str]) -> "Part":
        """What a copy with fewer ragged columns would be."""
        return replace(self, ragged={name: self.ragged[name] for name in ragged})


def predict_writing(part: Part, line: Line) -> None:
    for array, shape in part.shapes(line.block_size).items():
        line_for(array, line).predict(blocks_in(shape.rows, shape.chunk))


def predict_scanning(part: Part, line: Line, ragged: Sequence[str] | None) -> None:
    shapes = part.shapes(line.block_size)
    for array in (INDEX, *(part.ragged if ragged is None else ragged)):
        line_for(array, line).predict(blocks_in(shapes[array].rows, shapes[array].chunk))
