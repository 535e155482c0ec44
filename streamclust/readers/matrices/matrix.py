"""What every format's reader is given, and what it gives."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from streamclust.arrays import Array, offsets_of
from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError, UsageError
from streamclust.packing import take_columns
from streamclust.readers.records import ONE_CELL
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.memory import Cap
from streamclust.store.folder import PartFolder

LINE = "line"  # the field that says where a row stands in its file, from 1
PIECE_VALUES, PIECE_ROWS = 1 << 16, 1 << 13


@dataclass(frozen=True)
class Layout:
    """The user's word on how a file is laid out. None leaves it to the reader."""

    columns: Sequence[str] | None = None
    id_column: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    na_values: Sequence[str] = ()
    decimal: str | None = None
    dataset: str | None = None
    transpose: bool = False


@dataclass(frozen=True)
class Columns:
    """The value columns that a job works on."""

    names: list[str]  # positions from 1, if the file names none
    named: bool
    of_file: int  # how many the file had, with those that were dropped

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Reading:
    layout: Layout
    encoding: str | None
    expected: Columns | None  # those of a store, or of an earlier input
    cap: Cap
    scratch: PartFolder
    accountant: Accountant
    line: Line
    files: ExitStack  # closes what a reader opens
    rows_before: int = 0  # in a store that these rows join
    in_float64: bool = False  # as the rows of that store are

    def check_width(self, name: str, width: int) -> None:
        if width > self.cap.widest_row:
            raise InputError(
                f"{name} has more than the {self.cap.widest_row:,} columns that this --memory "
                "allows (512 for each 1M, up to a million)"
            )


@dataclass(frozen=True)
class Matrix:
    """Pieces hold packed rows, with NaN where a value is missing. An ID may be empty."""

    name: str
    width: int
    column_names: list[str] | None
    dtype: np.dtype[np.floating]
    pieces: Iterator[Batch]
    rows: int | None = None  # if the file says
    memory: int = 0  # beside its pieces
    id_column: str | None = None
    set_aside: list[str] = field(default_factory=list)
    is_table: bool = False  # whose rows are lines

    @property
    def columns(self) -> Columns:
        names = self.column_names or [str(number) for number in range(1, self.width + 1)]
        return Columns(names, self.column_names is not None, self.width)

    def taking(self, places: Sequence[int]) -> "Matrix":
        if list(places) == list(range(self.width)):
            return self
        chosen, names, kept = np.array(places), self.columns.names, set(places)
        return replace(
            self,
            width=len(places),
            column_names=self.column_names and [names[place] for place in places],
            pieces=(
                piece.with_ragged(data=take_columns(piece.ragged["data"], self.width, chosen))
                for piece in self.pieces
            ),
            set_aside=[*self.set_aside, *(n for at, n in enumerate(names) if at not in kept)],
        )

    def matching(self, expected: Columns) -> "Matrix":
        """By name if both have names, a repeated name in its turn; and else by position."""
        if expected.named and self.column_names is not None:
            places = {key: place for place, key in enumerate(_in_turn(self.column_names))}
            if absent := [key[0] for key in _in_turn(expected.names) if key not in places]:
                more = " a second time" * (absent[0] in self.column_names)
                more += f" (nor {len(absent) - 1:,} more)" if absent[1:] else ""
                alike = (name for name in self.column_names if name.lower() == absent[0].lower())
                more += "".join(f"; case counts, and it has {n}" for n in set(alike) - {absent[0]})
                raise InputError(f"{self.name} has no column {absent[0]}{more}")
            return self.taking([places[key] for key in _in_turn(expected.names)])
        if not expected.named and self.width == expected.of_file:
            return self.taking([int(name) - 1 for name in expected.names])
        if self.width != len(expected):
            raise InputError(
                f"{self.name} has a width of {self.width:,} where {len(expected):,} is "
                "expected, and no names to match them by"
            )
        return self


def _in_turn(names: Iterable[str]) -> Iterator[tuple[str, int]]:
    seen = Counter[str]()
    for name in names:
        seen[name] += 1
        yield name, seen[name]


def find_columns(wanted: Iterable[str], names: Sequence[str], file: str, option: str) -> list[int]:
    """Each is a name, a position from 1, or a range of positions such as 3-10 or 3-."""
    places, by_name = list[int](), {name: at for at, name in reversed(list(enumerate(names)))}
    for item in wanted:
        if item in by_name:
            places.append(by_name[item])
            continue
        span = re.fullmatch(r"([0-9]+)(-([0-9]*))?", item)
        first, last = (
            (int(span[1]), int(span[3] or len(names) if span[2] else span[1])) if span else (0, 0)
        )
        if not 1 <= first <= last <= len(names):
            known = ", ".join(filter(None, names[:8])) or f"1 to {len(names)}"
            raise UsageError(
                f"{option}: {file} has no column {item}; it has {known}{', ...' * (len(names) > 8)}"
            )
        places += range(first - 1, last)
    return list(dict.fromkeys(places))


def headers_of(ids: Sequence[str]) -> Ragged:
    """Each ID and a line feed. Tabs and line ends inside become spaces, and shift no table."""
    text = "\n".join([*ids, ""])
    if "\t" in text or "\r" in text or text.count("\n") != len(ids):
        text = "".join(f"{name.translate(ONE_CELL)}\n" for name in ids)
    values = np.frombuffer(text.encode(errors="replace"), np.uint8)
    return Ragged(values, np.append(0, np.flatnonzero(values == ord("\n")) + 1))


def numbers_as_headers(first: int, stop: int) -> Ragged:
    numbers, powers = np.arange(first, stop)[:, None], 10 ** np.arange(len(str(stop)))[::-1]
    letters = np.full((stop - first, len(powers) + 1), ord("\n"), np.uint8)
    letters[:, :-1] = numbers // powers % 10 + ord("0")
    shown = np.ones(letters.shape, bool)
    shown[:, :-2] = numbers >= powers[:-1]
    return Ragged(letters[shown], offsets_of(shown.sum(axis=1)))


def piece_of(lines: Array, ids: Sequence[str] | None, data: Ragged) -> Batch:
    blank = Ragged(np.full(len(lines), ord("\n"), np.uint8), np.arange(len(lines) + 1))
    return Batch({LINE: lines}, {"header": blank if ids is None else headers_of(ids), "data": data})


def stored_dtype(dtype: np.dtype[np.generic], name: str) -> np.dtype[np.floating]:
    """The smaller of float32 and float64 that loses nothing."""
    if dtype.kind not in "biuf":
        raise InputError(f"{name} holds {dtype}, not real numbers")
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)
