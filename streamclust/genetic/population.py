"""Label strings with their clusters' sums, and the operators on them. Each is one pass."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch, Ragged
from streamclust.genetic.dataset import PHASE, Block, Dataset
from streamclust.genetic.remote_step import Centres, step_part
from streamclust.genetic.scratch import LABEL, NO_GAPS, new_scratch, string_bytes
from streamclust.measures.kernels import operators
from streamclust.measures.kernels.centroids import (
    STALE,
    Clusters,
    cluster_layouts,
    refresh,
    tally,
)
from streamclust.measures.kernels.operators import Alleles, Scratch
from streamclust.store.spill import HeldTable, SpilledTable, Table


class Visit(NamedTuple):
    """Some strings meeting a block. What follows the block is what the kernels take."""

    block: Block
    clusters: Clusters
    alleles: Alleles
    incremental: bool
    scratch: Scratch


Operator = Callable[[Visit], int | None]


_SAVED_AT_ONCE = 1 << 16
_LEAST_THREADED_WORK = 200_000  # operations; a thread takes as long to wake


def forget_sums(clusters: Clusters) -> None:
    clusters.sums.fill(0)
    clusters.notes[..., STALE] = 1


class Population(ExitStack):
    """Whatever outgrows the room goes to temporary files. One more string of labels can be kept."""

    def __init__(self, data: Dataset, size: int, clusters: int, bounded: bool = True) -> None:
        super().__init__()
        self.data, self.size, self.clusters = data, size, clusters
        self.filled = np.zeros(size, np.int64)  # each string's non-empty clusters
        self.pulls = np.zeros(size)
        self._executor, self._local = data.context.executor, threading.local()
        self._room, self._window = data.room, 0
        self._cluster_tables = self._make_cluster_tables()
        self._allele_tables = self._make_allele_tables(bounded and not self._executor.is_remote)
        self.seconds = {False: 0.0, True: 0.0}  # spent on strings from scratch, and incrementally

    def _make_cluster_tables(self) -> list[Table]:
        each = string_bytes(self.clusters, self.data.width)
        layouts = cluster_layouts(self.clusters, self.data.width)
        shapes = [((self.size, *shape), dtype) for shape, dtype in layouts]
        return self._tables(shapes, self.size * each, each, "centres")

    def _make_allele_tables(self, bounded: bool) -> list[Table]:
        count, allele = self.data.count, 2 + 4 * bounded
        shapes: list[tuple[tuple[int, ...], type]] = [((self.size + 1, count), LABEL)]
        shapes += [((self.size, count), np.float32)] * bounded
        window = allele * min(count, self.data.block_footprint // 128 + 1)
        return self._tables(shapes, (allele * self.size + 2) * count, window, "labels")

    def _tables(
        self, shapes: list[tuple[tuple[int, ...], type]], size: int, window: int, term: str
    ) -> list[Table]:
        """`window` is the bytes of one string that a visit loads, if they are spilled."""
        plan = self.data.context.plan
        if size <= (self._room if plan.buffer == plan.share else min(self._room, plan.buffer)):
            self._room -= size
            self.data.room -= size
            self.callback(self._release, size)
            return [HeldTable(shape, dtype) for shape, dtype in shapes]
        self._window += window
        line = self.data.context.accountant.line(PHASE, term, f"{term} that outgrew memory")
        return [
            SpilledTable(shape, dtype, self.enter_context(self.data.scratch.temporary_file()), line)
            for shape, dtype in shapes
        ]

    def _release(self, size: int) -> None:
        self._cluster_tables, self._allele_tables = [], []
        self.data.room += size

    @property
    def twcvs(self) -> Array:
        twcvs: Array = (self.data.squares - self.pulls).clip(min=0)
        return twcvs

    def randomise(self, seed: np.uint64) -> None:
        def operate(visit: Visit) -> None:
            operators.randomise(visit.alleles, len(visit.block.records), self.clusters, seed)

        self._pass(operate, self.size)

    def mutate(self, rate: float, seed: np.uint64, afresh: int) -> None:
        """The first `afresh` strings have their sums made anew; the others' are updated."""

        def operate(visit: Visit) -> None:
            if rate:
                operators.mutate(visit.block.rows, self.data.frame, *visit[1:], rate, seed)

        self._pass(operate, afresh, busy=afresh + rate * self.clusters * self.size)

    def step(self, afresh: int) -> int:
        """Give each row to its nearest centre, and return how many moved."""

        def operate(visit: Visit) -> int:
            return operators.reassign(visit.block.rows, self.data.frame, *visit[1:])

        if self._executor.is_remote:
            self.data.passes += 1
            self._allele_tables[0].expect(2 * self.size)
            return sum(map(self._step_elsewhere, self._groups(0, 1, sent=True)))
        return self._pass(operate, afresh, assigns=True)

    def _step_elsewhere(self, strings: slice) -> int:
        """Workers read the parts, and give back labels and sums. They keep no bounds."""
        data, table, changed = self.data, self._allele_tables[0], 0
        with self._opened(strings) as clusters:
            centres = Centres(*data.frame, clusters.centres.copy(), clusters.panels.copy())
            forget_sums(clusters)
            task = partial(step_part, data.scratch, data.reading.block_size, centres)
            for part, stepped in self._executor.map_anywhere(task, data.parts):
                rows = slice(part.span[0], part.span[1] + 1)
                labels, at = table.load(strings, rows)
                changed += int(np.count_nonzero(labels[:, at : at + part.rows] != stepped.labels))
                labels[:, at : at + part.rows] = stepped.labels
                table.save(labels, strings, rows)
                np.add(clusters.sums, stepped.sums, out=clusters.sums)
                data.reading.add(stepped.reading)
            refresh(data.frame, clusters, True, self.pulls[strings], self.filled[strings])
        return changed

    @contextmanager
    def _opened(self, strings: slice) -> Iterator[Clusters]:
        clusters = Clusters(*[table.load(strings)[0] for table in self._cluster_tables])
        yield clusters
        for table, array in zip(self._cluster_tables, clusters, strict=True):
            table.expect(2 * (strings.stop - strings.start))
            table.save(array, strings)

    def copy(self, sources: Array, targets: Array) -> None:
        for table in (*self._cluster_tables, *self._allele_tables):
            table.copy(sources, targets)

    def keep(self, string: int) -> None:
        """Save its labels as string number `size`, which no operator touches."""
        self._allele_tables[0].copy(np.array([string]), np.array([self.size]))

    def _stretches(self) -> Iterator[tuple[slice, slice]]:
        self._allele_tables[0].expect(self.size + 1)
        for string in range(self.size + 1):
            for start in range(0, self.data.count, _SAVED_AT_ONCE):
                yield (
                    slice(string, string + 1),
                    slice(start, min(start + _SAVED_AT_ONCE, self.data.count)),
                )

    def saved(self) -> Iterator[Batch]:
        """Its labels, from which all else follows."""
        for string, rows in self._stretches():
            labels, at = self._allele_tables[0].load(string, rows)
            values = labels[0, at : at + rows.stop - rows.start]
            yield Batch(
                {"string": np.array([string.start])},
                {"labels": Ragged(values, np.array([0, len(values)]))},
            )

    def restore(self, saved: Iterable[Batch]) -> None:
        table = self._allele_tables[0]
        records = (
            piece.ragged["labels"][n : n + 1].values for piece in saved for n in range(len(piece))
        )
        table.expect(self.size + 1)
        for (string, rows), values in zip(self._stretches(), records, strict=True):
            labels, at = table.load(string, rows)
            labels[0, at : at + len(values)] = values
            table.save(labels, string, rows)
        self._pass(lambda _: None, self.size)

    def labels(self, string: int, block: Block) -> Array:
        """Callers go through all blocks."""
        table = self._allele_tables[0]
        table.expect(block.numbers.start == 0)
        labels, at = table.load(slice(string, string + 1), block.numbers)
        return labels[0, at : at + len(block.records)]

    def _groups(self, afresh: int, threads: int, sent: bool = False) -> Iterator[slice]:
        """Strings that one thread takes at a time, all of them afresh or none."""
        loaded = 4 * self._executor.workers * self._window
        if sent:  # their labels and sums come back from every worker
            each = string_bytes(self.clusters, self.data.width) + self.data.block_footprint // 64
            loaded = max(loaded, 2 * self._executor.slots * each)
        at_once = max(self.data.context.plan.share // loaded, 1) if loaded else self.size
        for start, count in ((0, afresh), (afresh, self.size - afresh)):
            groups = min(max(threads, -(-count // at_once)), count)
            for group in range(groups):
                yield slice(start + group * count // groups, start + (group + 1) * count // groups)

    def _pass(
        self, operate: Operator, afresh: int, assigns: bool = False, busy: float = math.inf
    ) -> int:
        """`busy` is roughly how many times the operator visits each value."""

        def run(block: Block, strings: slice) -> tuple[int, bool, float]:
            started, incremental = time.perf_counter(), strings.start >= afresh
            with self._opened(strings) as clusters:
                if not incremental and block.numbers.start == 0:
                    forget_sums(clusters)
                changed = self._visit(operate, block, strings, clusters, incremental)
                if block.numbers.stop == self.data.count:
                    refresh(
                        self.data.frame,
                        clusters,
                        assigns,
                        self.pulls[strings],
                        self.filled[strings],
                    )
            return changed, incremental, time.perf_counter() - started

        changes = 0
        self._expect(self._allele_tables)
        for block in self.data.blocks():
            threaded = block.rows.size * min(busy, self.size) >= _LEAST_THREADED_WORK
            groups = self._groups(afresh, self._executor.workers if threaded else 1)
            mapping = self._executor.map if threaded else map
            for changed, incremental, seconds in mapping(partial(run, block), groups):
                changes += changed
                self.seconds[incremental] += seconds
        return changes

    def _expect(self, tables: list[Table]) -> None:
        for table in tables:
            table.expect(2 * self.size)

    def _visit(
        self, operate: Operator, block: Block, strings: slice, clusters: Clusters, incremental: bool
    ) -> int:
        if not hasattr(self._local, "scratch"):
            self._local.scratch = new_scratch(self.data.width, self.clusters)
        scratch: Scratch = self._local.scratch
        loaded = [table.load(strings, block.numbers) for table in self._allele_tables]
        (labels, at), gaps = loaded[0], loaded[1][0] if loaded[1:] else NO_GAPS
        alleles = Alleles(labels, gaps, at, strings.start, block.numbers.start)
        changed = operate(Visit(block, clusters, alleles, incremental, scratch))
        if not incremental:
            spare = scratch.stage.spare[0]
            tally(block.rows, self.data.frame, labels, at, clusters.sums, spare, scratch.fixed)
        for table, (array, _) in zip(self._allele_tables, loaded, strict=True):
            table.save(array, strings, block.numbers)
        return changed or 0
