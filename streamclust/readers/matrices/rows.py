"""Matrices as one stream of clean rows, with the same columns."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError
from streamclust.packing import Entries, take_columns, unpack
from streamclust.readers.matrices.cleaning import BadCellError, Transforms, clean
from streamclust.readers.matrices.formats import Origin, open_matrix
from streamclust.readers.matrices.matrix import LINE, Columns, Matrix, Reading, numbers_as_headers
from streamclust.readers.matrices.vocabulary import SUMMARY_ROW
from streamclust.readers.records import Parsed, Records, Rejection, nothing_usable
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import MIB

_INPUT = "input"
_MOST_NAMED = 20  # of the columns set aside


def name_of(origin: Origin) -> str:
    return str(origin) if isinstance(origin, Path) else origin.name


class Rows(Records):
    columns: Columns

    def __init__(
        self, origins: Sequence[Origin], reading: Reading, transforms: Transforms, metric: str
    ) -> None:
        """Rows that have no distance under the metric are rejected."""
        super().__init__(list(map(name_of, origins)), self._parse())
        self._origins = [copy(each) if isinstance(each, Source) else each for each in origins]
        self._reading, self.transforms, self._metric = reading, transforms, metric
        self._seen = self._filled = 0
        self._set_aside: dict[str, None] = {}
        self._ahead.append(next(self._stream))
        self._by_means = _share_of_means(self._ahead[0].records.ragged["data"], len(self.columns))

    def _open(self, origin: Origin, expected: Columns | None, files: ExitStack) -> Matrix:
        matrix = open_matrix(origin, replace(self._reading, expected=expected, files=files))
        matrix = matrix.matching(expected) if expected else matrix
        self._set_aside |= dict.fromkeys(matrix.set_aside)
        return matrix

    def _read(self) -> Iterator[Batch]:
        """Every input's rows, under the first one's columns."""
        for number, origin in enumerate(self._origins):
            with ExitStack() as files:
                matrix = self._open(
                    origin, self.columns if number else self._reading.expected, files
                )
                if not number:
                    self._first, self.columns = matrix, self._reading.expected or matrix.columns
                    is_exact = len(self._origins) == 1 and not self.transforms.change_values
                    is_exact &= not self._reading.in_float64
                    self.dtype = matrix.dtype if is_exact else np.dtype(np.float64)
                elif matrix.memory > self._reader_memory:
                    raise self._reading.cap.refusal(
                        8 * (matrix.memory - self._reader_memory), matrix.name
                    )
                before = self._seen
                for piece in matrix.pieces:
                    piece = self._numbered(piece, matrix.id_column is not None)
                    yield piece.with_fields(input=np.full(len(piece), number))
                if self._seen == before:
                    raise InputError(f"{matrix.name} has no rows")

    def _numbered(self, piece: Batch, has_ids: bool) -> Batch:
        """Rows with no IDs get their numbers, from 0."""
        first, self._seen = self._reading.rows_before + self._seen, self._seen + len(piece)
        data = piece.ragged["data"]
        piece = piece.with_ragged(
            data=Ragged(data.values.astype(self.dtype, copy=False), data.offsets)
        )
        if not has_ids:
            return piece.with_ragged(header=numbers_as_headers(first, first + len(piece)))
        return piece

    def _without_empty_columns(self, pieces: Iterator[Batch]) -> Iterator[Batch]:
        """Rows wait on disk until every column has shown a value, or the input ends."""
        first, columns = next(pieces), self.columns
        empty = _empty_columns(first, len(columns))
        if self._reading.expected or not empty.any():
            yield from chain([first], pieces)
            return

        def while_any_is_empty() -> Iterator[Batch]:
            yield first
            while empty.any() and (piece := next(pieces, None)):
                np.logical_and(empty, _empty_columns(piece, len(columns)), out=empty)
                yield piece

        scratch = self._reading.scratch
        line = self._reading.accountant.line(
            "input", "spool", "rows, until empty columns are known"
        )
        part = scratch.spool(while_any_is_empty(), _INPUT, line)
        if not len(kept := np.flatnonzero(~empty)):
            raise InputError(f"{self.names[0]} has no values: all are missing")
        self.columns = replace(columns, names=[columns.names[at] for at in kept])
        self._set_aside |= {f"{columns.names[at]} (empty)": None for at in np.flatnonzero(empty)}
        for piece in scratch.scan_all([part], line, MIB // 2):
            yield piece.with_ragged(data=take_columns(piece.ragged["data"], len(columns), kept))
        scratch.remove([part])
        yield from pieces

    def _parse(self) -> Generator[Parsed, None, None]:
        usable, first_rejections = set[int](), dict[str, Rejection]()
        for piece in self._without_empty_columns(self._read()):
            kept, rejections = self._cleaned(piece)
            usable.update(kept.fields[_INPUT][[0, -1]].tolist() if len(kept) else ())
            first_rejections = {row.source: row for row in rejections[::-1]} | first_rejections
            yield Parsed(Batch({}, kept.ragged), rejections)
        for number, name in enumerate(self.names):
            if number not in usable and name in first_rejections:
                raise nothing_usable(name, [first_rejections[name]])

    def _cleaned(self, piece: Batch) -> tuple[Batch, list[Rejection]]:
        inputs, lines = piece.fields[_INPUT], piece.fields[LINE]
        try:
            data, reasons, filled = clean(
                piece.ragged["data"],
                len(self.columns),
                self.transforms,
                self._metric,
                _misnamed(piece),
            )
        except BadCellError as error:
            place = f"{self.names[inputs[error.row]]}, "
            place += f"{'line' if self._first.is_table else 'row'} {lines[error.row]}"
            place += f" ({piece.ids()[error.row].decode()})"
            place += "" if error.column is None else f", column {self.columns.names[error.column]}"
            raise InputError(f"{place}: {error}") from None
        self._filled += filled
        piece, ids = piece.with_ragged(data=data), piece.ids() if reasons else []
        rejections = [
            Rejection(ids[row], self.names[inputs[row]], int(lines[row]), reason)
            for row, reason in sorted(reasons.items())
        ]
        if reasons:
            piece = piece[np.delete(np.arange(len(piece)), list(reasons))]
        return piece, rejections

    @property
    def _reader_memory(self) -> int:
        """Inputs that are not open yet get an allowance."""
        allowance = self._reading.cap.size // 6 if self._origins[1:] else 0
        return max(self._first.memory, min(allowance, 192 * MIB))

    @property
    def memory(self) -> int:
        return self._reader_memory + 4 * MIB + 100 * self._first.width

    @property
    def _files(self) -> list[Source]:
        return [origin for origin in self._origins if isinstance(origin, Source)]

    @property
    def can_be_reread(self) -> bool:
        return all(source.size is not None for source in self._files)

    def again(self, line: Line) -> "Rows":
        return Rows(self._origins, replace(self._reading, line=line), self.transforms, self._metric)

    def expected_count(self) -> int:
        if self._first.rows is not None or not self._files:
            return max(self._seen, (self._first.rows or 0) * len(self._origins))
        total = sum(source.size or source.consumed for source in self._files)
        return self._seen * total // max(sum(source.consumed for source in self._files), 1)

    @property
    def has_ids(self) -> bool:
        return self._first.id_column is not None

    @property
    def is_double(self) -> bool:
        return bool(self.dtype == np.float64)

    def figures(self) -> dict[str, Any]:
        return {
            "input": {
                "columns": len(self.columns),
                "named": self.columns.named,
                "id_column": self._first.id_column,
                "set_aside": list(self._set_aside)[:_MOST_NAMED],
                "set_aside_count": len(self._set_aside),
                "filled": self._filled,
                "variance_of_means": None
                if self.transforms.standardize or self._metric != "euclidean"
                else self._by_means,
            }
        }


def _misnamed(piece: Batch) -> dict[int, str]:
    """The rows to reject for their IDs, with the reasons."""
    headers = piece.ragged["header"]
    reasons = dict.fromkeys(np.flatnonzero(headers.lengths == 1).tolist(), "it has no ID")
    if headers.values.max() > ord("9"):  # or else they are all numbers
        for found in SUMMARY_ROW.finditer(headers.values.tobytes()):
            reasons[int(headers.offsets.searchsorted(found.start()))] = "it is a total or a counter"
    return reasons


def _empty_columns(piece: Batch, width: int) -> Array:
    data = piece.ragged["data"]
    if not np.isnan(data.values).any():
        return np.zeros(width, bool)
    entries = Entries.of(data, width)
    missing = np.bincount(entries.columns[np.isnan(entries.values)], minlength=width)
    empty: Array = missing == len(piece)
    return empty


def _share_of_means(data: Ragged, width: int) -> float | None:
    """How much of the first rows' variance lies in their means."""
    table = unpack(data[: min(max(MIB // 2 // width, 4), 1000)], width).astype(np.float64)
    if len(table) < 4 or width < 4 or not (total := table.var(axis=0).mean()):
        return None
    return round(float(table.mean(axis=1).var() / total), 3)
