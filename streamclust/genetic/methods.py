"""Running a method for each K, and choosing among the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from streamclust.arrays import Array
from streamclust.genetic import baselines, paper
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.history import History
from streamclust.genetic.memetic import memetic, sample_bytes
from streamclust.genetic.partition import Partition
from streamclust.genetic.scratch import LABEL, string_bytes
from streamclust.genetic.settings import GENETIC, Settings
from streamclust.measures.kernels.screening import stage_bytes
from streamclust.measures.kernels.silhouettes import mean_silhouette
from streamclust.packing import PackedRows
from streamclust.runtime.memory import Needs

METHODS: dict[str, Callable[[Dataset, Settings, History], Partition]] = {
    "memetic": memetic,
    **{variant: partial(paper.evolve, variant) for variant in GENETIC},
    "lloyd": baselines.lloyd,
    "som": baselines.som,
}

_SILHOUETTE_ROWS, _SILHOUETTE_VALUES = 2000, 1_000_000

_GENERATION_BYTES = 800  # of its record, as objects and as JSON


def needs_of(method: str, settings: Settings, width: int, several: bool) -> Needs:
    """For the largest K. A thread holds a pair of parents, or a string and what it adds to it."""
    string, centres = string_bytes(settings.clusters, width), 8 * settings.clusters * width
    working = {"memetic": sample_bytes(settings, width), "som": 3 * centres}
    return Needs(
        fixed=working.get(method, centres)
        + several * (string + 8 * _SILHOUETTE_VALUES)
        + 64 * width
        + _GENERATION_BYTES * (1 + several) * (settings.generations or baselines.MOST_STEPS),
        per_thread=string + 2 * centres + stage_bytes(width, 2 * settings.clusters + 1),
    )


def _solve(method: str, data: Dataset, settings: Settings, history: History) -> Partition:
    if len(data.distinct) > settings.clusters:
        return METHODS[method](data, settings, history)
    partition = baselines.around_rows(data, np.array(data.distinct))
    partition.fill_empty_clusters()
    return partition


def _judge(partition: Partition, seed: int) -> dict[str, float]:
    """Its TWCV, and its silhouette on a sample that is the same for every K."""
    data = partition.data
    size = max(min(_SILHOUETTE_ROWS, _SILHOUETTE_VALUES * data.count // data.values), 10)
    numbers = data.draw(min(size, data.count), np.random.default_rng(seed))
    labels, twcv = np.empty(len(numbers), LABEL), 0.0
    for block, its_labels, squares in partition.measured():
        some = slice(*numbers.searchsorted([block.numbers.start, block.numbers.stop]))
        labels[some] = its_labels[numbers[some] - block.numbers.start]
        twcv = running_total(twcv, squares)
    rows, sizes = PackedRows.of(data.pick(numbers), data.width), np.bincount(labels)
    scratch = np.empty(len(sizes)), np.empty(data.width), np.empty(data.width)
    return {"twcv": twcv, "silhouette": mean_silhouette(rows, labels, sizes, *scratch)}


def running_total(total: float, values: Array) -> float:
    """One value after another, so that it does not matter where a block ends."""
    return float(np.append(total, values).cumsum()[-1])


def best_partition(
    method: str, data: Dataset, settings: Settings, counts: Sequence[int], history: History
) -> Partition:
    """Of several K, the first with the highest silhouette."""
    tried, kept = history.tried, list[Partition]()
    if history.kept:
        clusters = min(history.kept["k"], len(data.distinct))
        kept.append(baselines.restored(data, clusters, history.saved_strings(kept=True)))
    for count in counts[len(tried) :]:
        with data.context.progress.stage(f"K = {count}"):
            history.begin()
            kept.append(_solve(method, data, replace(settings, clusters=count), history))
        if counts[1:]:
            tried.append({"k": kept[-1].clusters, **_judge(kept[-1], settings.seed)})
        is_best = all(tried[-1]["silhouette"] > each["silhouette"] for each in tried[:-1])
        history.finish(count, kept[-1].saved if is_best else None)
        if kept[1:]:
            kept.pop(0 if is_best else 1).close()
    return kept[0]
