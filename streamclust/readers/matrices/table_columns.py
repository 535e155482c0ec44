"""Which of a table's columns hold IDs, which hold values, and which are set aside."""

from statistics import median
from typing import NamedTuple

from streamclust.errors import InputError, UsageError
from streamclust.readers.matrices import vocabulary
from streamclust.readers.matrices.cells import Kind
from streamclust.readers.matrices.matrix import Columns, Layout, find_columns
from streamclust.readers.matrices.table_head import Head

_ENOUGH_ROWS = 4  # to see a pattern in


class Roles(NamedTuple):
    id_at: int | None
    values: list[int]
    set_aside: list[int]


class RoleFinder:
    def __init__(self, name: str, head: Head, expected: Columns | None) -> None:
        self._name, self._head, self._expected = name, head, expected
        self._names = head.header or [""] * head.width
        self._known = set(expected.names if expected and expected.named else ())
        self._rows = [r for r in head.body if len(r.cells) >= head.width and not r.is_comment]
        used = (
            at
            for at, name in enumerate(self._names)
            if name or any(r.cells[at] for r in self._rows)
        )
        self._first = next(used, 0)  # a spreadsheet may have a margin

    def roles(self, layout: Layout, annotations: int | None) -> Roles:
        """`annotations` is how many columns follow the IDs, where the format says so."""
        chosen = find_columns(layout.columns or [], self._names, self._name, "--columns")
        if layout.id_column is None:
            id_at = 0 if annotations is not None else self._id_column(chosen)
        elif layout.id_column == "none" and "none" not in self._names:
            id_at = None
        else:
            id_at = find_columns([layout.id_column], self._names, self._name, "--id-column")[0]
        if id_at in chosen:
            raise UsageError(
                f"column {layout.id_column or 1} of {self._name} cannot be both IDs and values"
            )
        others = [at for at in range(self._first, self._head.width) if at != id_at]
        if annotations is not None:
            values = chosen or [at for at in others if at > annotations]
        else:
            values = chosen or self._values(others, may_hold_ids=layout.id_column != "none")
        if not values:
            raise InputError(f"{self._name} has no column of numbers")
        kept = set(values)
        return Roles(id_at, values, [at for at in others if at not in kept])

    def _cells(self, at: int, kind: Kind) -> list[str]:
        return [row.cells[at] for row in self._rows if row.kinds[at] is kind]

    def _is_mostly_text(self, at: int) -> bool:
        return len(self._cells(at, Kind.TEXT)) > len(self._cells(at, Kind.NUMBER))

    def _is_whole(self, at: int) -> bool:
        """pandas adds .0 to IDs if one is missing."""
        return all(cell.removesuffix(".0").isdigit() for cell in self._cells(at, Kind.NUMBER))

    def _values(self, places: list[int], may_hold_ids: bool) -> list[int]:
        annotations, values = vocabulary.annotation_columns(self._names), list[int]()
        for at in places:
            name, texts = self._names[at], self._cells(at, Kind.TEXT)
            # Text among numbers is a fault to report, unless it is varied and comes before them.
            if self._cells(at, Kind.NUMBER):
                is_text = not values and self._is_mostly_text(at) and len(set(texts)) > 1
            else:
                is_text = len(texts) > bool(values)
            is_named = (vocabulary.always_names_ids if values else vocabulary.names_ids)(name)
            is_named |= bool(self._head.header) and at == self._first and not name
            is_ids = may_hold_ids and is_named and self._is_whole(at)
            if not is_text and (
                name in self._known or not (is_ids or name.casefold() in annotations)
            ):
                values.append(at)
        return values

    def _id_column(self, chosen: list[int]) -> int | None:
        first, names = self._first, self._names
        if first + 1 == len(names):
            return None
        numbers = self._cells(first, Kind.NUMBER)
        is_index = not names[first] and len(numbers) == len(self._rows) and _count_up(numbers)
        if names[first] == "GID" or (
            is_index and vocabulary.names_ids(names[first + 1]) and first + 1 not in chosen
        ):
            return first + 1
        if first not in chosen and self._starts_with_ids(is_unused=bool(chosen)):
            return first
        for at in range(first + 1, len(names)):
            is_unique = len(set(self._cells(at, Kind.TEXT))) == len(self._rows) >= _ENOUGH_ROWS
            is_named = vocabulary.names_ids(names[at]) and self._is_mostly_text(at)
            is_ids = (
                is_unique
                or is_named
                or (vocabulary.always_names_ids(names[at]) and self._is_whole(at))
            )
            if is_ids and at not in chosen and names[at] not in self._known:
                return at
        return None

    def _starts_with_ids(self, is_unused: bool) -> bool:
        at, header, cells = self._first, self._head.header, self._cells(self._first, Kind.NUMBER)
        if self._names[at] in self._known:
            return False
        if header and (not header[at] or vocabulary.names_ids(header[at])):
            return True
        if self._cells(at, Kind.TEXT):
            return self._is_whole(at) or self._is_mostly_text(at)
        if self._expected:
            return len(self._expected) < self._head.width - at != self._expected.of_file
        if not all(map(str.isdigit, cells)):
            return False
        if any(len(cell) > 1 and cell.startswith("0") for cell in cells):
            return True
        if len(cells) < _ENOUGH_ROWS or (header and vocabulary.are_alike(*header[at : at + 2])):
            return False
        if _count_up(cells) or (is_unused and 2 * len(set(cells)) > len(cells)):
            return True
        if self._might_be_ids(cells):
            raise InputError(
                f"{self._name}: column {at + 1} may hold IDs or values; "
                f"say which with --id-column {at + 1} or --id-column none"
            )
        return False

    def _might_be_ids(self, cells: list[str]) -> bool:
        """Whole numbers that seldom repeat, and that stand out in some way."""
        distinct, others = len(set(cells)) / len(cells), range(self._first + 1, self._head.width)
        if not any(map(self._is_whole, others)):
            return distinct > 0.5
        digits = [median(map(len, self._cells(at, Kind.NUMBER) or [""])) for at in others]
        longer = median(map(len, cells)) - max(digits)
        if (
            len(others) > 1
            and distinct > 0.5
            and longer >= (1 if len(others) > 2 and len(cells) > 20 else 2)
        ):
            return True
        is_sorted = len(cells) > 2 * _ENOUGH_ROWS and cells == sorted(set(cells), key=int)
        return distinct >= 0.9 and (bool(self._head.header) or (is_sorted and len(others) > 2))


def _count_up(cells: list[str]) -> bool:
    if not cells or not cells[0].isascii() or not cells[0].isdigit():
        return False
    return cells == [str(int(cells[0]) + step) for step in range(len(cells))]
