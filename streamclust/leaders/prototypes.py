"""The leaders that one level has so far: a buffer of them in memory, the rest on disk."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from streamclust.arrays import Array, among, group_bounds
from streamclust.batch import RECORD_OVERHEAD, Batch
from streamclust.leaders.levels import NUMBER, groups_at, leader_field, path_fields
from streamclust.leaders.remote_seeds import hits_in_parts
from streamclust.runtime.accountant import Line
from streamclust.runtime.context import Context
from streamclust.store.writer import StoreWriter

if TYPE_CHECKING:
    from streamclust.measures.seed_finder import Hits, SeedFinder


class Prototypes:
    """Leaders arrive, and are stored, in the order of their parent's path and then their number."""

    def __init__(self, store: StoreWriter, level: int, context: Context, room: int) -> None:
        """`room` is the most footprint to hold, if the buffer allows."""
        self._room = room
        self._parts, self._level, self._plan = store.parts, level, context.plan
        self._state = store.manifest.levels[level - 1]
        self._buffer = max(context.plan.buffer, store.manifest.block_size)
        phase, line = f"level {level}", context.accountant.line
        term = "b_LS" if len(store.manifest.levels) > 1 else "b_L"
        self._writing = line(phase, term, "write the leaders")
        self._rereading = line(phase, "leader re-reads", "leaders that outgrew the buffer")
        self._writing.apart["seeds"] = line(phase, "seeds", "write the leaders' seeds")
        self._streaming = line(phase, "seed re-reads", "those seeds, for each later batch")
        self._fetching = line(phase, "candidates", "fetch the shortlisted leaders")
        self._checkpoints = line(phase, "checkpoints", "leaders still in memory")
        self._held: list[Batch] = []  # at most one batch
        self._held_is_saved = True
        self._restore()

    def _restore(self) -> None:
        for piece in self._parts.scan_all(
            self._state.checkpoint, self._checkpoints, self._plan.piece
        ):
            self.add(piece, np.arange(len(piece)))

    def so_far(self, batch: Batch, column: str, only_held: bool = False) -> Iterator[Batch]:
        """The leaders of the batch's groups, those of each group in order of arrival.

        Only its first group began before it, unless the store is being updated.
        """
        parts, piece = [] if only_held else self._state.prototypes, self._plan.piece
        line = self._streaming if column == "seeds" else self._rereading
        if self._level == 1:
            yield from self._parts.scan_all(parts, line, piece, [column])
        else:
            yield from self._of_old_groups(batch, line, [column])
            first = self._paths(batch, np.zeros(1, np.int64))
            yield from self._parts.select(
                parts[self._state.old_prototypes :], first, line, piece, [column]
            )
        for held in self._held:
            rows = np.flatnonzero(
                groups_at(held, self._level - 1) == groups_at(batch, self._level - 1)[0]
            )
            if len(rows):
                yield from held[int(rows[0]) :].only([column]).pieces(piece)

    def hits_on_disk(self, finder: "SeedFinder", context: Context) -> Iterator["Hits"]:
        """At level 1, by way of the workers."""
        return hits_in_parts(finder, self._parts, self._state.prototypes, self._streaming, context)

    def _of_old_groups(self, batch: Batch, line: Line, ragged: list[str]) -> Iterator[Batch]:
        if self._level > 1 and (parts := self._state.prototypes[: self._state.old_prototypes]):
            paths = self._paths(batch, group_bounds(groups_at(batch, self._level - 1))[:-1])
            yield from self._parts.select(parts, paths, line, self._plan.piece, ragged)

    def old_counts(self, batch: Batch) -> Array:
        """Below level 1, how many leaders each record's group had before this update."""
        groups, counts = groups_at(batch, self._level - 1), np.zeros(len(batch), np.int64)
        for piece in self._of_old_groups(batch, self._rereading, []):
            theirs = np.sort(groups_at(piece, self._level - 1))
            counts += theirs.searchsorted(groups, "right") - theirs.searchsorted(groups)
        return counts

    def numbered(self, batch: Batch, rows: Array, numbers: Array) -> Iterator[Batch]:
        """The residues of some leaders, by rising number. Each is in the group of one of `rows`."""
        wanted = self._paths(batch, rows) | {leader_field(self._level): numbers}
        parts, piece = self._state.prototypes, self._plan.piece
        yield from self._parts.select(parts, wanted, self._fetching, piece, ["data"])
        for held in self._held:
            yield from held.only(["data"]).pieces(
                piece, np.flatnonzero(among(held.fields[NUMBER], numbers))
            )

    def _paths(self, batch: Batch, rows: Array) -> dict[str, Array]:
        return {name: batch.fields[name][rows] for name in path_fields(self._level - 1)}

    def add(self, batch: Batch, rows: Array) -> None:
        if not len(rows):
            return
        self._held_is_saved = False
        size = int(batch.sizes()[rows].sum()) + sum(held.nbytes for held in self._held)
        count = len(rows) + sum(map(len, self._held))
        if size > self._buffer or size + count * RECORD_OVERHEAD > self._room:
            self._write(batch.pieces(self._plan.piece, rows))
        else:
            self._held = [Batch.concatenate([*self._held, batch[rows]])]

    def _held_pieces(self) -> Iterator[Batch]:
        for held in self._held:
            yield from held.pieces(self._plan.piece)

    def _name(self, kind: str, serial: int) -> str:
        return f"prototypes/level-{self._level}/{kind}-{serial:05d}"

    def _write(self, newest: Iterator[Batch]) -> None:
        name = self._name("run", len(self._state.prototypes))
        pieces = chain(self._held_pieces(), newest)
        part = self._parts.write(name, pieces, leader_field(1), self._writing)
        self._state.prototypes.append(part)
        self._held, self._state.checkpoint = [], []

    def checkpoint(self) -> None:
        """Save the held leaders for a commit, apart, so that timing never shapes the prototypes."""
        if self._held and not self._held_is_saved:
            name = self._name("checkpoint", self._state.records)
            part = self._parts.write(name, self._held_pieces(), NUMBER, self._checkpoints)
            self._state.checkpoint, self._held_is_saved = [part], True

    def finish(self) -> None:
        if self._held:
            self._write(iter(()))
