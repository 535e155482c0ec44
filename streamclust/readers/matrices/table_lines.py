"""The first lines of a table as cells, before anything is known of its layout."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from streamclust.errors import InputError
from streamclust.readers.delimited import cells_of, trimmed
from streamclust.readers.matrices.cells import Kind, Spelling

COMMENT = re.compile(r'\s*"?#(?!N/A|[A-Z/0]+[!?])')  # but not a spreadsheet's error value

# Lines with blanks between their numbers, in which the mark is a decimal comma or part of an ID.
_ONLY_SEEMS_TO_SEPARATE = {
    ",": re.compile(r"(?!.*(\D,|,\D|,\d+,)).*(^|[\s,])[-+]?\d+\s+[-+]?\d"),
    "|": re.compile(r".*\d\s+[-+]?\d[^|]*$"),
}


class Row(NamedTuple):
    number: int
    cells: list[str]
    kinds: list[Kind]
    filled: int  # cells, without the empty ones at the end
    is_comment: bool


def find_separator(lines: Sequence[str], spelling: Spelling) -> str | None:
    """The first that cuts numbers out of most of the later lines; None for blanks."""
    lines = [line for line in lines if not COMMENT.match(line)][::-1]
    lines = lines[: min(len(lines) + 1, 40) // 2]
    lines = [re.sub(r'"[^"]*"', lambda m: re.sub(r"[\t;,|]", ".", m[0][1:-1]), s) for s in lines]

    def cuts_a_number(line: str, separator: str, where: slice) -> bool:
        decoy = _ONLY_SEEMS_TO_SEPARATE.get(separator)
        if separator not in line or (decoy and decoy.match(line[:999])):
            return False
        cells = trimmed(line.split(separator)[-200:])[where]
        return any(spelling.kind(cell.strip()) is not Kind.TEXT for cell in cells)

    for where in (slice(-1, None), slice(None)):  # a number comes last, or else anywhere
        for separator in "\t;,|":
            if 2 * sum(cuts_a_number(line, separator, where) for line in lines) >= max(
                len(lines), 1
            ):
                return separator
    return next((s for s in "\t;" if 2 * sum(s in line for line in lines) > len(lines)), None)


def split_rows(
    lines: Sequence[tuple[int, str]], separator: str | None, spelling: Spelling
) -> list[Row]:
    rows = []
    for number, line in lines:
        try:
            cells = cells_of(line, separator, "", number)
        except InputError:  # a title may hold a stray quote; in a row it is reported later
            cells = line.split(separator)
        kinds = list(map(spelling.kind, cells))
        rows.append(Row(number, cells, kinds, len(trimmed(cells)), bool(COMMENT.match(line))))
    return rows
