"""Rows of tab-separated text. IDs are single words, so no cell ever needs quoting."""

from collections.abc import Iterable, Sequence
from typing import Any

ROWS_AT_ONCE = 1 << 19  # a footprint: rows take several times that as Python objects


def header_row(names: Iterable[str]) -> bytes:
    return "\t".join(names).encode() + b"\n"


def _cells(column: Sequence[Any]) -> Sequence[bytes]:
    if isinstance(column[0], bytes):
        return column
    return repr(list(column))[1:-1].encode().split(b", ")  # one call spells them all


def rows(columns: Sequence[Sequence[Any]]) -> bytes:
    """Columns of bytes, or of Python numbers, which are written so that they read back exactly."""
    return b"\n".join([*map(b"\t".join, zip(*map(_cells, columns), strict=True)), b""])
