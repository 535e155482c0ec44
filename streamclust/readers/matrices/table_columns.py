"""Which of a table's columns hold IDs, which hold values, and which are set aside."""

import re
from statistics import median
from typing import NamedTuple

from streamclust.errors import InputError, UsageError
from streamclust.readers.matrices.cells import Kind, Spelling
from streamclust.readers.matrices.matrix import Columns, Layout, find_columns
from streamclust.readers.matrices.table_head import Head, names_ids

_ANNOTATIONS = {"gid", "gweight", "gorder", "description"}
_POSITIONS = {"chr", "chrom", "chromosome", "seqnames", "start", "end", "strand", "length", "width"}
_ENOUGH_ROWS = 4  # to see a pattern in


class Roles(NamedTuple):
    id_at: int | None
    values: list[int]
    set_aside: list[int]


class RoleFinder:
    def __init__(self, name: str, head: Head, spelling: Spelling, expected: Columns | None) -> None:
        self._name, self._head, self._expected = name, head, expected
        self._names = head.header or [""] * head.width
        rows = [row for row in head.body if len(row.cells) >= head.width and not row.is_comment]
        self._cells = (
            list(zip(*(row.cells[: head.width] for row in rows), strict=True)) or [()] * head.width
        )
        self._kinds = (
            list(zip(*(row.kinds[: head.width] for row in rows), strict=True)) or [()] * head.width
        )
        used = (at for at in range(head.width) if self._names[at] or any(self._cells[at]))
        self._first = next(used, 0)  # a spreadsheet may have a margin

    def roles(self, layout: Layout, annotations: int | None) -> Roles:
        """`annotations` is how many columns follow the IDs, where the format says so."""
        chosen = layout.columns and find_columns(
            layout.columns, self._names, self._name, "--columns"
        )
        if layout.id_column is None:
            id_at = 0 if annotations is not None else self._id_column(chosen or [])
        elif layout.id_column == "none" and "none" not in self._names:
            id_at = None
        else:
            id_at = find_columns([layout.id_column], self._names, self._name, "--id-column")[0]
        if chosen and id_at in chosen:
            raise UsageError(
                f"column {layout.id_column or 1} of {self._name} cannot be both IDs and values"
            )
        others = [at for at in range(self._first, self._head.width) if at != id_at]
        values = chosen or (
            [at for at in others if at > annotations]
            if annotations is not None
            else self._values(others)
        )
        if not values:
            raise InputError(f"{self._name} has no column of numbers")
        kept = set(values)
        return Roles(id_at, values, [at for at in others if at not in kept])

    def _is_expected(self, at: int) -> bool:
        return bool(
            self._expected
            and self._expected.named
            and self._names[at] in self._expected.names[:1000]
        )

    def _values(self, places: list[int]) -> list[int]:
        folded = [name.casefold() for name in self._names]
        is_genomic = {"start", "end"} <= set(folded) and bool(
            {"chr", "chrom", "chromosome", "seqnames"} & set(folded)
        )
        known = _ANNOTATIONS | (
            _POSITIONS
            if is_genomic
            else {"length"}
            if "geneid" in folded[self._first].replace("_", "")
            else set()
        )
        values: list[int] = []
        for at in places:
            numbers, texts = (self._kinds[at].count(kind) for kind in (Kind.NUMBER, Kind.TEXT))
            # Among the values, text is a fault unless the whole column is plainly text.
            is_text = texts > numbers and (not values or (not numbers and texts > 1))
            is_id = (
                not values and bool(folded[at]) and names_ids(folded[at]) and self._is_integer(at)
            )
            if not (is_text or folded[at] in known or (is_id and not self._is_expected(at))):
                values.append(at)
        return values

    def _is_integer(self, at: int) -> bool:
        cells = zip(self._cells[at], self._kinds[at], strict=True)
        return all(cell.isdigit() for cell, kind in cells if kind is Kind.NUMBER)

    def _id_column(self, chosen: list[int]) -> int | None:
        first, width = self._first, self._head.width
        if first + 1 < width and self._names[first] == "GID":
            return first + 1
        if first + 1 < width and first not in chosen and self._starts_with_ids(bool(chosen)):
            return first
        for at in range(first + 1, width):
            is_text = self._kinds[at].count(Kind.TEXT) > self._kinds[at].count(Kind.NUMBER)
            is_unique = len(set(self._cells[at])) == len(self._cells[at]) >= _ENOUGH_ROWS
            is_named = bool(self._names[at]) and names_ids(self._names[at])
            is_id = (is_text and (is_unique or is_named)) or self._names[at].casefold() == "id"
            if is_id and at not in chosen:
                return at
        return None

    def _starts_with_ids(self, is_unused: bool) -> bool:
        at, header = self._first, self._head.header
        cells, kinds = self._cells[at], self._kinds[at]
        if self._is_expected(at):
            return False
        if header and names_ids(header[at]):
            return True
        if Kind.TEXT in kinds:
            return self._is_integer(at) or kinds.count(Kind.TEXT) > kinds.count(Kind.NUMBER)
        if self._expected:
            return (
                self._head.width - at > len(self._expected)
                and self._head.width - at != self._expected.of_file
            )
        if not cells or not all(cell.isdigit() for cell in cells):
            return False
        if any(len(cell) > 1 and cell.startswith("0") for cell in cells):
            return True
        return len(cells) >= _ENOUGH_ROWS and self._are_numeric_ids(
            list(map(int, cells)), is_unused
        )

    def _are_numeric_ids(self, numbers: list[int], is_unused: bool) -> bool:
        """Whole numbers that count the rows are IDs. If they only might be, the user must say."""
        at, header = self._first, self._head.header
        if len(set(numbers)) < 0.9 * len(numbers):
            return False
        if header and _stem(header[at]) == _stem(header[at + 1]):
            return False
        if is_unused or numbers == list(range(numbers[0], numbers[0] + len(numbers))):
            return True
        others = range(at + 1, self._head.width)
        sizes = [[len(cell) for cell in self._cells[other]] for other in others]
        is_unlike = not any(map(self._is_integer, others)) or (
            len(sizes) > 1
            and median(map(len, self._cells[at])) >= max(median(each) for each in sizes) + 2
        )
        if (
            header
            or is_unlike
            or (
                len(numbers) > 2 * _ENOUGH_ROWS
                and len(sizes) > 2
                and numbers == sorted(set(numbers))
            )
        ):
            raise InputError(
                f"{self._name}: column {at + 1} may hold IDs or values; "
                f"say which with --id-column {at + 1} or --id-column none"
            )
        return False


def _stem(name: str) -> str:
    """What names such as s1 and s2, or x and y, have in common."""
    return "" if len(name) == 1 else re.split(r"[\W\d_]", name)[0][:3].casefold()
