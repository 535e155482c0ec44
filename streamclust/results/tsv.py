"""Our tables as tab-separated text. No cell holds a tab or a line feed, so none is quoted."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from streamclust.arrays import Array
from streamclust.batch import Ragged

ROWS_AT_ONCE = 1 << 19  # a footprint: rows take several times that as Python objects
_CELL_TYPES = {"cluster": int, "score": int, "identity": float, "distance": float}
Column = Array | Ragged | Sequence[bytes]


def header_row(names: Iterable[str]) -> bytes:
    return "\t".join(names).encode() + b"\n"


def spelled(numbers: Array) -> list[bytes]:
    """As `repr` spells them, which reads back exactly, but faster."""
    numbers = np.ascontiguousarray(numbers, np.float64 if numbers.dtype.kind == "f" else np.int64)
    cells = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
    if numbers.dtype.kind == "f":  # the two differ where `repr` writes an exponent
        usual = (numbers == 0) | (abs(numbers) >= 1e-4) & (abs(numbers) < 1e16)
        for row in np.flatnonzero(~usual).tolist():
            cells[row] = repr(numbers.item(row)).encode()
    return cells[: len(numbers)]


def _cells(column: Column) -> Sequence[bytes]:
    if isinstance(column, np.ndarray):
        return spelled(column)
    return column.tolist() if isinstance(column, Ragged) else column


def rows(columns: Sequence[Column]) -> bytes:
    return b"\n".join([*map(b"\t".join, zip(*map(_cells, columns), strict=True)), b""])


def typed(columns: dict[str, list[str]]) -> dict[str, list[Any]]:
    """Columns of clusters.tsv, with numbers as numbers."""
    kinds = {name: _CELL_TYPES.get(name.split("_")[0], str) for name in columns}
    return {name: list(map(kinds[name], cells)) for name, cells in columns.items()}


def read_columns(text: Iterable[bytes]) -> Iterator[dict[str, list[str]]]:
    """Stretches of such a table, with a list for each column."""
    rest, names = b"", list[str]()
    for chunk in text:
        lines, _, rest = (rest + chunk).rpartition(b"\n")
        if lines and not names:
            header, _, lines = lines.partition(b"\n")
            names = header.decode().split("\t")
        if lines:
            cells = lines.decode().replace("\n", "\t").split("\t")
            yield {name: cells[place :: len(names)] for place, name in enumerate(names)}
