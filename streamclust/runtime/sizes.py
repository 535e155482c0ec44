"""Sizes as people write them. Every unit is a power of 1024."""

import re

from streamclust.errors import UsageError

KIB, MIB = 1 << 10, 1 << 20
_UNITS = "BKMGT"


def parse_size(size: str | int, option: str) -> int:
    """Read "256M" or "2 GB". An int is bytes; a bare number in text could be any unit."""
    if isinstance(size, str):
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(B|[KMGT](?:I?B)?)", size.strip().upper())
        if not match:
            raise UsageError(f"{option} needs a size with a unit, such as 256M or 2G, not {size!r}")
        size = int(float(match[1]) * 1024 ** _UNITS.index(match[2][0]))
    if size < 1:
        raise UsageError(f"{option} must be more than zero")
    return int(size)


def format_size(size: float) -> str:
    """In a form that `parse_size` reads."""
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{round(size / 1024**power, 1):g}{_UNITS[power]}"


def blocks_in(size: int, block_size: int) -> int:
    return -(-size // block_size)


def blocks_entered(before: int, size: int, block_size: int) -> int:
    """By `size` more bytes of a stream that has moved `before`."""
    return blocks_in(before + size, block_size) - blocks_in(before, block_size)
