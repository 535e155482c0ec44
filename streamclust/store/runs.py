"""Sorted runs: merging them, in rounds if they are many, and sorting by way of them."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamclust.batch import Batch
from streamclust.runtime.accountant import Line
from streamclust.runtime.memory import Batches, MemoryPlan
from streamclust.runtime.sizes import KIB
from streamclust.store.folder import SCRATCH, PartFolder
from streamclust.store.ordering import Order, order_of
from streamclust.store.part import Part

_MOST_RUNS = 256  # more at once would cost more time in Python than another round does
_LEAST_WINDOW = 32 * KIB
_WINDOW_COPIES = 4  # as read, topped up, joined with the others, and sorted


def merge_schedule(runs: int, fan_in: int) -> list[int]:
    """How many runs each merge before the last takes, so that the least data is rewritten."""
    if runs <= fan_in:
        return []
    full, rest = divmod(runs - fan_in, fan_in - 1)
    return [rest + 1] * (rest > 0) + [fan_in] * full


class _Window:
    """The records of one run that are in memory."""

    def __init__(self, pieces: Iterator[Batch], order: Order) -> None:
        self._pieces, self._order = pieces, order
        self._hold(next(pieces))
        self._low = self._records.footprint // 2

    def _hold(self, records: Batch) -> None:
        self._records = records
        ends = (0, len(records) - 1)
        self.first, self.last = (self._order.key(records, row) if records else () for row in ends)

    def take_through(self, limit: tuple[Any, ...]) -> Batch:
        stop = len(self._records)
        if self.last > limit:
            stop = bisect_right(range(stop), limit, key=partial(self._order.key, self._records))
        taken, rest = self._records[:stop], self._records[stop:]
        # Topping up early keeps every window full, so that each step moves many records.
        if rest.footprint <= self._low and (piece := next(self._pieces, None)):
            rest = Batch.concatenate([rest, piece]) if rest else piece
            self._low = piece.footprint // 2
        self._hold(rest)
        return taken


def _merge_streams(streams: list[Iterator[Batch]], order: Order, piece: int) -> Iterator[Batch]:
    windows = [_Window(stream, order) for stream in streams]
    while windows := [window for window in windows if window.first]:
        limit = min(window.last for window in windows)  # nothing unread sorts before it
        taken = [window.take_through(limit) for window in windows if window.first <= limit]
        if len(taken) == 1:
            yield from taken[0].pieces(piece)
        else:
            records = Batch.concatenate(taken)
            del taken
            yield from records.pieces(piece, order.rows(records))
            del records


@dataclass(frozen=True)
class Sorter:
    """Merges and sorts within one share of the plan. Its own runs go to `scratch`."""

    scratch: PartFolder
    plan: MemoryPlan

    def _reader_cost(self, runs: Sequence[Part], block_size: int) -> int:
        return (len(runs[0].ragged) + 1) * block_size

    def fan_in(self, runs: Sequence[Part], block_size: int) -> int:
        window = max(_LEAST_WINDOW, *(run.longest for run in runs))
        cost = self._reader_cost(runs, block_size) + _WINDOW_COPIES * window
        return min(max(self.plan.share // cost, 2), _MOST_RUNS)

    def merge(
        self,
        folder: PartFolder,
        runs: Sequence[Part],
        key: Order | Sequence[str],
        line: Line,
        rounds_line: Line,
        ragged: Sequence[str] | None = None,
    ) -> Iterator[Batch]:
        """The runs' records in the order of `key`. `line` pays for reading each run once."""
        order = order_of(key)

        def merged(sources: list[tuple[PartFolder, Part, Line]]) -> Iterator[Batch]:
            room = self.plan.share // len(sources) - self._reader_cost(runs, line.block_size)
            window = min(max(room // _WINDOW_COPIES, _LEAST_WINDOW), self.plan.piece)
            streams = [home.scan(run, payer, window, ragged) for home, run, payer in sources]
            yield from _merge_streams(streams, order, self.plan.piece)
            self.scratch.remove(run for _, run, _ in sources if run.name.startswith(SCRATCH))

        waiting = deque((folder, run, line) for run in runs)
        for size in merge_schedule(len(runs), self.fan_in(runs, line.block_size)):
            pieces = merged([waiting.popleft() for _ in range(size)])
            run = self.scratch.spool(pieces, order.leading, rounds_line)
            waiting.append((self.scratch, run, rounds_line))
        yield from merged(list(waiting))

    def sort(
        self, pieces: Iterable[Batch], key: Order | Sequence[str], line: Line
    ) -> Iterator[Batch]:
        """Records in the order of `key`. What fits one share never touches the disk."""
        batches, runs = Batches(pieces, self.plan.share), list[Part]()
        for batch in batches:
            ordered = batch.pieces(self.plan.piece, order_of(key).rows(batch))
            del batch
            if batches.exhausted and not runs:
                yield from ordered
                return
            runs.append(self.scratch.spool(ordered, order_of(key).leading, line))
            # Nothing downstream starts before the last run is written, so its room is free.
            batches.share = self.plan.share * 8 // 5
        if runs:
            yield from self.merge(self.scratch, runs, key, line, line)
