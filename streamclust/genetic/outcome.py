"""A partition as records: its clusters numbered in the order of their first rows."""

from collections.abc import Iterator

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch, Ragged
from streamclust.genetic.methods import running_total
from streamclust.genetic.partition import Partition
from streamclust.leaders.level_runs import write_run
from streamclust.leaders.levels import NUMBER, leader_field
from streamclust.packing import pack_dense
from streamclust.readers.matrices.matrix import headers_of
from streamclust.runtime.memory import Batches
from streamclust.store.writer import StoreWriter

CLUSTER, DISTANCE = leader_field(1), "distance_1"  # a centre stands where a leader would


class Outcome:
    """`twcv` and `centres` are known once the records have been gone through."""

    def __init__(self, partition: Partition) -> None:
        self._partition, self._context, self.twcv = partition, partition.data.context, 0.0
        self._numbers = np.full(partition.clusters, -1)

    def records(self) -> Iterator[Batch]:
        """In input order."""
        numbers = self._numbers
        for block, labels, squares in self._partition.measured(("header", "data")):
            if (known := numbers.max() + 1) < len(numbers):
                new = list(dict.fromkeys(labels[numbers[labels] < 0].tolist()))
                numbers[new] = known + np.arange(len(new))
            self.twcv = running_total(self.twcv, squares)
            fields = {NUMBER: np.arange(block.numbers.start, block.numbers.stop)}
            fields |= {CLUSTER: numbers[labels], DISTANCE: np.sqrt(squares)}
            yield Batch(fields, block.records.ragged)

    @property
    def centres(self) -> Array:
        return self._partition.centres[np.argsort(self._numbers)]

    def stored(self, store: StoreWriter) -> Iterator[Batch]:
        """The records again, each batch written as a run; and after them the centres."""
        context, plan, [level] = self._context, self._context.plan, store.manifest.levels
        for batch in Batches(self.records(), plan.share // 3, plan.buffer):
            write_run(store, context, 1, batch, f"{len(level.runs):05d}")
            yield from batch.only(["header"]).pieces(plan.piece)
            del batch
        line = context.accountant.line("level 1", "b_L", "write the centres")
        centres = store.parts.write("prototypes/level-1/run-00000", self._centres(), NUMBER, line)
        level.prototypes = [centres]
        level.clusters, level.finished = len(self._numbers), True

    def _centres(self) -> Iterator[Batch]:
        order, centres = np.argsort(self._numbers), self._partition.centres
        step = max(self._context.plan.piece // centres[0].nbytes, 1)
        for start in range(0, len(order), step):
            numbers = np.arange(start, min(start + step, len(order)))
            ragged: dict[str, Ragged] = {"header": headers_of([f"centre-{n}" for n in numbers])}
            ragged["data"] = pack_dense(centres[order[numbers]])
            yield Batch({NUMBER: numbers, CLUSTER: numbers}, ragged)
