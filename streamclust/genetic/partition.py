"""One string: what every method ends with."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.genetic.dataset import Block, Dataset
from streamclust.genetic.population import Operator, Population, Visit, forget_sums
from streamclust.measures.kernels.centroids import (
    DRIFT,
    SIZE,
    Clusters,
    cluster_layouts,
    measure_rows,
    place_centres,
    refresh,
)
from streamclust.store.spill import Table

_ONLY = slice(0, 1)


class Partition(Population):
    """Its centres are always in memory, and its threads share out the blocks."""

    def __init__(self, data: Dataset, clusters: int) -> None:
        super().__init__(data, 1, clusters)
        layouts = cluster_layouts(clusters, data.width)
        self._state = Clusters(*(aligned_zeros((1, *shape), dtype) for shape, dtype in layouts))
        self._shares: dict[int, Clusters] = {}  # per thread, what it adds to the sums in a pass

    def _make_cluster_tables(self) -> list[Table]:
        return []

    @contextmanager
    def _opened(self, strings: slice) -> Iterator[Clusters]:
        yield self._state

    @property
    def centres(self) -> Array:
        centres: Array = self._state.centres[0]
        return centres

    @property
    def sizes(self) -> Array:
        return self._state.sums[0, :, SIZE]

    def assign_to(self, centres: Array) -> None:
        self._state.centres[0] = centres
        place_centres(self.centres, self.data.frame.origin, self._state.panels[0])
        self.step(afresh=1)

    def adopt(self, population: Population, string: int) -> None:
        def operate(visit: Visit) -> None:
            block, alleles = visit.block, visit.alleles
            labels = population.labels(string, block)
            alleles.labels[0, alleles.at : alleles.at + len(labels)] = labels

        self._relabel(operate)

    def fill_empty_clusters(self) -> None:
        """Each takes one of the rows farthest from their centres, from a cluster that has more."""
        empty, sizes = np.flatnonzero(self.sizes == 0).tolist(), self.sizes.copy()
        if not empty:
            return
        moves = {}
        for number, label in self._farthest():
            if empty and sizes[label] > 1:
                moves[number], sizes[label] = empty.pop(0), sizes[label] - 1

        def operate(visit: Visit) -> None:
            block, alleles = visit.block, visit.alleles
            for number, label in moves.items():
                if block.numbers.start <= number < block.numbers.stop:
                    alleles.labels[0, alleles.at + number - block.numbers.start] = label

        self._relabel(operate)

    def _farthest(self) -> Iterator[tuple[int, int]]:
        """As many rows as clusters: at most one for each full cluster cannot be spared."""
        farthest = np.empty((3, 0))
        for block, labels, squares in self.measured():
            numbers = np.arange(block.numbers.start, block.numbers.stop)
            farthest = np.hstack([farthest, [numbers, labels, squares]])
            farthest = farthest[:, np.argsort(-farthest[2], kind="stable")[: self.clusters]]
        return zip(*farthest[:2].astype(np.int64).tolist(), strict=True)

    def measured(self, ragged: Sequence[str] = ("data",)) -> Iterator[tuple[Block, Array, Array]]:
        """One pass: each block with its labels, and its squared distances to their centres."""

        def measure(block: Block) -> tuple[Block, Array, Array]:
            labels, squares = self.labels(0, block), np.empty(len(block.records))
            spare = np.empty(self.data.width)
            measure_rows(block.rows, labels, self.centres, spare, squares)
            return block, labels, squares

        return map(measure, self.data.blocks(ragged))

    def _relabel(self, operate: Operator) -> None:
        self._pass(operate, afresh=1)
        self._state.notes[..., DRIFT] = np.inf  # no gap holds any longer

    def _pass(self, operate: Operator, afresh: int, assigns: bool = False, busy: float = 0) -> int:
        state = self._state

        def visit(block: Block) -> int:
            if (thread := threading.get_ident()) not in self._shares:
                self._shares[thread] = state._replace(sums=np.zeros_like(state.sums))
            return self._visit(operate, block, _ONLY, self._shares[thread], not afresh)

        if afresh:
            forget_sums(state)
        self._expect(self._allele_tables)
        changed = sum(self._executor.map(visit, self.data.blocks()))
        while self._shares:
            np.add(state.sums, self._shares.popitem()[1].sums, out=state.sums)
        refresh(self.data.frame, state, assigns, self.pulls, self.filled)
        return changed
