"""The leaders that one level has so far: a buffer of them in memory, the rest on disk."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from streamclust.batch import RECORD_OVERHEAD, Array, Batch
from streamclust.leaders.levels import NUMBER, groups_at, leader_field, path_fields, run_key
from streamclust.runtime.context import Context
from streamclust.store.part import predict_writing
from streamclust.store.writer import StoreWriter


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

    def of_first_group(self, batch: Batch, column: str) -> Iterator[Batch]:
        """The leaders so far of the batch's first group: the only group that began before it."""
        parts, piece = self._state.prototypes, self._plan.piece
        line = self._streaming if column == "seeds" else self._rereading
        if wanted := self._first_path(batch):
            yield from self._parts.select(parts, wanted, line, piece, [column])
        else:
            yield from self._parts.scan_all(parts, line, piece, [column])
        for held in self._held:
            rows = np.flatnonzero(
                groups_at(held, self._level - 1) == groups_at(batch, self._level - 1)[0]
            )
            if len(rows):
                yield from held[int(rows[0]) :].only([column]).pieces(piece)

    def numbered(self, batch: Batch, numbers: Array) -> Iterator[Batch]:
        """The residues of some of those leaders, in order."""
        wanted = {
            name: np.repeat(value, len(numbers)) for name, value in self._first_path(batch).items()
        }
        wanted[leader_field(self._level)], piece = numbers, self._plan.piece
        yield from self._parts.select(
            self._state.prototypes, wanted, self._fetching, piece, ["data"]
        )
        for held in self._held:
            yield from held.only(["data"]).pieces(
                piece, np.flatnonzero(np.isin(held.fields[NUMBER], numbers))
            )

    def _first_path(self, batch: Batch) -> dict[str, Array]:
        return {name: batch.fields[name][:1] for name in path_fields(self._level - 1)}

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
        part = self._parts.write(name, pieces, run_key(self._level), self._writing)
        predict_writing([part], self._writing)
        self._state.prototypes.append(part)
        self._held, self._state.checkpoint = [], []

    def checkpoint(self) -> None:
        """Save the held leaders for a commit, apart, so that timing never shapes the prototypes."""
        if self._held and not self._held_is_saved:
            name = self._name("checkpoint", len(self._state.runs))
            part = self._parts.write(name, self._held_pieces(), [NUMBER], self._checkpoints)
            predict_writing([part], self._checkpoints)
            self._state.checkpoint, self._held_is_saved = [part], True

    def finish(self) -> None:
        if self._held:
            self._write(iter(()))
