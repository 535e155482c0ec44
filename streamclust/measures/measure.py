"""What the algorithms ask of a measure. Closeness is higher for nearer records."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from streamclust.arrays import Array, group_bounds
from streamclust.batch import Ragged, Rows
from streamclust.runtime.memory import Needs
from streamclust.runtime.portable import Bulk

NOBODY = -1


@dataclass(frozen=True)
class Side:
    """One side of a comparison: records in a measure's own form. Subsets share `values`."""

    values: Array
    starts: Array
    lengths: Array
    numbers: Array
    groups: Array

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows) -> "Side":
        columns = self.starts, self.lengths, self.numbers, self.groups
        return Side(self.values, *(column[rows] for column in columns))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Side, (Bulk(self.values), self.starts, self.lengths, self.numbers, self.groups)

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def in_groups(self, groups: Array) -> "Side":
        return replace(self, groups=groups)

    def after_everything(self) -> "Side":
        """As queries, which may match a candidate of any number."""
        return replace(self, numbers=np.full(len(self), np.iinfo(np.int64).max))


NO_SIDE = Side(np.empty(0, np.uint8), *np.empty((4, 0), np.int64))


class Best(NamedTuple):
    """Per record, the nearest candidate so far."""

    closeness: Array
    numbers: Array

    @staticmethod
    def none(count: int) -> "Best":
        return Best(np.full(count, -np.inf), np.full(count, NOBODY, np.int64))

    def improve(self, rows: Array, found: "Best") -> Array:
        """Take what is closer, or as close and earlier. Returns which of `found` were taken."""
        closeness, numbers = self.closeness[rows], self.numbers[rows]
        tied = (found.closeness == closeness) & (found.numbers < numbers)
        better: Array = (found.closeness > closeness) | tied
        taken = np.flatnonzero(better)
        self.closeness[rows[taken]] = found.closeness[taken]
        self.numbers[rows[taken]] = found.numbers[taken]
        return better

    def improve_by_any(self, rows: Array, found: "Best") -> None:
        """As `improve`, where a row may have several finds."""
        order = np.lexsort((found.numbers, -found.closeness, rows))
        best = order[group_bounds(rows[order])[:-1]]
        self.improve(rows[best], Best(found.closeness[best], found.numbers[best]))


class Measure(Protocol):
    name: str  # of its column in the tables
    engine: str
    advice: str  # for an exact search that will take hours
    needs: Needs
    work_per_second: float  # roughly, in products of lengths: it sizes the threads' jobs

    def working_memory(self, sizes: Array, /) -> Array:
        """Per record, the bytes that `prepare` takes, from those of its data."""

    def prepare(self, data: Ragged, numbers: Array, groups: Array) -> Side: ...

    def nearest(self, records: Side, candidates: Side, spans: Array) -> Best:
        """Each record's nearest candidate with a lower number, the lowest among equals.

        A row of `spans` is (first record, stop, first candidate, stop): only these meet. Within a
        span each side is longest first. Called from several threads at once.
        """

    def above(self, threshold: float) -> "Measure":
        """The same measure, free to pass over pairs that provably fail this threshold."""

    def own(self, records: Side) -> Array:
        """Each record's closeness to itself."""

    def passes(self, closeness: Array, threshold: float) -> Array: ...

    def lowest_passing(self, threshold: float) -> float: ...

    def may_pass(self, records: Side, threshold: float) -> Array:
        """False only for records that provably pass with no other."""

    def reported(self, closeness: Array) -> Array:
        """Closeness as the tables show it."""
