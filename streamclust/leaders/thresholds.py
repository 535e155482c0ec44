"""The paper's two ways to choose a threshold and a subthreshold, from a sample's scores."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamclust.batch import Array
from streamclust.errors import InputError
from streamclust.leaders.sample import leaders_of
from streamclust.leaders.search import Search
from streamclust.measures.measure import Side


class Advice(NamedTuple):
    threshold: float
    sample_clusters: int
    expected_clusters: int


def _knees(scores: Array) -> Iterator[float]:
    """Per record, where its sorted scores fall away: the point deepest below their chord."""
    for row in scores:
        falling = np.sort(row)[:0:-1]
        yield falling[np.argmax(np.linspace(falling[0], falling[-1], len(falling)) - falling)]


def above_background(scores: Array) -> float:
    """Chance scores reach about as high as the knees, so take Tukey's far fence of those."""
    low, high = np.percentile(list(_knees(scores)), [25, 75])
    return float(high + 3 * (high - low))


def between_classes(scores: Array, classes: Array) -> float:
    """The value that most scores within a class pass, and fewest records pass outside their own."""
    within, outside = [], []
    for row, own in zip(scores, classes, strict=True):
        within.append(row[(classes == own) & (row > -np.inf)])
        outside.append(row[classes != own].max())
    inner, outer = np.sort(np.concatenate(within)), np.sort(outside)
    # The best value is at one of the outside scores; move it halfway to the next one within.
    failing = inner.searchsorted(outer, "right")
    best = np.argmax(outer.searchsorted(outer, "right") / len(outer) - failing / len(inner))
    return float(outer[best] + inner[min(failing[best], len(inner) - 1)]) / 2


def _neither_one_nor_all(threshold: float, scores: Array) -> float:
    """Whoever comes first, some record must fail with it; and some pair must pass."""
    highest = scores.max()
    worst = np.sort([row[row > -np.inf].min() for row in scores])
    if worst[0] == highest:
        raise InputError("all pairs of records score the same, so no threshold tells them apart")
    return float(np.clip(math.floor(threshold), worst[worst < highest][-1], highest - 1))


def _subthreshold(threshold: float, scores: Array, clusters: Array) -> float | None:
    """The upper quartile of the scores that pass within clusters."""
    rows = zip(scores, clusters, strict=True)
    passing = np.concatenate([row[(clusters == own) & (row > threshold)] for row, own in rows])
    finer = min(math.floor(np.percentile(passing, 75, overwrite_input=True)), passing.max() - 1)
    return float(finer) if finer > threshold else None


def _advice(threshold: float, leaders: Array, records: int) -> Advice:
    """Clusters are taken to grow as a power of the records, as they did over the sample."""
    leads = leaders == np.arange(len(leaders))
    half, whole = int(leads[: (len(leads) + 1) // 2].sum()), int(leads.sum())
    expected = whole * (records / len(leads)) ** min(math.log2(whole / half), 1)
    return Advice(threshold, whole, round(expected))


def advise(search: Search, sample: Side, scores: Array, first: float, records: int) -> list[Advice]:
    """A level near the threshold `first`, and a second if one would split its clusters."""
    threshold = _neither_one_nor_all(first, scores)
    clusters = leaders_of(search, sample, threshold)
    levels = [_advice(threshold, clusters, records)]
    if (finer := _subthreshold(threshold, scores, clusters)) is not None:
        second = _advice(finer, leaders_of(search, sample.in_groups(clusters), finer), records)
        if second.sample_clusters > levels[0].sample_clusters:
            expected = max(second.expected_clusters, levels[0].expected_clusters)
            levels.append(second._replace(expected_clusters=expected))
    return levels
