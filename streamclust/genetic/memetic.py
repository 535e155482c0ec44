"""The default method: evolve locally optimal solutions on a sample, then finish on all rows."""

import math
import threading
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.batch import Batch, Ragged
from streamclust.genetic.baselines import MOST_STEPS, STEP, descend, restored
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.history import History, Snapshot
from streamclust.genetic.partition import Partition
from streamclust.genetic.scratch import LABEL, new_scratch
from streamclust.genetic.settings import Settings
from streamclust.measures.kernels.breeding import Nursery, breed
from streamclust.measures.kernels.centroids import SIZE, Clusters, cluster_layouts, tally
from streamclust.measures.kernels.screening import PANEL, panels_shape
from streamclust.packing import PackedRows


class Effort(NamedTuple):
    population: int
    generations: int
    patience: int  # generations with no better solution
    passes: int  # of single-row moves, for each child


# By the sample's values times K. With many rows, a large sample gains more than a long search.
EFFORTS = {
    50_000: Effort(20, 40, 10, 10),
    30_000_000: Effort(10, 12, 4, 10),
    math.inf: Effort(4, 5, 3, 5),
}

_LEAST_SAMPLE, _ROWS_PER_CLUSTER = 10_000, 1500
_SAMPLE_VALUES = 3_000_000


def sample_size(clusters: int, values_per_row: float) -> int:
    """It depends on the data and K alone, so that the cap cannot change the result."""
    wanted = max(_LEAST_SAMPLE, _ROWS_PER_CLUSTER * clusters)
    return max(min(wanted, int(_SAMPLE_VALUES / max(values_per_row, 8))), 2 * clusters)


def sample_bytes(settings: Settings, width: int) -> int:
    """The most that the sample takes, with the labels of two generations and their copies."""
    rows = sample_size(settings.clusters, 1)
    values = max(min(rows * width, _SAMPLE_VALUES), 2 * settings.clusters * width)
    return values * 8 + rows * (64 + 12 * (settings.population or 4))


class _Breeder:
    def __init__(self, data: Dataset, sample: PackedRows, clusters: int, passes: int) -> None:
        self._data, self._sample, self._clusters, self._passes = data, sample, clusters, passes
        self._local = threading.local()

    def _nursery(self) -> Nursery:
        if not hasattr(self._local, "nursery"):
            pooled, width, rows = 2 * self._clusters + 1, self._data.width, len(self._sample.starts)
            panels = panels_shape(self._clusters, width)
            layouts = [*cluster_layouts(pooled, width)[:-1], (panels, np.float32)]
            self._local.nursery = Nursery(
                Clusters(*(aligned_zeros((1, *shape), dtype) for shape, dtype in layouts)),
                new_scratch(width, pooled),
                np.zeros(rows, np.int64),
                np.zeros(rows),
                np.zeros(pooled, np.int64),
                np.zeros(panels[0] * PANEL, np.float32),
            )
        nursery: Nursery = self._local.nursery
        return nursery

    def breed(self, parents: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Children and their TWCVs. Every parent in turn is crossed with another at random."""
        mothers = np.arange(count)
        fathers = mothers + 1 + random.integers(max(len(parents) - 1, 1), size=count)
        couples = np.column_stack([mothers, fathers]) % max(len(parents), 1)
        keys = random.integers(2**64, size=count, dtype=np.uint64)
        children, twcvs = np.empty((count, parents.shape[1]), LABEL), np.empty(count)

        def run(some: slice) -> None:
            brood = couples[some], keys[some], self._passes, children[some], twcvs[some]
            breed(self._sample, self._data.frame, parents, *brood, self._nursery())

        executor, work = self._data.context.executor, self._sample.size * self._clusters
        jobs = 1 if work < 30_000 else executor.workers if work < 3_000_000 else count
        cuts = (job * count // jobs for job in range(jobs + 1))
        list(executor.map(run, (slice(*cut) for cut in pairwise(cuts))))
        return children, twcvs


def _survivors(solutions: Array, twcvs: Array, count: int) -> tuple[Array, Array]:
    """The best that differ."""
    order = np.argsort(twcvs, kind="stable")
    differs = np.diff(twcvs[order], prepend=-np.inf) > 1e-10 * twcvs[order]
    return solutions[order[differs][:count]], twcvs[order[differs][:count]]


def _saved(solutions: Array) -> list[Batch]:
    labels = Ragged(solutions.ravel(), np.arange(len(solutions) + 1) * solutions.shape[1])
    return [Batch({"string": np.arange(len(solutions))}, {"labels": labels})]


def _best_centres(data: Dataset, settings: Settings, history: History) -> Array:
    random = np.random.default_rng(settings.seed)
    rows = min(sample_size(settings.clusters, data.values / data.count), data.count)
    sample = PackedRows.of(data.pick(data.draw(rows, random)), data.width)
    effort = next(e for most, e in EFFORTS.items() if sample.size * settings.clusters < most)
    size = settings.population or effort.population
    generations = settings.generations or effort.generations
    breeder = _Breeder(data, sample, settings.clusters, effort.passes)
    history.expect(2 * generations)
    solutions, twcvs, stalled = np.empty((0, rows), LABEL), np.empty(0), 0
    if history.generations:
        solutions = (
            Batch.concatenate(list(history.saved_strings()))
            .ragged["labels"]
            .values.reshape(-1, rows)
        )
        twcvs, stalled = np.array(history.state["twcvs"]), history.state["stalled"]
        random.bit_generator.state = history.state["random"]
    for _ in range(len(history.generations), generations + 1):
        children, their_twcvs = breeder.breed(solutions, size, random)
        stalled = 0 if their_twcvs.min() < twcvs.min(initial=np.inf) * (1 - 1e-10) else stalled + 1
        pool = np.vstack([solutions, children]), np.append(twcvs, their_twcvs)
        solutions, twcvs = _survivors(*pool, size)
        is_last = stalled == effort.patience and not settings.generations
        state = {"twcvs": twcvs.tolist(), "stalled": stalled, "random": random.bit_generator.state}
        snapshot = None if is_last else Snapshot(partial(_saved, solutions), state)
        history.add(float(twcvs[0]) * data.count / rows, "memetic", snapshot)
        if is_last:
            break
    del breeder
    return _means(data, sample, solutions[:1], settings.clusters)


def _means(data: Dataset, sample: PackedRows, labels: Array, clusters: int) -> Array:
    (shape, dtype), scratch = cluster_layouts(clusters, data.width)[0], new_scratch(data.width, 1)
    sums: Array = np.zeros((1, *shape), dtype)
    tally(sample, data.frame, labels, 0, sums, scratch.stage.spare[0], scratch.fixed)
    means: Array = sums[0, :, : data.width] / sums[0, :, SIZE, None].clip(min=1)
    means /= data.frame.scales
    means += data.frame.origin
    return means


def memetic(data: Dataset, settings: Settings, history: History) -> Partition:
    centres = None if history.count(STEP) else _best_centres(data, settings, history)
    freed = sample_bytes(settings, data.width)
    data.room += freed
    if centres is None:
        partition = restored(data, settings.clusters, history.saved_strings())
    else:
        partition = Partition(data, settings.clusters)
        partition.assign_to(centres)
    del centres
    descend(partition, history, MOST_STEPS)
    data.room -= freed
    return partition
