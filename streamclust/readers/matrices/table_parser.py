"""The rows of a table whose layout is known, a stretch of lines at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.packing import pack_dense
from streamclust.readers.delimited import cells_of, trimmed
from streamclust.readers.matrices.cells import AmbiguousMarkError, Kind, Spelling
from streamclust.readers.matrices.matrix import PIECE_ROWS, piece_of
from streamclust.readers.matrices.table_columns import Roles
from streamclust.readers.matrices.table_formats import Lines
from streamclust.readers.matrices.table_lines import COMMENT
from streamclust.runtime.sizes import KIB

Stretch = list[tuple[int, str]]
_Values = tuple[list[int], list[str] | None, Array]  # line numbers, IDs, values

_STRETCH = 256 * KIB


def take(lines: Lines, most: int, fewest: int = 1) -> Stretch:
    taken, size = [], 0
    for item in islice(lines, most):
        taken.append(item)
        size += len(item[1])
        if size > _STRETCH and len(taken) >= fewest:
            break
    return taken


@dataclass
class TableParser:
    name: str
    separator: str | None
    labels: list[str]  # of all columns
    roles: Roles
    spelling: Spelling
    possible_header: int  # the first row's line, if no header was found

    def pieces(self, lines: Lines, promised: int | None) -> Iterator[Batch]:
        count = 0
        while stretch := take(lines, PIECE_ROWS):
            numbers, ids, table = self._plain(stretch) or self._any(stretch)
            if self.spelling.missing_numbers:
                table[np.isin(table, self.spelling.missing_numbers)] = np.nan
            count += len(numbers)
            if numbers:
                yield piece_of(np.array(numbers), ids, pack_dense(table))
        if promised not in (None, count):
            raise InputError(
                f"{self.name} has {count:,} rows, but its second line says {promised:,}"
            )

    def _plain(self, stretch: Stretch) -> _Values | None:
        """The fast way, for lines whose values are well spelled, or missing as others were."""
        id_at, lead = self.roles.id_at, min(self.roles.values)
        parts = [line.split(self.separator, lead) for _, line in stretch]
        if (id_at or 0) > lead or any(len(part) <= lead for part in parts):
            return None
        leading = [cell for part in parts for cell in part[:lead]]
        has_quotes = '"' in (joined := "".join(leading))
        if "#" in joined or (has_quotes and any(cell.count('"') not in (0, 2) for cell in leading)):
            return None
        if (table := self._plain_numbers([part[-1] for part in parts], lead)) is None:
            return None
        ids = None if id_at is None else [part[id_at].strip() for part in parts]
        if ids and has_quotes:
            ids = [cell[1:-1].strip() if cell[:1] == cell[-1:] == '"' else cell for cell in ids]
        return [number for number, _ in stretch], ids, table

    def _plain_numbers(self, tails: list[str], lead: int) -> Array | None:
        """`tails` are the lines without their first `lead` cells."""
        separator, width = self.separator, len(self.labels) - lead
        text = self._respelled("\n".join([self._unpadded(tail, width) for tail in tails]))
        if text is None or not all(map(str.strip, lines := text.split("\n"))):
            return None
        places = [at - lead for at in self.roles.values]
        chosen = None if places == list(range(width)) else places
        if chosen and ('"' in text or any(len(line.split(separator)) != width for line in lines)):
            return None
        try:
            table = np.loadtxt(lines, delimiter=separator, comments=None, usecols=chosen, ndmin=2)
        except ValueError:
            return None
        return table if table.shape[1] == len(places) and not np.isinf(table).any() else None

    def _unpadded(self, tail: str, width: int) -> str:
        """Without the empty cells past the last column."""
        if not self.separator or not tail.endswith(self.separator):
            return tail
        return tail.removesuffix(self.separator * (tail.count(self.separator) + 1 - width))

    def _is_bare(self, cell: str) -> bool:
        """Whether it can stand between separators with no quotes."""
        return cell.split(self.separator) == [cell]

    def _respelled(self, text: str) -> str | None:
        """With decimal points, and nan for a missing value. None if a mark needs a closer look."""
        decimal, gap = self.spelling.decimal, self.separator or " "
        if decimal != "." and "." in text:
            return None
        if missing := [
            f"{gap}{cell}{gap}" for cell in self.spelling.missing_seen if self._is_bare(cell)
        ]:
            text = gap + text.replace("\n", f"{gap}\n{gap}") + gap
            for cell in 2 * missing:  # twice, as neighbours share a separator
                text = text.replace(cell, f"{gap}nan{gap}")
            text = text[1:-1].replace(f"{gap}\n{gap}", "\n")
        if "," in text and gap != ",":
            return text.replace(",", ".") if decimal == "," else None
        return text

    def _any(self, stretch: Stretch) -> _Values:
        rows = [(number, cells) for number, line in stretch if (cells := self._cells(number, line))]
        numbers, id_at = [number for number, _ in rows], self.roles.id_at
        picked = [[cells[at] for at in self.roles.values] for _, cells in rows]
        if self.spelling.decimal is None:
            self._settle_decimal(numbers, picked)
        table = np.empty((len(rows), len(self.roles.values)))
        for number, cells, out in zip(numbers, picked, table, strict=True):
            out[:] = self._numbers(number, cells)
        return numbers, None if id_at is None else [cells[id_at] for _, cells in rows], table

    def _settle_decimal(self, numbers: list[int], rows: list[list[str]]) -> None:
        try:
            self.spelling.settle(chain.from_iterable(rows), self.separator)
        except AmbiguousMarkError as error:
            number = next(n for n, cells in zip(numbers, rows, strict=True) if str(error) in cells)
            raise InputError(
                f"{self.name}, line {number}: {error} may be near 1 or near 1000 times that; "
                "name the decimal mark with --decimal point or --decimal comma"
            ) from None

    def _cells(self, number: int, line: str) -> list[str] | None:
        """None for a comment. A whole row is data, even if its ID starts with #."""
        width, place = len(self.labels), f"{self.name}, line {number}"
        if COMMENT.match(line) and not self._is_row(line.split(self.separator)):
            return None
        cells = cells_of(line, self.separator, self.name, number)
        if len(cells) == 1 < width and " " in cells[0] and not cells[0][-1].isdigit():
            # A note, which is rejected as it is when a spreadsheet pads it with separators.
            return [cells[0] if at == self.roles.id_at else "" for at in range(width)]
        if len(cells) < width or any(cells[width:]):
            count = len(cells) if len(cells) < width else len(trimmed(cells))
            raise InputError(
                f"{place}, column {min(count, width) + 1}: the row has {count} "
                f"cell{'s' * (count != 1)} where {width} are expected{self._hint(number)}"
            )
        return cells

    def _is_row(self, cells: list[str]) -> bool:
        if len(cells) < len(self.labels) or self.roles.id_at is None:
            return False
        last = (cells[at].strip(' "') for at in self.roles.values[-3:])
        return all(self.spelling.kind(cell) is Kind.NUMBER for cell in last)

    def _hint(self, number: int) -> str:
        return "; if it is a header, see --header and --skip-rows" * (
            number == self.possible_header
        )

    def _numbers(self, number: int, cells: list[str]) -> list[float]:
        numbers, is_point = [], self.spelling.decimal != ","
        for at, cell in zip(self.roles.values, cells, strict=True):
            try:
                numbers.append(_quick(cell) if is_point else math.nan)
                if numbers[-1] != numbers[-1]:
                    numbers[-1] = self.spelling.number(cell)
            except ValueError:
                raise InputError(
                    f"{self.name}, line {number}, column {at + 1} ({self.labels[at]}): "
                    f"{cell[:40]!r} is not a finite number"
                    + (self._hint(number) or "; see --na-values and --columns")
                ) from None
        return numbers


def _quick(cell: str) -> float:
    """A plain number, or else NaN. One that ends in a digit does not spell infinity."""
    try:
        return float(cell) if cell[-1:].isdigit() and "_" not in cell else math.nan
    except ValueError:
        return math.nan
