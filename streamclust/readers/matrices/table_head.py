"""The first lines of a table: its separator, its header, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from streamclust.errors import InputError
from streamclust.readers.delimited import cells_of, trimmed
from streamclust.readers.matrices.cells import Kind, Spelling

COMMENT = re.compile(r'\s*"?#(?!N/A|[A-Z]+[!?])')  # but not a spreadsheet's error value

_ID_NAME = re.compile(
    r"(.*[\W_])?(id|ids|identifier|name|names|symbol|accession|barcode|index)([\W_](ref|no|number))?"
    r"|(entrez|ensembl|gene|probe|cell|sample|row|feature|transcript|protein|locus|uniq|clone|[gu])\w*id"
    r"|genes?|entrez(gene)?|probes?(et)?|y?orf|locus|features?|transcript|protein|cell|sample|rows?"
    r"|rownames|cluster|unnamed: 0|",
    re.I,
)
_ANNOTATION_ROWS = {"eweight", "eorder", "aid", "time"}
# Blanks between numbers, and no comma that could not be a decimal one.
_DECIMAL_COMMAS = re.compile(r"(?!.*(\D,|,\D|,\d+,)).*(^|[\s,])[-+]?\d+\s+[-+]?\d")


def names_ids(name: str) -> bool:
    """Whether a column of this name holds IDs. One with no name does."""
    return bool(_ID_NAME.fullmatch(name))


class Row(NamedTuple):
    number: int
    cells: list[str]
    kinds: list[Kind]
    filled: int  # cells, without the empty ones at the end
    is_comment: bool


def find_separator(lines: Sequence[str], spelling: Spelling) -> str | None:
    """The first that cuts numbers out of most of the later lines; None for blanks."""
    lines = [line for line in lines if not COMMENT.match(line)][::-1]
    lines = [re.sub(r'"[^"]*"', lambda m: re.sub(r"[\t;,|]", ".", m[0][1:-1]), s) for s in lines]
    lines = lines[: min(len(lines) + 1, 40) // 2]
    for needed in (slice(-1, None), slice(None)):  # a number comes last, or else anywhere
        for separator in "\t;,|":
            rows = [
                trimmed(line.split(separator, 200))
                for line in lines
                if separator in line
                and not (separator == "," and _DECIMAL_COMMAS.match(line[:999]))
            ]
            kinds = ([spelling.kind(cell.strip()) for cell in row[needed]] for row in rows)
            fitting = sum(len(row) > row.count(Kind.TEXT) for row in kinds)
            if fitting and 2 * fitting >= len(lines):
                return separator
    return next((s for s in "\t;" if 2 * sum(s in line for line in lines) > len(lines)), None)


@dataclass
class Head:
    """`header` has a name for each of `width` columns."""

    width: int
    header: list[str] | None
    body: list[Row]
    annotation_rows: list[str]


def split_rows(
    lines: Sequence[tuple[int, str]], separator: str | None, spelling: Spelling
) -> list[Row]:
    rows = []
    for number, line in lines:
        is_comment = bool(COMMENT.match(line))
        try:
            cells = cells_of(line, separator, "")
        except InputError:  # a title may hold a stray quote; in a row it is reported later
            cells = line.split(separator)
        kinds = list(map(spelling.kind, cells))
        rows.append(Row(number, cells, kinds, len(trimmed(cells)), is_comment))
    return rows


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

    def _count(self, row: Row, kind: Kind) -> int:
        return sum(row.kinds[at] is kind for at in self._numeric if at < len(row.kinds))

    def _is_worded(self, row: Row) -> bool:
        """R's header is one cell short, so its names stand a column early."""
        if row.filled == self._width - 1 and Kind.NUMBER not in row.kinds:
            return row.filled > 1 or len(row.cells) == 1
        return self._count(row, Kind.TEXT) > self._count(row, Kind.NUMBER)

    def _is_solid(self, row: Row) -> bool:
        return (
            not row.is_comment
            and len(row.cells) >= self._width >= row.filled
            and not self._is_worded(row)
            and 2 * self._count(row, Kind.NUMBER) >= len(self._numeric)
        )

    def _fits(self, row: Row) -> bool:
        return max(self._width - 1, 1) <= row.filled <= max(self._length, self._width)

    def read(self, has_header: bool | None) -> Head:
        rows = self._rows
        solid = next(
            (at for at, row in enumerate(rows) if self._is_solid(row)), rows.index(self._sample[0])
        )
        at = None if has_header is False else self._header_at(solid, bool(has_header))
        if at is None:
            start = solid
            while start and self._could_be_data(rows[start - 1], has_header is False):
                start -= 1
            return Head(self._width, None, rows[start:], [])
        start = at + 1
        while start < len(rows) and self._is_annotation(rows[start], rows[at]):
            start += 1
        names = trimmed(rows[at].cells)
        if rows[at].is_comment:
            names = [names[0].lstrip("# "), *names[1:]] if names[0].strip("#") else names[1:]
        if len(names) == self._width - 1:
            names = ["", *names]
        aside = [row.cells[0] or f"line {row.number}" for row in rows[at + 1 : start]]
        return Head(max(self._width, len(names)), names, rows[start:], aside)

    def _could_be_data(self, row: Row, is_headless: bool) -> bool:
        if row.filled < 2 or (row.is_comment and row.filled != self._width):
            return False
        return Kind.TEXT not in row.kinds[1:] or (is_headless and row.filled == self._width)

    def _is_annotation(self, row: Row, header: Row) -> bool:
        label = row.cells[0].casefold()
        if label in _ANNOTATION_ROWS:  # TIME could be a gene, but not among these columns
            return (
                label != "time"
                or (row.cells[0] == "TIME" and "GWEIGHT" in header.cells)
                or not self._is_solid(row)
                or not row.cells[1]
            )
        return (
            self._is_worded(row)
            and not row.is_comment
            and (not label or label[0] in "([" or label.startswith("unit"))
        )

    def _header_at(self, solid: int, is_certain: bool) -> int | None:
        above = list(enumerate(self._rows[:solid]))
        worded = [(at, row) for at, row in above if self._is_worded(row) and not row.is_comment]
        fitting = [(at, row) for at, row in worded if self._fits(row)]
        for choice in (
            [
                at
                for at, row in fitting
                if row.filled >= self._width and row.cells[0] and names_ids(row.cells[0])
            ],
            [at for at, row in fitting if row.filled >= self._width and not row.cells[0]],
            [at for at, row in fitting if row.filled >= self._width][-1:],
            [at for at, _ in fitting][-1:],
        ):
            if choice:
                return choice[0]
        before = self._rows[solid - 1] if solid else None
        if before and before.is_comment and Kind.NUMBER not in before.kinds[1:]:
            names = before.filled - (not before.cells[0].strip("#"))
            if (
                names == self._width > 1
                and self._sample[0].cells[0]
                and "\t" not in before.cells[0]
            ):
                return solid - 1
        if before and not before.is_comment and before.filled == self._width - 1 > 1:
            is_short = before.kinds[0] is Kind.NUMBER and self._sample[0].kinds[0] is Kind.TEXT
            if is_short or is_certain:
                return solid - 1
        return solid if is_certain or self._is_numeric_header(solid) else None

    def _is_numeric_header(self, at: int) -> bool:
        """Columns may be named for times or doses, or numbered as pandas does."""
        row, below = self._rows[at], self._rows[at + 1 :]
        cells = trimmed(row.cells)
        if not below:
            return False
        margin = next(
            n for n in range(len(cells)) if any(r.cells[n:] and r.cells[n] for r in (row, *below))
        )
        first, names = cells[margin], cells[margin + 1 :]
        if self._known and self._known <= set(cells):
            return True
        has_ids = all(r.cells[margin:] and r.cells[margin] for r in below)
        is_text = Kind.TEXT in (r.kinds[margin] for r in below if r.cells[margin:])
        if names_ids(first) and (first or (has_ids and (is_text or len(set(names)) == len(names)))):
            return True
        fractional = all(
            any("." in c or "," in c for c in r.cells[margin + 1 :]) for r in below[:5]
        )
        if len(cells) < 3 or not all(name.isdigit() for name in names) or not fractional:
            return False
        if cells[margin:] == [str(n) for n in range(len(names) + 1)]:
            return True
        numbers = list(map(int, names))
        if len(below) >= 3 and len(numbers) >= 3 and numbers == sorted(set(numbers)):
            raise InputError(
                f"{self._name}, line {row.number} may be a header of numbers or a row of data; "
                "say which with --header or --no-header"
            )
        return False
