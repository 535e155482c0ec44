"""Where a classifier's candidates come from, once for each batch of queries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.runtime.accountant import Line
from streamclust.store.folder import PartFolder
from streamclust.store.part import Part

LeaderPath: TypeAlias = dict[str, Array]  # per query, its leaders from level 1 down

_COLUMNS = ("header", "data")


@dataclass
class Candidates:
    """They stay in memory between batches if they fit, and are read again if not."""

    read: Callable[[LeaderPath, Line, bool], Iterator[Batch]]  # told whether it is the last time
    first_line: Line
    again_line: Line
    fits: Callable[[int, int], bool] | None  # takes bytes and records; None if it is known not to
    _held: list[Batch] | None = None
    _readings: int = 0

    def under(self, path: LeaderPath, last: bool) -> Iterator[Batch]:
        """At least those in the queries' clusters. An empty path selects all."""
        if self._held is not None:
            yield from self._held
            return
        self._readings += 1
        line = self.first_line if self._readings == 1 else self.again_line
        if last or self._readings > 1 or not self.fits:
            yield from self.read(path, line, last)
            return
        held, nbytes, records = list[Batch](), 0, 0
        for piece in self.read({}, line, last):
            nbytes, records = nbytes + piece.nbytes, records + len(piece)
            held.append(piece)
            if not self.fits(nbytes, records):
                held.clear()
            yield piece
        self._held = held or None


def in_parts(
    folder: PartFolder, parts: Sequence[Part], footprint: int
) -> Callable[[LeaderPath, Line, bool], Iterator[Batch]]:
    def read(path: LeaderPath, line: Line, _: bool) -> Iterator[Batch]:
        if path:
            return folder.select(parts, path, line, footprint, _COLUMNS)
        return folder.scan_all(parts, line, footprint, _COLUMNS)

    return read
