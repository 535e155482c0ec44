"""Which of a table's first lines is its header, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from streamclust.errors import InputError
from streamclust.readers.delimited import trimmed
from streamclust.readers.matrices.cells import Kind
from streamclust.readers.matrices.table_lines import Row
from streamclust.readers.matrices.vocabulary import names_ids


@dataclass
class Head:
    """`header` has a name for each of `width` columns."""

    width: int
    header: list[str] | None
    body: list[Row]
    annotation_rows: list[str]


class HeadReader:
    """Takes the later rows for data, and judges the earlier ones by them."""

    def __init__(self, name: str, rows: list[Row], known_names: Sequence[str]) -> None:
        self._name, self._rows, self._known = name, rows, set(known_names)
        numeric = [row for row in rows if Kind.NUMBER in row.kinds and not row.is_comment]
        if not numeric:
            raise InputError(f"{name} has no rows of numbers")
        lengths = Counter(len(row.cells) for row in numeric)
        self._length = max(lengths, key=lambda length: (lengths[length], length))
        usual = [row for row in numeric if len(row.cells) == self._length]
        self._sample = usual[len(usual) // 2 :]
        self._width = max(row.filled for row in usual[len(usual) > 1 :])
        places = {
            at for row in self._sample for at, kind in enumerate(row.kinds) if kind is Kind.NUMBER
        }
        self._numeric = sorted(places - {0} or places)

    def read(self, has_header: bool | None) -> Head:
        rows = self._rows
        solid = next(filter(self._is_solid, rows), self._sample[0])
        start = rows.index(solid)
        header = None if has_header is False else self._header(start, bool(has_header))
        if header is None:
            while start and self._could_be_data(rows[start - 1], has_header is False):
                start -= 1
            return Head(self._width, None, rows[start:], [])
        first = start = rows.index(header) + 1
        while start < len(rows) and self._is_annotation(rows[start], header):
            start += 1
        names = _names_in(header)
        names = ["", *names] if len(names) == self._width - 1 else names
        aside = [row.cells[0] or f"line {row.number}" for row in rows[first:start]]
        return Head(max(self._width, len(names)), names, rows[start:], aside)

    def _count(self, row: Row, kind: Kind) -> int:
        return sum(row.kinds[at] is kind for at in self._numeric if at < len(row.kinds))

    def _is_worded(self, row: Row) -> bool:
        """R's header is one cell short, so its names stand a column early."""
        if row.filled == self._width - 1 and Kind.NUMBER not in row.kinds:
            return row.filled > 1 or len(row.cells) == 1
        return self._count(row, Kind.TEXT) > self._count(row, Kind.NUMBER)

    def _is_solid(self, row: Row) -> bool:
        """Whether it is plainly a row of numbers."""
        return (
            not row.is_comment
            and len(row.cells) >= self._width >= row.filled
            and not self._is_worded(row)
            and 2 * self._count(row, Kind.NUMBER) >= len(self._numeric)
        )

    def _could_be_data(self, row: Row, is_headless: bool) -> bool:
        if row.filled < 2 or (row.is_comment and row.filled != self._width):
            return False
        return Kind.TEXT not in row.kinds[1:] or (is_headless and row.filled == self._width)

    def _is_annotation(self, row: Row, header: Row) -> bool:
        label = row.cells[0].casefold()
        is_eisen = bool({"GID", "GWEIGHT", "NAME"}.intersection(header.cells))
        if label in ("eweight", "eorder") or (is_eisen and label in ("aid", "time")):
            return True
        if row.is_comment or not self._is_worded(row):
            return False
        is_units = not label or label.startswith(("(", "[", "unit", "time"))
        return (
            is_units
            or names_ids(label)
            or len(set(row.cells[1 : row.filled])) == 1 < self._width - 1
        )

    def _header(self, solid: int, is_certain: bool) -> Row | None:
        above, width = self._rows[:solid], self._width

        def merit(row: Row) -> tuple[bool, bool, bool, int]:
            names = row.cells[1 : row.filled]
            is_named = names_ids(row.cells[0])
            return (
                len(set(names)) == len(names),
                row.filled >= width,
                is_named,
                -row.number if is_named else row.number,
            )

        worded = (row for row in above if self._is_worded(row) and not row.is_comment)
        if fitting := [
            row for row in worded if max(width - 1, 1) <= row.filled <= max(self._length, width)
        ]:
            full = [row for row in fitting if row.filled >= width]
            # Of a row of names and one of units or groups, the names have a corner, or come first.
            cornered = [row for row in full if row.cells[0] and row.cells[0][0] not in "(["]
            return max(cornered or full[:1] or fitting, key=merit)
        if above and (last := above[-1]).is_comment:
            names = _names_in(last)
            if len(names) == width > 1 and (
                Kind.NUMBER not in last.kinds[1:] or names_ids(names[0])
            ):
                return last
        elif above and last.filled == width - 1 > 1:
            is_short = last.kinds[0] is Kind.NUMBER and self._sample[0].kinds[0] is Kind.TEXT
            if is_short or is_certain:
                return last
        return self._rows[solid] if is_certain or self._is_numeric_header(solid) else None

    def _is_numeric_header(self, at: int) -> bool:
        """Columns may be named for times or doses, or numbered as pandas does."""
        row, below = self._rows[at], [each for each in self._rows[at + 1 :] if self._is_solid(each)]
        if not below:
            return False
        margin = next(n for n in range(row.filled) if any(each.cells[n] for each in (row, *below)))
        corner, *names = row.cells[margin : self._width]
        ids = [each.cells[margin] for each in below]
        values = [each.cells[margin + 1 : self._width] for each in below]
        is_fractional = all(any(map(_decimals, each)) for each in values[:5])
        has_text_ids = any(each.kinds[margin] is Kind.TEXT for each in below)
        is_series = _is_series(names)
        if self._known and self._known <= {corner, *names}:
            return True
        if not corner:
            return has_text_ids or (all(map(str.isdigit, ids)) and len(set(names)) == len(names))
        if (
            names_ids(corner)
            and not _has_digit(corner)
            and (is_series or not any(map(_decimals, names)))
        ):
            return True
        if names and [corner, *names] == [str(n) for n in range(len(names) + 1)]:
            if is_fractional and len(names) > 1:
                return True
            is_doubtful = (
                len(below) > 2
                and not any(map(_is_series, values if len(names) > 2 else []))
                and (is_fractional or len(names) > 1)
            )
        elif row.kinds[margin] is Kind.TEXT:
            is_odd_one = len(ids) > 2 and not _has_digit(corner) and all(map(_has_digit, ids))
            is_rounder = is_fractional and 2 * sum(map(bool, map(_decimals, names))) < len(names)
            is_design = (
                is_series and len(below) > 1 and 3 * sum(map(_is_series, values)) < len(below)
            )
            is_long = len(names) > 5 or (len(names) > 3 and names[0] == "0")
            is_doubtful = (
                names_ids(corner)
                or (is_design and (is_rounder or is_long or is_odd_one))
                or (is_rounder and (is_odd_one or (is_series and len(below) > 2)))
            )
        else:
            is_doubtful = False
        if is_doubtful:
            raise InputError(
                f"{self._name}, line {row.number} may be a header of numbers or a row of data; "
                "say which with --header or --no-header"
            )
        return False


def _names_in(header: Row) -> list[str]:
    names = trimmed(header.cells)
    if not header.is_comment:
        return names
    return [names[0].lstrip("# "), *names[1:]] if names[0].strip("#") else names[1:]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _decimals(cell: str) -> int:
    return len(match[1]) if (match := re.search(r"[.,](\d+)", cell)) else 0


def _is_series(cells: Sequence[str]) -> bool:
    """Whether three or more numbers rise, or fall, as times and doses do."""
    with suppress(ValueError):
        numbers = [float(cell.replace(",", ".")) for cell in cells]
        return (
            len(numbers) > 2
            and len(set(numbers)) > 1
            and sorted(numbers) in (numbers, numbers[::-1])
        )
    return False
