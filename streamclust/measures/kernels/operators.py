"""The genetic k-means operators, on a block of rows and some strings."""

import math
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels import screening
from streamclust.measures.kernels.centroids import (
    DRIFT,
    PULL,
    STALE,
    Clusters,
    Frame,
    move_row,
)
from streamclust.measures.kernels.chance import derive, uniform, weighted_choice
from streamclust.measures.kernels.distances import dense_row, squared_distance
from streamclust.measures.kernels.jit import inlined, kernel, subroutine
from streamclust.measures.kernels.screening import FARTHEST, GROUP, Stage
from streamclust.measures.kernels.vectors import never_inline
from streamclust.packing import PackedRows

STRETCH = 4096  # rows that share a stream of random numbers for their mutations

_SLACK = 1e-6  # covers the rounding of a bound, in float32


class Alleles(NamedTuple):
    """Per string and row. A row's own centre is nearer than any other by at least its gap."""

    labels: Array
    gaps: Array
    at: int  # the column of the block's first row
    first_string: int
    first_row: int


class Scratch(NamedTuple):
    stage: Stage
    fixed: Array  # a row in fixed point
    per_cluster: Array


@kernel
def randomise(alleles: Alleles, rows: int, clusters: int, seed: np.uint64) -> None:
    for string in range(len(alleles.labels)):
        key = derive(seed, alleles.first_string + string)
        for row in range(rows):
            fraction = uniform(key, alleles.first_row + row)
            alleles.labels[string, alleles.at + row] = int(fraction * clusters)


@subroutine
def _mutant(row: Array, centres: Array, notes: Array, fraction: float, weights: Array) -> int:
    farthest = 0.0
    for cluster in range(len(centres)):
        is_empty = notes[cluster, PULL] < 0
        weights[cluster] = 0.0 if is_empty else math.sqrt(squared_distance(row, centres[cluster]))
        farthest = max(farthest, weights[cluster])
    for cluster in range(len(centres)):
        weights[cluster] = 1.5 * farthest - weights[cluster] + 0.5
    return weighted_choice(weights, fraction)


@kernel
def mutate(
    rows: PackedRows,
    frame: Frame,
    clusters: Clusters,
    alleles: Alleles,
    incremental: bool,
    scratch: Scratch,
    rate: float,
    seed: np.uint64,
) -> None:
    """Skips from one mutating allele to the next by the geometric distribution."""
    first = alleles.first_row
    stop = alleles.first_row + len(rows.starts)
    spare = scratch.stage.spare[0]
    log_staying = math.log1p(-rate) if rate < 1 else -np.inf
    for string in range(len(alleles.labels)):
        sums, notes = clusters.sums[string], clusters.notes[string]
        for stretch in range(first // STRETCH, -(-stop // STRETCH)):
            key = derive(derive(seed, alleles.first_string + string), stretch)
            number, end = stretch * STRETCH - 1, min((stretch + 1) * STRETCH, stop)
            for draw in range(0, 2 * STRETCH, 2):
                number += 1 + int(min(math.log1p(-uniform(key, draw)) / log_staying, STRETCH))
                if number >= end:
                    break
                if number < first:
                    continue
                row, at = number - first, alleles.at + number - first
                old, values = alleles.labels[string, at], dense_row(rows, row, spare)
                fraction = uniform(key, draw + 1)
                new = _mutant(
                    values, clusters.centres[string], notes, fraction, scratch.per_cluster
                )
                alleles.labels[string, at] = new
                if alleles.gaps.size:
                    alleles.gaps[string, at] = 0
                if incremental and new != old:
                    move_row(rows, row, frame, spare, scratch.fixed, sums[old], sums[new])
                    notes[old, STALE] = notes[new, STALE] = 1


@inlined
def _pick_doubtful(labels: Array, gaps: Array, notes: Array, losses: Array, picked: Array) -> int:
    """A gap narrows by at most the drift of the row's centre and the largest drift of another."""
    largest, second = 0.0, 0.0
    for cluster in range(len(notes)):
        drift = notes[cluster, DRIFT]
        largest, second = max(largest, drift), max(second, min(largest, drift))
    for cluster in range(len(notes)):
        drift = notes[cluster, DRIFT]
        losses[cluster] = (drift + (second if drift == largest else largest)) * (1 + _SLACK)
    count = np.uint64(0)
    for slot in range(len(gaps)):
        gap = np.float32(gaps[slot] * (1 - _SLACK) - losses[labels[slot]])
        gaps[slot], picked[count] = gap, slot
        count += np.uint64(not gap > 1e-30)
    return np.int64(count)


@subroutine
def _settle(
    row: Array, centres: Array, scores: Array, floor: float, nearest: int
) -> tuple[int, float, float]:
    """What the screen left open: the nearest centre, its distance, and a bound on the rest."""
    never_inline()
    first, best, others = nearest, squared_distance(row, centres[nearest]), np.inf
    for cluster in range(len(centres)):
        if cluster != first and scores[cluster] < FARTHEST:
            squares = scores[cluster] + floor
            if squares <= best:
                squares = squared_distance(row, centres[cluster])
            if squares < best or (squares == best and cluster < nearest):
                nearest, best, squares = cluster, squares, best
            others = min(others, squares)
    return nearest, best, others


@kernel
def reassign(
    rows: PackedRows,
    frame: Frame,
    clusters: Clusters,
    alleles: Alleles,
    incremental: bool,
    scratch: Scratch,
) -> int:
    """The k-means step. Returns how many labels changed.

    If incremental, it moves those rows between the sums, and passes over rows whose gap is open.
    """
    stage, count, bounded = scratch.stage, clusters.sums.shape[1], alleles.gaps.size > 0
    slots, changed = len(stage.lengths), 0
    for first in range(0, len(rows.starts), slots):
        screening.clear(stage)
        start = alleles.at + first
        stop = start + min(slots, len(rows.starts) - first)
        for string in range(len(alleles.labels)):
            labels, gaps = alleles.labels[string, start:stop], alleles.gaps[string, start:stop]
            sums = clusters.sums[string]
            notes = clusters.notes[string]
            panels = clusters.panels[string]
            doubtful = len(labels)
            if incremental and bounded:
                doubtful = _pick_doubtful(labels, gaps, notes, scratch.per_cluster, stage.picked)
            else:
                for slot in range(doubtful):
                    stage.picked[slot] = slot
            for group in range(0, doubtful, GROUP):
                picked = stage.picked[group : min(group + GROUP, doubtful)]
                screening.screen(rows, first, picked, frame.origin, panels, stage)
                for row in range(len(picked)):
                    slot, scores = np.uint64(picked[row]), stage.scores[row]
                    new, lowest, second = screening.two_lowest(scores, count)
                    near = screening.upper_bound(lowest, stage, slot, panels, np.uint64(new))
                    far = min(second, FARTHEST) + stage.floors[slot]
                    if not near < far:
                        values = dense_row(rows, first + picked[row], stage.spare[0])
                        new, near, far = _settle(
                            values, clusters.centres[string], scores, stage.floors[slot], new
                        )
                        far = min(far, FARTHEST)
                    if bounded:
                        gaps[slot] = np.sqrt(np.float32(far * (1 - _SLACK))) - np.sqrt(
                            np.float32(near * (1 + _SLACK) + 1e-30)
                        )
                    old = labels[slot]
                    if new != old:
                        labels[slot], changed = new, changed + 1
                        if incremental:
                            move_row(
                                rows,
                                first + picked[row],
                                frame,
                                stage.spare[0],
                                scratch.fixed,
                                sums[old],
                                sums[new],
                            )
                            notes[old, STALE] = notes[new, STALE] = 1
    return changed
