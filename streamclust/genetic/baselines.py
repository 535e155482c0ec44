"""The paper's baselines: plain k-means, and a self-organising map."""

import math

import numpy as np

from streamclust.batch import Array
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.history import History, Settings
from streamclust.genetic.partition import Partition
from streamclust.packing import unpack

MOST_STEPS = 1000
SOM_EPOCHS = 30

# Past this many stored values a pass is slow, and steps end when one gains less than this share.
_MANY_VALUES, _LEAST_GAIN = 20_000_000, 1e-5
_LAST_RADIUS = 0.5


def descend(partition: Partition, history: History, steps: int) -> None:
    """K-means steps until no row moves."""
    least_gain = _LEAST_GAIN if partition.data.values > _MANY_VALUES else -np.inf
    with partition.data.holding_more():
        for _ in range(steps):
            partition.fill_empty_clusters()
            before, moved = partition.twcvs[0], partition.step(afresh=0)
            history.expect(math.ceil(4 * math.log2(moved + 2)))
            history.add(after := float(partition.twcvs[0]), "k-means")
            if not moved or before - after < least_gain * after:
                break
    partition.fill_empty_clusters()


def around_rows(data: Dataset, numbers: Array) -> Partition:
    partition = Partition(data, len(numbers))
    partition.assign_to(unpack(data.pick(numbers), data.width))
    return partition


def lloyd(data: Dataset, settings: Settings, history: History) -> Partition:
    partition = around_rows(
        data, data.draw(settings.clusters, np.random.default_rng(settings.seed))
    )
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
    partition = around_rows(data, data.draw(count, np.random.default_rng(settings.seed)))
    history.expect(epochs)
    for radius in np.geomspace(max(count / height / 2, _LAST_RADIUS), _LAST_RADIUS, epochs):
        sizes = partition.sizes.reshape(height, -1, 1).astype(np.float64)
        nodes = _blurred(partition.centres.reshape(height, -1, data.width) * sizes, radius)
        nodes /= _blurred(sizes, radius)
        partition.assign_to(nodes.reshape(count, data.width))
        history.add(float(partition.twcvs[0]), "som")
    partition.fill_empty_clusters()
    return partition
