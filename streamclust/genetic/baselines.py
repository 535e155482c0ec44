"""The paper's baselines: plain k-means, and a self-organising map."""

import math
from collections.abc import Iterable

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.history import History, Snapshot
from streamclust.genetic.partition import Partition
from streamclust.genetic.settings import Settings
from streamclust.packing import unpack

STEP, MOST_STEPS = "k-means", 1000
SOM_EPOCHS = 30

# Past this many stored values a pass is slow, and steps end when one gains less than this share.
_MANY_VALUES, _LEAST_GAIN = 20_000_000, 1e-5
_LAST_RADIUS = 0.5


def descend(partition: Partition, history: History, steps: int) -> None:
    """K-means steps until no row moves."""
    least_gain = _LEAST_GAIN if partition.data.values > _MANY_VALUES else -np.inf
    with partition.data.holding_more():
        for _ in range(history.count(STEP), steps):
            partition.fill_empty_clusters()
            before, moved = partition.twcvs[0], partition.step(afresh=0)
            history.expect(math.ceil(4 * math.log2(moved + 2)))
            after = float(partition.twcvs[0])
            is_last = not moved or before - after < least_gain * after
            history.add(after, STEP, None if is_last else Snapshot(partition.saved, {}))
            if is_last:
                break
    partition.fill_empty_clusters()


def around_rows(data: Dataset, numbers: Array) -> Partition:
    partition = Partition(data, len(numbers))
    partition.assign_to(unpack(data.pick(numbers), data.width))
    return partition


def restored(data: Dataset, clusters: int, saved: Iterable[Batch]) -> Partition:
    partition = Partition(data, clusters)
    partition.restore(saved)
    return partition


def _start(data: Dataset, settings: Settings, history: History) -> Partition:
    if history.generations:
        return restored(data, settings.clusters, history.saved_strings())
    return around_rows(data, data.draw(settings.clusters, np.random.default_rng(settings.seed)))


def lloyd(data: Dataset, settings: Settings, history: History) -> Partition:
    partition = _start(data, settings, history)
    descend(partition, history, settings.generations or MOST_STEPS)
    return partition


def _blurred(grid: Array, radius: float) -> Array:
    """A Gaussian blur along the first two axes, in a fixed order of additions."""
    for _ in range(2):  # each turn swaps the two
        places = np.arange(len(grid))
        weights = np.exp(-((places[:, None] - places) ** 2) / (2 * radius**2)).clip(min=1e-100)
        grid = np.einsum("ij,jkl->kil", weights, grid)
    return grid


def som(data: Dataset, settings: Settings, history: History) -> Partition:
    """Kohonen's batch map, on the squarest grid of K nodes."""
    count, epochs = settings.clusters, settings.generations or SOM_EPOCHS
    height = max(side for side in range(1, math.isqrt(count) + 1) if count % side == 0)
    partition = _start(data, settings, history)
    history.expect(epochs)
    radii = np.geomspace(max(count / height / 2, _LAST_RADIUS), _LAST_RADIUS, epochs)
    for radius in radii[len(history.generations) :]:
        sizes = partition.sizes.reshape(height, -1, 1).astype(np.float64)
        nodes = _blurred(partition.centres.reshape(height, -1, data.width) * sizes, radius)
        nodes /= _blurred(sizes, radius)
        partition.assign_to(nodes.reshape(count, data.width))
        history.add(float(partition.twcvs[0]), "som", Snapshot(partition.saved, {}))
    partition.fill_empty_clusters()
    return partition
