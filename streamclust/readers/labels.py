"""Tables that give IDs their labels, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError, UsageError
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.store.id_table import IdTable

_LAYOUT_ROWS = 60  # enough to outvote a title
_ROWS_AT_ONCE = 4096


def id_in(cell: str) -> str:
    """People paste whole headers."""
    return "".join(cell.lstrip("> ").split(None, 1)[:1])


def _separator(lines: Sequence[str]) -> str | None:
    """The first that most lines have outside quotes; None for blanks."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in lines]
    return next((s for s in "\t;," if 2 * sum(s in line for line in lines) >= len(lines)), None)


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split(separator)
    if '"' in line:
        try:
            [cells] = csv.reader(
                [line], delimiter=separator or " ", skipinitialspace=True, strict=True
            )
        except csv.Error:
            # Between tabs a stray quote is just a character, unless it opens a later cell.
            if separator != "\t" or any(c.startswith('"') and c.count('"') == 1 for c in cells[1:]):
                raise
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _rows(source: Source, line: Line) -> Iterator[tuple[int, list[str]]]:
    lines = ((n, text) for n, text in source.lines(line) if text.strip("\t;, "))
    first = list(islice(lines, _LAYOUT_ROWS))
    if first and all(text.startswith(">") == (n % 2 == 0) for n, (_, text) in enumerate(first[:2])):
        raise InputError(f"{source.name} looks like FASTA, not a table of labels")
    separator = _separator([text for _, text in first if not text.startswith("#")])
    for number, text in chain(first, lines):
        try:
            yield number, _cells(text, separator)
        except csv.Error:
            raise InputError(f"{source.name}, line {number}: a quote is not closed") from None


def _layout(name: str, rows: list[list[str]], column: str | None) -> tuple[int, int, int, int]:
    """The first row of data, the width of the table, and the columns of the ID and the label."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("#"))
    if not widths:
        raise InputError(f"{name} needs two columns: an ID and a label")
    width = max(widths, key=lambda size: (widths[size], size))
    margin = next(n for n in range(width) if any(row[n:] and row[n] for row in rows))
    if column is None and width - margin == 2:
        swapped = any(row[margin + 1 :] in (["id"], ["ID"], ["Id"]) for row in rows[:5])
        return 0, width, margin + swapped, margin + (not swapped)
    for number, row in enumerate(rows):
        names = [""] * (width - len(row)) + row if len(row) == width - 1 else row  # R's row names
        names = [cell.lstrip("# ").casefold() for cell in names]
        if column is not None and column.casefold() in names:
            ids = names.index("id") if "id" in names else margin
            return number + 1, max(width, len(names)), ids, names.index(column.casefold())
    header = ", ".join(next(row for row in rows if len(row) >= width - 1)[margin:])
    problem = f"has no column {column}" if column else f"has {width - margin} columns"
    raise UsageError(f"{name} {problem}; choose one with --label-column: {header}")


class Labels:
    def __init__(self, source: Source, column: str | None, table: IdTable, line: Line) -> None:
        self._name, self._table = source.name, table
        rows = _rows(source, line)
        first = list(islice(rows, _LAYOUT_ROWS))
        start, width, id_at, label_at = _layout(source.name, [cells for _, cells in first], column)
        labelled = self._labelled(chain(first[start:], rows), width, id_at, label_at)
        while some := list(islice(labelled, _ROWS_AT_ONCE)):
            numbers, ids, labels = zip(*some, strict=True)
            table.add(ids, Batch({"line": np.array(numbers)}, {"label": Ragged.of(labels)}))

    def _labelled(
        self, rows: Iterator[tuple[int, list[str]]], width: int, id_at: int, label_at: int
    ) -> Iterator[tuple[int, bytes, bytes]]:
        in_table = False  # above it, a title may have any number of cells
        for number, cells in rows:
            if len(cells) > width and in_table and not cells[0].startswith("#"):
                raise InputError(
                    f"{self._name}, line {number}: {len(cells)} cells where {width} are expected; "
                    "quote a label that holds the separator"
                )
            if max(id_at, label_at) < len(cells) <= width and cells[label_at] and cells[id_at]:
                in_table = True
                yield (
                    number,
                    id_in(cells[id_at]).encode(),
                    cells[label_at].replace("\t", " ").encode(),
                )

    def of(self, ids: Sequence[bytes]) -> list[bytes]:
        """Empty where an ID has none."""
        found = dict.fromkeys(ids, b"")
        for rows in self._table.near(list(found)):
            columns = (rows.ragged[name].tolist() for name in ("id", "label"))
            for name, label, line in zip(*columns, rows.fields["line"].tolist(), strict=True):
                if (known := found.get(name)) == b"":
                    found[name] = label
                elif known is not None and known != label:
                    raise InputError(
                        f"{self._name}, line {line}: {name.decode()} is labelled both "
                        f"{known.decode()} and {label.decode()}"
                    )
        return [found[name] for name in ids]
