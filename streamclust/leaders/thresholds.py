"""The paper's two ways to choose a threshold and a subthreshold, from a sample's scores."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.errors import InputError


class Advice(NamedTuple):
    threshold: float
    sample_clusters: int
    expected_clusters: int


def _knees(scores: Iterable[Array]) -> Iterator[tuple[float, float]]:
    """Per record, where its sorted scores fall away: the point deepest below their chord.

    The score before that comes first.
    """
    for row in scores:
        falling = np.sort(row)[:0:-1]
        knee = int(np.argmax(np.linspace(falling[0], falling[-1], len(falling)) - falling))
        yield falling[max(knee - 1, 0)], falling[knee]


def above_background(scores: Array) -> float:
    """Chance scores reach about as high as the knees, so take Tukey's far fence of those."""
    low, high = np.percentile([knee for _, knee in _knees(scores)], [25, 75])
    return float(high + 3 * (high - low))


def within_reach(scores: Array) -> float:
    """Distances have no level that chance sets, so take the middle of the usual drop to a knee.

    The knees are found among logarithms, or a few far rows would bend every chord.
    """
    logarithms = (-np.log(1 - row) for row in scores)
    return float(1 - np.exp(-np.median(np.mean(list(_knees(logarithms)), axis=1))))


def _as_whole_scores(closeness: Array) -> Callable[[float], float]:
    """Turn distances into scores, in place. Returns the distance that stands for such a score."""
    nearest = [-row[row < 0].max() for row in closeness]
    usual = np.median([each for each in nearest if each < np.inf] or [1])
    exponent = math.floor(math.log10(usual)) - 1
    np.floor(np.divide(closeness, 10.0**exponent, out=closeness), out=closeness)
    return lambda score: float(f"{-int(score) - 1}e{exponent}")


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
    if not len(passing):
        return None
    finer = min(math.floor(np.percentile(passing, 75, overwrite_input=True)), passing.max() - 1)
    return float(finer) if finer > threshold else None


def _advice(threshold: float, leaders: Array, records: int) -> Advice:
    """Clusters are taken to grow as a power of the records, as they did over the sample."""
    leads = leaders == np.arange(len(leaders))
    half, whole = int(leads[: (len(leads) + 1) // 2].sum()), int(leads.sum())
    expected = whole * (records / len(leads)) ** min(math.log2(whole / half), 1)
    return Advice(threshold, whole, round(expected))


def _leaders(scores: Array, groups: Array, threshold: float) -> Array:
    """Each record's leader within its group, by the plain loop over the table."""
    leaders = np.arange(len(scores))
    for record, row in enumerate(scores):
        rivals = np.flatnonzero((leaders == np.arange(len(scores))) & (groups == groups[record]))
        rivals = rivals[(rivals < record) & (row[rivals] > threshold)]
        if len(rivals):
            leaders[record] = rivals[row[rivals].argmax()]
    return leaders


def advise(scores: Array, is_distance: bool, classes: Array | None, records: int) -> list[Advice]:
    """A level, and a second if one would split its clusters."""
    as_option = _as_whole_scores(scores) if is_distance else float
    if classes is not None:
        first = between_classes(scores, classes)
    else:
        first = within_reach(scores) if is_distance else above_background(scores)
    threshold = _neither_one_nor_all(first, scores)
    clusters = _leaders(scores, np.zeros(len(scores)), threshold)
    levels = [_advice(as_option(threshold), clusters, records)]
    if (finer := _subthreshold(threshold, scores, clusters)) is not None:
        second = _advice(as_option(finer), _leaders(scores, clusters, finer), records)
        if second.sample_clusters > levels[0].sample_clusters:
            expected = max(second.expected_clusters, levels[0].expected_clusters)
            levels.append(second._replace(expected_clusters=expected))
    return levels
