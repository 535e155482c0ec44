"""Tables of text, parsed a stretch of lines at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from streamclust.batch import Array, Batch
from streamclust.errors import InputError
from streamclust.packing import pack_dense
from streamclust.readers.delimited import cells_of, trimmed
from streamclust.readers.matrices import table_formats
from streamclust.readers.matrices.cells import AmbiguousMarkError, Kind, Spelling
from streamclust.readers.matrices.matrix import PIECE_ROWS, Matrix, Reading, piece_of
from streamclust.readers.matrices.table_columns import RoleFinder, Roles
from streamclust.readers.matrices.table_formats import Lines
from streamclust.readers.matrices.table_head import (
    COMMENT,
    Head,
    HeadReader,
    find_separator,
    split_rows,
)
from streamclust.readers.source import Source
from streamclust.runtime.sizes import KIB, MIB

Stretch = list[tuple[int, str]]

_CHARACTERS_PER_COLUMN = 32
_STRETCH = 256 * KIB
_HEAD_ROWS, _FEWEST_HEAD_ROWS = 200, 5


def _take(lines: Lines, most: int, fewest: int = 1) -> Stretch:
    taken, size = [], 0
    for item in islice(lines, most):
        taken.append(item)
        size += len(item[1])
        if size > _STRETCH and len(taken) >= fewest:
            break
    return taken


def read_table(source: Source, reading: Reading) -> Matrix:
    name, layout, expected = source.name, reading.layout, reading.expected
    numbered = source.lines(reading.line, _CHARACTERS_PER_COLUMN * reading.cap.widest_row)
    lines: Lines = (
        item for item in islice(numbered, layout.skip_rows, None) if item[1].strip('\t;, "\x1a')
    )
    first = _take(lines, _HEAD_ROWS, _FEWEST_HEAD_ROWS)
    table_formats.refuse_other_formats(name, first)
    if is_geo := table_formats.is_geo(first):
        lines = table_formats.geo_table(name, chain(first, lines))
        first = _take(lines, _HEAD_ROWS, _FEWEST_HEAD_ROWS)
    if gct := table_formats.gct_of(name, first):
        lines = chain(first[gct.header_at + 1 :], lines)
        first = [first[gct.header_at], *_take(islice(lines, gct.annotation_rows, None), 20)]
    while all(COMMENT.match(line) for _, line in first[:-_FEWEST_HEAD_ROWS]) and (
        more := _take(lines, _HEAD_ROWS)
    ):
        first = first[-_FEWEST_HEAD_ROWS - 1 :] + more  # comments may be many

    spelling = Spelling(layout.na_values, layout.decimal)
    separator = find_separator([line for _, line in first], spelling)
    reading.check_width(
        name,
        max(line.count(separator) if separator else len(line.split()) for _, line in first[-3:]),
    )
    rows = split_rows(first, separator, spelling)
    if gct or is_geo:
        header = trimmed(rows[0].cells)
        head = Head(
            len(header),
            header,
            rows[1:],
            [f"{gct.annotation_rows} rows"] if gct and gct.annotation_rows else [],
        )
    else:
        known = expected.names if expected and expected.named and not layout.transpose else []
        head = HeadReader(name, rows, known).read(layout.header)
    finder = RoleFinder(name, head, spelling, None if layout.transpose else expected)
    roles = finder.roles(layout, gct.annotation_columns if gct else 0 if is_geo else None)

    labels = [text or f"column {at}" for at, text in enumerate(head.header or [""] * head.width, 1)]
    body = first[len(first) - len(head.body) :]
    parser = _Parser(name, separator, labels, roles, spelling)
    return Matrix(
        name,
        len(roles.values),
        head.header and [labels[at] for at in roles.values],
        np.dtype(np.float64),
        parser.pieces(chain(body, lines), gct.rows if gct else None),
        gct.rows if gct else None,
        source.memory + 2 * MIB + 200 * head.width,
        None if roles.id_at is None else labels[roles.id_at],
        [labels[at] for at in roles.set_aside] + head.annotation_rows,
    )


@dataclass
class _Parser:
    name: str
    separator: str | None
    labels: list[str]
    roles: Roles
    spelling: Spelling

    def pieces(self, lines: Lines, promised: int | None) -> Iterator[Batch]:
        count = 0
        while stretch := _take(lines, PIECE_ROWS):
            numbers, ids, table = self._plain(stretch) or self._any(stretch)
            if self.spelling.missing_numbers:
                table[np.isin(table, self.spelling.missing_numbers)] = np.nan
            count += len(numbers)
            if len(numbers):
                yield piece_of(np.array(numbers), ids, pack_dense(table))
        if promised not in (None, count):
            raise InputError(
                f"{self.name} has {count:,} rows, but its second line says {promised:,}"
            )

    def _plain(self, stretch: Stretch) -> tuple[list[int], list[str] | None, Array] | None:
        """The fast way, for lines that end in nothing but well-spelled numbers."""
        separator, id_at, lead = self.separator, self.roles.id_at, min(self.roles.values)
        parts = [line.split(separator, lead) for _, line in stretch]
        if (id_at or 0) > lead or any(len(part) <= lead for part in parts):
            return None
        text = "\n".join([part[-1].rstrip(separator) for part in parts])
        if self.spelling.decimal is None and ("." in text or ("," in text and separator != ",")):
            return None
        if self.spelling.decimal == ",":
            if "." in text or separator == ",":
                return None
            text = text.replace(",", ".")
        tails = text.split("\n")
        try:
            table = (
                np.loadtxt(tails, delimiter=separator, comments=None, ndmin=2)
                if all(map(str.strip, tails))
                else None
            )
        except ValueError:
            return None
        if (
            table is None
            or table.shape != (len(stretch), len(self.labels) - lead)
            or np.isinf(table).any()
        ):
            return None
        leads = [part[id_at if id_at is not None else 0].strip() for part in parts] if lead else []
        before = "".join([cell for part in parts for cell in part[:lead]])
        if "#" in before or (
            '"' in before
            and any(cell.count('"') not in (0, 2) for part in parts for cell in part[:lead])
        ):
            return None
        if id_at is not None and '"' in before:
            leads = [cell[1:-1].strip() if cell[:1] == cell[-1:] == '"' else cell for cell in leads]
        if self.roles.values != list(range(lead, len(self.labels))):
            table = table[:, np.array(self.roles.values) - lead]
        return [number for number, _ in stretch], None if id_at is None else leads, table

    def _any(self, stretch: Stretch) -> tuple[list[int], list[str] | None, Array]:
        rows = [row for item in stretch if (row := self._cells(*item))]
        values, id_at = self.roles.values, self.roles.id_at
        picked = [[cells[at] for at in values] for _, cells in rows]
        if self.spelling.decimal is None:
            try:
                self.spelling.settle(chain.from_iterable(picked), self.separator)
            except AmbiguousMarkError as error:
                number = next(
                    n for (n, _), cells in zip(rows, picked, strict=True) if str(error) in cells
                )
                raise InputError(
                    f"{self.name}, line {number}: {error} may be near 1 or near 1000 times that; "
                    "name the decimal mark with --decimal point or --decimal comma"
                ) from None
        table = np.empty((len(rows), len(values)))
        for (number, _), cells, out in zip(rows, picked, table, strict=True):
            out[:] = self._numbers(number, cells)
        ids = None if id_at is None else [cells[id_at] for _, cells in rows]
        return [number for number, _ in rows], ids, table

    def _cells(self, number: int, line: str) -> tuple[int, list[str]] | None:
        """None for a comment. A whole row is data, even if its ID starts with #."""
        width, place = len(self.labels), f"{self.name}, line {number}"
        if COMMENT.match(line):
            cells = line.split(self.separator)
            is_row = len(cells) >= width and self.roles.id_at is not None
            if not is_row or any(
                self.spelling.kind(cells[at].strip(' "')) is not Kind.NUMBER
                for at in self.roles.values[-3:]
            ):
                return None
        cells = cells_of(line, self.separator, place)
        if len(cells) < width or any(cells[width:]):
            count = len(cells) if len(cells) < width else len(trimmed(cells))
            raise InputError(
                f"{place}, column {min(count, width) + 1}: the row has {count} cells "
                f"where {width} are expected"
            )
        return number, cells

    def _numbers(self, number: int, cells: list[str]) -> list[float]:
        plain, read = self.spelling.decimal != ",", self.spelling.number
        numbers = []
        for at, cell in zip(self.roles.values, cells, strict=True):
            try:
                # Most cells are plain, and those that end in a digit are neither NaN nor infinity.
                try:
                    numbers.append(
                        float(cell)
                        if plain and cell[-1:].isdigit() and "_" not in cell
                        else read(cell)
                    )
                except ValueError:
                    numbers.append(read(cell))
            except ValueError:
                raise InputError(
                    f"{self.name}, line {number}, column {at + 1} ({self.labels[at]}): "
                    f"{cell[:40]!r} is not a finite number; see --na-values and --columns"
                ) from None
        return numbers
