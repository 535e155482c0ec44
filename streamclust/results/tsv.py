"""Rows of tab-separated text. IDs are single words, so no cell ever needs quoting."""

from collections.abc import Iterable, Sequence
from typing import Any

ROWS_AT_ONCE = 1 << 19  # a footprint: rows take several times that as Python objects


def header_row(names: Iterable[str]) -> bytes:
    return "\t".join(names).encode() + b"\n"


def rows(columns: Sequence[Sequence[Any]]) -> bytes:
    """Columns of bytes, or of Python numbers, which are written so that they read back exactly."""
    cells = (b"%s" if isinstance(column[0], bytes) else b"%r" for column in columns)
    template = b"\t".join(cells) + b"\n"
    return b"".join([template % row for row in zip(*columns, strict=True)])
