"""Reads a part from front to back, all of it or chosen clusters, and no block twice."""

import errno
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from streamclust.arrays import Array, among, cut, group_bounds, offsets_of
from streamclust.batch import RECORD_OVERHEAD, Batch, Ragged
from streamclust.errors import StoreError
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import blocks_in
from streamclust.store.containers import ContainerReader, checksum
from streamclust.store.part import FENCES, INDEX, Part, line_for


def sortable(columns: Sequence[Array]) -> Array:
    """One value per row that orders as the row of non-negative integers does."""
    if len(columns) == 1:
        return columns[0].astype(np.int64)
    table = np.column_stack(columns).astype(">u8")
    return table.view(f"S{8 * len(columns)}").ravel()


class PartReader:
    """It may be closed between pieces, and opens its file again when it must."""

    def __init__(
        self,
        open_container: Callable[[], ContainerReader],
        path: str,
        part: Part,
        line: Line,
        ragged: Sequence[str] | None,
    ) -> None:
        self._open_container, self._path, self._part, self._line = open_container, path, part, line
        self._ragged = list(part.ragged if ragged is None else ragged)
        self._shapes = part.shapes(line.block_size)
        self._container: ContainerReader | None = None
        self._last_block: dict[str, tuple[int, Array]] = {}  # per array: its first row, its rows
        self._summed: dict[str, tuple[int, int]] = {}  # per array: rows so far, and their checksum
        self._predicted_up_to = dict.fromkeys(self._shapes, 0)

    def scan(self, footprint: int) -> Iterator[Batch]:
        """All records, in pieces of about `footprint` bytes."""
        starts = np.zeros(len(self._part.ragged), np.int64)
        mean = self._part.only(self._ragged).nbytes // self._part.rows
        step = max(footprint // (mean + RECORD_OVERHEAD) * 7 // 8, 1)
        for first in range(0, self._part.rows, step):
            index = self._read(INDEX, first, min(first + step, self._part.rows))
            offsets = self._offsets(index, starts)
            starts = offsets[-1]
            yield from self._pieces(index, offsets[:-1], footprint, predict=False)

    def select(self, key: Sequence[str], wanted: Array, footprint: int) -> Iterator[Batch]:
        """The records whose `key`, a prefix of the part's order, is among the sorted `wanted`.

        Their blocks are known only from the index, so this predicts them, from the records' sizes.
        """
        places = [self._part.columns.index(name) for name in key]
        chunk, rows = self._shapes[INDEX].chunk, self._part.rows
        found: list[Array] = []  # index rows, then their offsets; sparse ones are gathered first
        for block, starts in self._blocks_holding(places, wanted):
            line_for(INDEX, self._line).predict(1)
            index = self._read(INDEX, block * chunk, min((block + 1) * chunk, rows))
            chosen = among(sortable([index[:, place] for place in places]), wanted)
            found.append(np.hstack([index[chosen], self._offsets(index, starts)[:-1][chosen]]))
            if sum(map(len, found)) * RECORD_OVERHEAD >= footprint or len(found) > 256:
                yield from self._selected(found, footprint)
        if found:
            yield from self._selected(found, footprint)

    def _selected(self, found: list[Array], footprint: int) -> Iterator[Batch]:
        index, offsets = np.hsplit(np.vstack(found), [len(self._part.columns)])
        found.clear()
        return self._pieces(index, offsets.astype(np.int64), footprint, predict=True)

    def fences(self) -> Array | None:
        if (shape := self._shapes.get(FENCES)) is None:
            return None
        line_for(FENCES, self._line).predict(blocks_in(shape.rows, shape.chunk))
        return self._read(FENCES, 0, shape.rows)

    def _blocks_holding(self, places: list[int], wanted: Array) -> Iterator[tuple[int, Array]]:
        """The index blocks that may hold a wanted key, with the offsets at which they start."""
        if (fences := self.fences()) is None:
            yield 0, np.zeros(len(self._part.ragged), np.int64)
            return
        keys = sortable(list(fences.T[places]))
        up_to_next = np.append(wanted.searchsorted(keys[1:], "right"), len(wanted))
        for block in np.flatnonzero(wanted.searchsorted(keys) < up_to_next).tolist():
            yield block, fences[block, len(self._part.fields) :].astype(np.int64)

    def _offsets(self, index: Array, starts: Array) -> Array:
        offsets = np.empty((len(starts), len(index) + 1), np.int64)
        offsets[:, 0], offsets[:, 1:] = starts, index[:, len(self._part.fields) :].T
        return offsets.cumsum(axis=1, out=offsets).T

    def _pieces(
        self, index: Array, offsets: Array, footprint: int, predict: bool
    ) -> Iterator[Batch]:
        lengths = index[:, len(self._part.fields) :].astype(np.int64)
        places = {name: list(self._part.ragged).index(name) for name in self._ragged}
        weights = np.full(len(index), RECORD_OVERHEAD)
        for name, place in places.items():
            weights += lengths[:, place] * np.dtype(self._part.ragged[name]).itemsize
        for rows in cut(weights, footprint):
            fields = {
                name: index[rows, place].astype(dtype)
                for place, (name, dtype) in enumerate(self._part.fields.items())
            }
            ragged = {}
            for name, place in places.items():
                if predict:
                    self._predict(name, offsets[rows, place], lengths[rows, place])
                ragged[name] = self._fetch(name, offsets[rows, place], lengths[rows, place])
            yield Batch(fields, ragged)

    def _predict(self, name: str, starts: Array, lengths: Array) -> None:
        """Add the blocks that these records lie in, less those that earlier ones did."""
        chunk, starts, lengths = self._shapes[name].chunk, starts[lengths > 0], lengths[lengths > 0]
        stops = np.append(self._predicted_up_to[name], -(-(starts + lengths) // chunk))
        blocks = stops[1:] - np.maximum(starts // chunk, stops[:-1])
        line_for(name, self._line).predict(int(blocks.sum()))
        self._predicted_up_to[name] = int(stops[-1])

    def _fetch(self, name: str, starts: Array, lengths: Array) -> Ragged:
        offsets = offsets_of(lengths)
        bounds = group_bounds(starts - offsets[:-1])  # neighbours on disk are read together
        if len(bounds) == 2 and offsets[-1] > 4 * self._shapes[name].chunk:
            return Ragged(self._read(name, int(starts[0]), int(starts[0] + offsets[-1])), offsets)
        values = np.empty(offsets[-1], self._part.ragged[name])
        edges = offsets[bounds].tolist()
        for start, left, right in zip(starts[bounds[:-1]].tolist(), edges, edges[1:], strict=False):
            if right > left:
                values[left:right] = self._read(name, start, start + right - left)
        return Ragged(values, offsets)

    def _read(self, name: str, start: int, stop: int) -> Array:
        """Rows of an array; `start` never goes back past the last block read."""
        first, held = self._last_block.get(name, (0, np.empty(0)))
        end = first + len(held)
        if stop <= end:
            return held[start - first : stop - first]
        shape = self._shapes[name]
        begin, kept = max(start - start % shape.chunk, end), max(end - start, 0)
        count = blocks_in(stop - begin, shape.chunk)
        rows = np.empty((kept + count * shape.chunk, *shape.columns), shape.dtype)
        if kept:
            rows[:kept] = held[-kept:]
        chunks = rows[kept:].reshape(count, shape.chunk, *shape.columns)
        self._read_blocks(name, begin, chunks)
        self._last_block[name] = begin + (count - 1) * shape.chunk, chunks[-1].copy()
        return rows[start - begin + kept : stop - begin + kept]

    def _read_blocks(self, name: str, start: int, chunks: Array) -> None:
        shape = self._shapes[name]
        try:
            self._container = self._container or self._open_container()
            self._container.read(name, shape, start // shape.chunk, chunks)
            if not self._part.guide:  # zarr would renew the checksum of a chunk that it rewrote
                self._check(name, start, chunks.reshape(-1, *shape.columns)[: shape.rows - start])
        except (OSError, RuntimeError, ValueError, KeyError) as error:
            self.close()
            if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE):
                raise
            cause = "a file is missing" if isinstance(error, FileNotFoundError) else error
            raise StoreError(f"cannot read the part {self._path}: {cause}") from error
        line_for(name, self._line).count_read(len(chunks), chunks.nbytes)

    def _check(self, name: str, start: int, rows: Array) -> None:
        """Chunks have checksums of their own; this is the whole array's, if all of it is read."""
        done, running = self._summed.get(name, (0, 0))
        if done == start:
            self._summed[name] = done, running = start + len(rows), checksum(running, rows)
            if done == self._shapes[name].rows and running != self._part.checksums[name]:
                raise OSError(f"the checksum of its array {name} is wrong")

    def close(self) -> None:
        if self._container:
            self._container.close()
            self._container = None
