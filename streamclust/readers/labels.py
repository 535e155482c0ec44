"""Tables that give IDs their labels, as people and spreadsheets save them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Self

import numpy as np

from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError, UsageError
from streamclust.readers.delimited import cells_of, trimmed
from streamclust.readers.source import LONGEST_LINE, Source
from streamclust.runtime.accountant import Line
from streamclust.store.id_table import IdTable, in_hash_order
from streamclust.store.runs import Sorter

LAYOUT_ROWS = 60  # enough to outvote a title
_ROWS_AT_ONCE = 4096
_ID_NAMES = ("id", "gene", "gene_id", "geneid")


def id_in(cell: str) -> str:
    """People paste whole headers."""
    return "".join(cell.lstrip("> ").split(None, 1)[:1])


def _separator(lines: Sequence[str]) -> str | None:
    """The first that most lines have outside quotes; None for blanks."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in lines]
    return next((s for s in "\t;," if 2 * sum(s in line for line in lines) >= len(lines)), None)


def table_rows(
    source: Source, line: Line, longest: int = LONGEST_LINE
) -> Iterator[tuple[int, list[str]]]:
    lines = ((n, text) for n, text in source.lines(line, longest) if text.strip("\t;, "))
    first = list(islice(lines, LAYOUT_ROWS))
    if first and all(text.startswith(">") == (n % 2 == 0) for n, (_, text) in enumerate(first[:2])):
        raise InputError(f"{source.name} looks like FASTA, not a table of labels")
    separator = _separator([text for _, text in first if not text.startswith("#")])
    for number, text in chain(first, lines):
        if cells := trimmed(cells_of(text, separator, source.name, number)):
            yield number, cells


def _layout(name: str, rows: list[list[str]], column: str | None) -> tuple[int, int, int, int]:
    """The first row of data, the width of the table, and the columns of the ID and the label."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("#"))
    if not widths:
        raise InputError(f"{name} needs two columns: an ID and a label")
    width = max(widths, key=lambda size: (widths[size], size))
    margin = next(n for n in range(width) if any(row[n:] and row[n] for row in rows))
    if column is None and width - margin == 2:
        top = [row for row in rows if len(row) == width][:1]
        swapped = any("".join(row[margin + 1 :]).casefold() in _ID_NAMES for row in top)
        return 0, width, margin + swapped, margin + (not swapped)
    for number, row in enumerate(rows):
        names = [""] * (width - len(row)) + row if len(row) == width - 1 else row  # R's row names
        names = [cell.lstrip("# ").casefold() for cell in names]
        if column is not None and column.casefold() in names:
            others = [at for at in range(margin, len(names)) if names[at] != column.casefold()]
            named = (
                names.index(name)
                for name in _ID_NAMES
                if name in names and name != column.casefold()
            )
            ids = next(named, others[0] if others else margin)
            return number + 1, max(width, len(names)), ids, names.index(column.casefold())
    header = ", ".join(next(row for row in rows if len(row) >= width - 1)[margin:])
    problem = f"has no column {column}" if column else f"has {width - margin} columns"
    raise UsageError(f"{name} {problem}; choose one with --label-column: {header}")


def labelled_rows(
    name: str, rows: Iterator[tuple[int, list[str]]], column: str | None
) -> Iterator[tuple[int, str, str]]:
    """Each row's line, ID and label."""
    first = list(islice(rows, LAYOUT_ROWS))
    start, width, id_at, label_at = _layout(name, [cells for _, cells in first], column)
    in_table = False  # above it, a title may have any number of cells
    for number, cells in chain(first[start:], rows):
        if len(cells) > width and in_table and not cells[0].startswith("#"):
            raise InputError(
                f"{name}, line {number}: {len(cells)} cells where {width} are expected; "
                "quote a label that holds the separator"
            )
        if max(id_at, label_at) < len(cells) <= width and cells[label_at] and cells[id_at]:
            in_table = True
            yield number, cells[id_at], cells[label_at].replace("\t", " ")


class Labels:
    """It holds `room` bytes of them; `line` pays for putting the rest on disk, and for joins."""

    def __init__(self, sorter: Sorter, room: int, line: Line) -> None:
        self._sorter, self._line = sorter, line
        self._name, self._table = "", IdTable(sorter.scratch, room, line)

    def read(self, source: Source, column: str | None, line: Line, of_rows: bool) -> Self:
        """The ID of a row is a whole cell, and that of a sequence its first word."""
        self._name = source.name
        labelled = labelled_rows(source.name, table_rows(source, line), column)
        while some := list(islice(labelled, _ROWS_AT_ONCE)):
            ids = [(cell if of_rows else id_in(cell)).encode() for _, cell, _ in some]
            lines, labels = np.array([row[0] for row in some]), [row[2].encode() for row in some]
            self._table.add(ids, Batch({"line": lines}, {"label": Ragged.of(labels)}))
        self._table.merge_runs(self._sorter)
        return self

    def joined(self, pieces: Iterable[Batch], ids: str, labels: str) -> Iterator[Batch]:
        """Records by rising number, with the labels of the column `ids` in the column `labels`."""

        def labelled(piece: Batch) -> Batch:
            return piece.with_ragged(**{labels: Ragged.of(self.of(piece.ragged[ids].tolist()))})

        if self._table.is_held:
            return map(labelled, pieces)
        by_hash = in_hash_order(pieces, ids, self._sorter, self._line)
        return self._sorter.sort(map(labelled, by_hash), ["number"], self._line)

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
