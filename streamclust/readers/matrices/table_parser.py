"""The rows of a table whose layout is known, a stretch of lines at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from streamclust.batch import Array, Batch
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
Parsed = tuple[list[int], list[str] | None, Array]  # line numbers, IDs, values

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
    first_line: int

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

    def _plain(self, stretch: Stretch) -> Parsed | None:
        """The fast way, for lines that end in nothing but well-spelled numbers."""
        id_at, values, lead = self.roles.id_at, self.roles.values, min(self.roles.values)
        parts = [line.split(self.separator, lead) for _, line in stretch]
        if (id_at or 0) > lead or any(len(part) <= lead for part in parts):
            return None
        leading = [cell for part in parts for cell in part[:lead]]
        has_quotes = '"' in (joined := "".join(leading))
        if "#" in joined or (has_quotes and any(cell.count('"') not in (0, 2) for cell in leading)):
            return None
        table = self._plain_numbers("\n".join([part[-1].rstrip(self.separator) for part in parts]))
        if table is None or table.shape != (len(stretch), len(self.labels) - lead):
            return None
        ids = None if id_at is None else [part[id_at].strip() for part in parts]
        if ids and has_quotes:
            ids = [cell[1:-1].strip() if cell[:1] == cell[-1:] == '"' else cell for cell in ids]
        if values != list(range(lead, len(self.labels))):
            table = table[:, np.array(values) - lead]
        return [number for number, _ in stretch], ids, table

    def _plain_numbers(self, text: str) -> Array | None:
        decimal = self.spelling.decimal
        if decimal != "." and "." in text:
            return None
        if "," in text and self.separator != ",":
            if decimal != ",":
                return None
            text = text.replace(",", ".")
        if not all(map(str.strip, lines := text.split("\n"))):
            return None
        try:
            table = np.loadtxt(lines, delimiter=self.separator, comments=None, ndmin=2)
        except ValueError:
            return None
        return None if np.isinf(table).any() else table

    def _any(self, stretch: Stretch) -> Parsed:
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
        cells = cells_of(line, self.separator, place)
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
        return "; if it is a header, see --header and --skip-rows" * (number == self.first_line)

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
