"""Genes' categories: GMT, SGD's GO slim mapping, or a table of genes and categories."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from streamclust.arrays import Array, distinct
from streamclust.batch import Batch
from streamclust.errors import InputError
from streamclust.readers.labels import LAYOUT_ROWS, labelled_rows, table_rows
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import MIB
from streamclust.store.id_table import IdTable

Rows = Iterator[tuple[int, list[str]]]

_LONGEST_SET = 2 * MIB  # characters
_CATEGORY_BYTES = 250  # beside its name
_TERM, _WEIGHT = r"GO:\d+", re.compile(r",\s*[-+]?[\d.]+$")
_SGD_ID = re.compile(r"(SGD:)?S\d{9}")


@lru_cache(1024)
def _categories(cell: str) -> list[str]:
    """R writes NA for a gene with none, and some tools list a gene's GO terms in one cell."""
    if cell in ("NA", "nan", "NaN", "#N/A"):
        return []
    return re.findall(_TERM, cell) if re.fullmatch(rf"({_TERM}[\s,;|]*)+", cell) else [cell]


def _is_sgd(rows: list[list[str]]) -> bool:
    fits = sum(
        len(row) > 4 and bool(_SGD_ID.fullmatch(row[2])) and row[3] in ("C", "F", "P")
        for row in rows
    )
    return 2 * fits > len(rows)


def _is_gmt(name: str, rows: list[list[str]]) -> bool:
    """Its rows are of many lengths, and each names another set."""
    lengths = {len(row) for row in rows if len(row) > 2}
    is_ragged = len(lengths) > 1 and max(lengths) > 3 and len({row[0] for row in rows}) == len(rows)
    is_undescribed = all(len(row) > 3 and re.match(r"na$|$|https?:", row[1], re.I) for row in rows)
    return ".gmt" in name.lower() or is_ragged or (is_undescribed and bool(rows))


def _sgd_pairs(rows: Rows) -> Iterator[tuple[str, str]]:
    """A gene is known by its systematic name and by its standard one."""
    for _, row in rows:
        if len(row) > 4 and _SGD_ID.fullmatch(row[2]):
            category = f"{row[4]} ({''.join(row[5:6]) or row[3]})"
            yield from ((gene, category) for gene in dict.fromkeys(row[:2]) if gene)


class Annotations:
    """The categories' names stay in memory, within `room`; the genes go to the table."""

    def __init__(
        self, source: Source, column: str | None, table: IdTable, line: Line, room: int
    ) -> None:
        self.name, self._table, self._room = source.name, table, room
        self.categories: dict[str, int] = {}
        rows = table_rows(source, line, _LONGEST_SET)
        first = list(islice(rows, LAYOUT_ROWS))
        sample = [cells for _, cells in first if not cells[0].startswith("#")]
        rows = chain(first, rows)
        pairs: Iterator[tuple[str, str]]
        if column is None and _is_sgd(sample):
            pairs = _sgd_pairs(rows)
        elif column is None and _is_gmt(source.name, sample):
            sets = (row for _, row in rows if not row[0].startswith("#"))
            pairs = ((_WEIGHT.sub("", gene), row[0]) for row in sets for gene in row[2:] if gene)
        else:
            labelled = labelled_rows(source.name, rows, column)
            pairs = (
                (gene, category) for _, gene, cell in labelled for category in _categories(cell)
            )
        while some := list(islice(pairs, 4096)):
            numbers = np.array([self._number(category) for _, category in some])
            table.add([gene.encode() for gene, _ in some], Batch({"category": numbers}, {}))

    def _number(self, category: str) -> int:
        if category not in self.categories:
            self.categories[category] = len(self.categories)
            self._room -= _CATEGORY_BYTES + 2 * len(category)
            if self._room < 0:
                raise InputError(
                    f"{self.name} has more than the {len(self.categories):,} categories "
                    "that this --memory allows"
                )
        return self.categories[category]

    def of(self, ids: Sequence[bytes]) -> Array:
        """Distinct pairs of a place among the IDs and a category, as two columns."""
        places: dict[bytes, list[int]] = {}
        for place, name in enumerate(ids):
            places.setdefault(name, []).append(place)
        pairs = [np.empty(0, np.int64)]
        for rows in self._table.near(list(places)):
            found = zip(rows.ragged["id"].tolist(), rows.fields["category"].tolist(), strict=True)
            keys = (
                place << 32 | category for name, category in found for place in places.get(name, ())
            )
            pairs.append(np.fromiter(keys, np.int64))
        return np.column_stack(np.divmod(distinct(np.concatenate(pairs)), 1 << 32))
