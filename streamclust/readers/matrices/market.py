"""Matrix Market files, alone or as the folder that 10x Genomics writes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from streamclust.arrays import Array, offsets_of
from streamclust.errors import InputError
from streamclust.packing import Entries
from streamclust.readers.matrices.matrix import Matrix, Reading
from streamclust.readers.matrices.transposing import gathered_rows, gathering_memory, sort_entries
from streamclust.readers.source import Source

MAGIC = b"%%matrixmarket"
GENE_EXPRESSION = "Gene Expression"

_MIRRORS = {"general": 0, "symmetric": 1, "skew-symmetric": -1}
Stretches = Iterator[tuple[int, list[str]]]


def matrix_in(folder: Path) -> Path | None:
    found = sorted(folder.glob("*matrix.mtx*"))
    if len({path.name.split(".mtx")[0] for path in found}) > 1:
        raise InputError(f"{folder} holds several matrices; name one, such as {found[0].name}")
    return found[0] if found else None


def _beside(path: Path, *names: str) -> Path | None:
    """GEO puts a sample's name before those of the three files."""
    prefix, is_matrix, _ = path.name.partition("matrix.mtx")
    candidates = (
        path.with_name(f"{prefix}{name}.tsv{suffix}")
        for name in names
        for suffix in ("", ".gz", ".bz2", ".xz", ".zst")
    )
    return next(filter(Path.is_file, candidates), None) if is_matrix else None


class _Names:
    """A file with a line for each row or column."""

    def __init__(self, path: Path, count: int, reading: Reading) -> None:
        self._source, self._count = Source(path, reading.encoding), count
        self._lines = (
            text.split("\t") for _, text in self._source.lines(reading.line) if text.strip()
        )

    def rows(self, start: int, stop: int) -> list[list[str]]:
        rows = list(islice(self._lines, stop - start))
        if len(rows) < stop - start or (stop == self._count and next(self._lines, None)):
            raise InputError(
                f"{self._source.name} should have {self._count:,} lines, as the matrix says"
            )
        return rows

    def ids(self, start: int, stop: int) -> list[str]:
        return [row[0].strip() for row in self.rows(start, stop)]


def only_genes(matrix: Matrix, kinds: list[str]) -> Matrix:
    """Antibody and guide counts are on another scale, and scanpy leaves them out too."""
    genes = [at for at, kind in enumerate(kinds) if kind == GENE_EXPRESSION]
    return matrix.taking(genes) if genes else matrix


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("%")


def _head(stretches: Stretches) -> tuple[list[str], int, str, Stretches]:
    """The banner's words; the line of sizes, after its number; and what follows."""
    banner: list[str] = []
    for first, lines in stretches:
        banner = banner or "".join(lines[:1]).lower().split()
        for at, line in enumerate(lines):
            if _is_content(line):
                rest = first + at + 1, lines[at + 1 :]
                return banner, first + at, line, chain([rest], stretches)
    return banner, 2, "", stretches


def read_market(source: Source, reading: Reading) -> Matrix:
    name, (banner, number, text, body) = source.name, _head(source.stretches(reading.line))
    sizes = [int(word) if word.isdecimal() and len(word) < 13 else -1 for word in text.split()]
    if len(banner) != 5 or banner[3] == "complex" or banner[4] not in _MIRRORS:
        raise InputError(
            f"{name} is a kind of Matrix Market file that is not read: {' '.join(banner[1:])}"
        )
    if len(sizes) != 2 + (banner[2] == "coordinate") or min(sizes) < 0:
        raise InputError(f"{name}, line {number}: a Matrix Market file has its sizes here")

    if _MIRRORS[banner[4]] and sizes[0] != sizes[1]:
        raise InputError(f"{name}, line {number}: a {banner[4]} matrix must be square")
    path = Path(source.path)
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features", "genes")
    count, width = sizes[1::-1] if barcodes else sizes[:2]
    reading.check_width(name, width)
    entries = _entries(name, body, sizes, banner)
    if barcodes:
        entries = (Entries(columns, rows, values) for rows, columns, values in entries)
    genes = _Names(features, width, reading).rows(0, width) if barcodes and features else []
    ids = _Names(barcodes, count, reading).ids if barcodes else lambda *_: None
    dtype = np.dtype(np.float64)
    pieces = gathered_rows(sort_entries(entries, reading), (count, width), dtype, ids)
    matrix = Matrix(
        name, width, None, dtype, pieces, count, source.memory + gathering_memory(reading)
    )
    symbols = [row[min(len(row), 2) - 1].strip() for row in genes]
    matrix = replace(
        matrix, column_names=symbols or None, id_column=barcodes.name if barcodes else None
    )
    return only_genes(matrix, ["".join(row[2:3]).strip() for row in genes])


def _parsed(lines: list[str], width: int) -> Array | None:
    try:
        table = np.loadtxt(lines, comments="%", ndmin=2)
    except ValueError:
        return None
    return table if table.shape[1] == width else None


def _content_numbers(first: int, lines: list[str]) -> list[int]:
    return [number for number, line in enumerate(lines, first) if _is_content(line)]


def _table(name: str, first: int, lines: list[str], width: int) -> Array:
    if (table := _parsed(lines, width)) is not None:
        return table
    numbers = _content_numbers(first, lines)
    wrong = next(n for n in numbers if _parsed([lines[n - first]], width) is None)
    raise InputError(f"{name}, line {wrong}: expected {width} numbers")


def _entries(name: str, body: Stretches, sizes: list[int], banner: list[str]) -> Iterator[Entries]:
    is_array, mirror, count = len(sizes) == 2, _MIRRORS[banner[4]], 0
    # An array comes column by column, from the diagonal down if it is mirrored.
    heights = sizes[0] - (np.arange(sizes[1] * is_array) + (mirror < 0)) * abs(mirror)
    starts = offsets_of(heights)
    for first, lines in body:
        if not any(map(_is_content, lines)):
            continue
        table = _table(name, first, lines, 1 if is_array else 2 + (banner[3] != "pattern"))
        if is_array:
            cells = count + np.arange(len(table))
            columns = starts.searchsorted(cells, "right") - 1
            places = np.column_stack(
                [sizes[0] - (starts[np.minimum(columns + 1, sizes[1])] - cells), columns]
            )
        else:
            places = table[:, :2] - 1
        inside = (places >= 0) & (places < sizes[:2]) & (places == np.floor(places))
        if not inside.all():
            number = _content_numbers(first, lines)[inside.all(axis=1).argmin()]
            raise InputError(f"{name}, line {number}: the cell is outside the matrix")
        rows, columns = places.T.astype(np.int64)
        values = np.ones(len(table)) if banner[3] == "pattern" else table[:, -1]
        count += len(table)
        yield Entries(rows, columns, values)
        if mirror:
            off = rows != columns
            yield Entries(columns[off], rows[off], mirror * values[off])
    if count != (promised := starts[-1] if is_array else sizes[2]):
        raise InputError(f"{name} has {count:,} entries, but says that it has {promised:,}")
