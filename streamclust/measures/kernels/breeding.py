"""The memetic search's operators, on a sample in memory. A solution is its rows' labels."""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels import floats, screening
from streamclust.measures.kernels.centroids import (
    SIZE,
    Clusters,
    Frame,
    add_row,
    fix_row,
    move_row,
    refresh_cluster,
    set_centre,
)
from streamclust.measures.kernels.chance import uniform, weighted_choice
from streamclust.measures.kernels.distances import (
    dense_row,
    quick_distance,
    squared_distance,
    squared_length,
)
from streamclust.measures.kernels.floats import LANES
from streamclust.measures.kernels.jit import inlined, kernel, subroutine
from streamclust.measures.kernels.operators import Scratch
from streamclust.measures.kernels.screening import ABSENT, GROUP, PANEL
from streamclust.measures.kernels.vectors import load, never_inline, splat
from streamclust.packing import PackedRows

_WORTH_MOVING = 1 - 1e-12  # of the saving; rounding must not move a row back and forth


class Nursery(NamedTuple):
    """One thread's scratch. Its one string has twice the clusters, to pool two parents."""

    clusters: Clusters
    scratch: Scratch
    pooled: Array  # per row, its cluster among those
    distances: Array  # per row
    partners: Array  # per cluster
    weights: Array  # per place in the panels


@subroutine
def _recount(rows: PackedRows, frame: Frame, nursery: Nursery, first: int, stop: int) -> None:
    """The sums, centres and squared lengths of the clusters that `pooled` names."""
    never_inline()
    clusters, scratch = nursery.clusters, nursery.scratch
    sums = clusters.sums[0]
    for cluster in range(first, stop):
        for column in range(sums.shape[1]):
            sums[cluster, column] = 0
    for row in range(len(rows.starts)):
        fix_row(rows, row, frame, scratch.stage.spare[0], scratch.fixed)
        add_row(rows, row, scratch.fixed, sums[nursery.pooled[row]], 1)
    for cluster in range(first, stop):
        set_centre(sums[cluster], frame, clusters.centres[0, cluster], clusters.notes[0, cluster])
        scratch.per_cluster[cluster] = squared_length(clusters.centres[0, cluster])


@inlined
def _distance(rows: PackedRows, row: int, nursery: Nursery, cluster: int) -> float:
    centre, scratch = nursery.clusters.centres[0, cluster], nursery.scratch
    return quick_distance(rows, row, centre, scratch.per_cluster[cluster], scratch.stage.spare[0])


@subroutine
def _plant(rows: PackedRows, nursery: Nursery, cluster: int, fraction: float) -> None:
    """A step of k-means++: a row drawn by its squared distance takes the rows nearer to it."""
    never_inline()
    centre = nursery.clusters.centres[0, cluster]
    chosen = dense_row(
        rows, weighted_choice(nursery.distances, fraction), nursery.scratch.stage.spare[0]
    )
    for column in range(len(centre)):
        centre[column] = chosen[column]
    nursery.scratch.per_cluster[cluster] = squared_length(centre)
    for row in range(len(rows.starts)):
        distance = _distance(rows, row, nursery, cluster)
        if distance < nursery.distances[row] or cluster == 0:
            nursery.distances[row], nursery.pooled[row] = distance, cluster


@subroutine
def _pool(rows: PackedRows, frame: Frame, nursery: Nursery, mother: Array, father: Array) -> None:
    """Each row follows the parent whose centre is nearer to it."""
    never_inline()
    count = len(nursery.partners) // 2
    for row in range(len(mother)):
        nursery.pooled[row] = mother[row]
    _recount(rows, frame, nursery, np.int64(0), count)
    for row in range(len(father)):
        nursery.pooled[row] = count + father[row]
    _recount(rows, frame, nursery, count, 2 * count)
    for row in range(len(mother)):
        hers = _distance(rows, row, nursery, np.int64(mother[row]))
        his = _distance(rows, row, nursery, count + father[row])
        nursery.distances[row] = min(hers, his)
        nursery.pooled[row] = mother[row] if hers <= his else count + father[row]


@subroutine
def _find_partner(sums: Array, centres: Array, cluster: int, partners: Array, costs: Array) -> None:
    """The cluster whose merging with this one adds least to the TWCV."""
    never_inline()
    size, costs[cluster] = np.float64(sums[cluster, SIZE]), np.inf
    for other in range(len(sums)):
        others = sums[other, SIZE]
        if other != cluster and others:
            cost = (
                squared_distance(centres[cluster], centres[other]) * size * others / (size + others)
            )
            if cost < costs[cluster]:
                costs[cluster], partners[cluster] = cost, other


@subroutine
def _merge_down(frame: Frame, nursery: Nursery, count: int) -> None:
    """Merge the cheapest pair until `count` clusters are left, and number those from 0."""
    never_inline()
    sums = nursery.clusters.sums[0]
    centres = nursery.clusters.centres[0]
    notes = nursery.clusters.notes[0]
    partners, costs, left = nursery.partners, nursery.scratch.per_cluster, 0
    for cluster in range(len(sums)):
        costs[cluster], partners[cluster] = np.inf, cluster
        if sums[cluster, SIZE]:
            left += 1
            _find_partner(sums, centres, cluster, partners, costs)
    for _ in range(left - count):
        gone = 0
        for cluster in range(len(sums)):
            gone = cluster if costs[cluster] < costs[gone] else gone
        kept, costs[gone] = partners[gone], np.inf
        for column in range(sums.shape[1]):
            sums[kept, column], sums[gone, column] = sums[kept, column] + sums[gone, column], 0
        set_centre(sums[kept], frame, centres[kept], notes[kept])
        for cluster in range(len(sums)):
            lost = cluster == kept or partners[cluster] == kept or partners[cluster] == gone
            if lost and sums[cluster, SIZE]:
                _find_partner(sums, centres, cluster, partners, costs)
            elif lost:  # a merged cluster points to where its rows went
                partners[cluster] = kept
    number = 0
    for cluster in range(len(sums)):
        if sums[cluster, SIZE]:
            partners[cluster], costs[cluster], number = cluster, number, number + 1
    for row in range(len(nursery.pooled)):
        nursery.pooled[row] = costs[partners[nursery.pooled[row]]]


@inlined
def _joining_weight(size: int) -> float:
    return size / (size + 1)


@subroutine
def _better_cluster(row: Array, own: int, nursery: Nursery, scores: Array, floor: float) -> int:
    """Where moving the row lowers the TWCV most, if anywhere."""
    never_inline()
    sums, centres = nursery.clusters.sums[0], nursery.clusters.centres[0]
    best = own
    least = (
        _WORTH_MOVING * squared_distance(row, centres[own]) / _joining_weight(sums[own, SIZE] - 1)
    )
    for cluster in range(len(sums) // 2):
        weight = _joining_weight(sums[cluster, SIZE])
        if cluster != own and weight * (scores[cluster] + floor) < least:
            cost = weight * squared_distance(row, centres[cluster])
            if cost < least:
                best, least = cluster, cost
    return best


@inlined
def _least_joining_cost(scores: Array, floor: float, weights: Array, count: int) -> float:
    least, floors = splat(scores, ABSENT), splat(scores, floor)
    for at in range(0, count, LANES):
        least = floats.lesser(
            least, floats.times(floats.plus(load(scores, at), floors), load(weights, at))
        )
    return floats.least(least)


@subroutine
def _move_rows(rows: PackedRows, frame: Frame, nursery: Nursery) -> int:
    """One pass of Hartigan's method: each row in turn moves if that lowers the TWCV."""
    never_inline()
    clusters, stage, weights = nursery.clusters, nursery.scratch.stage, nursery.weights
    sums, panels, count, moves = clusters.sums[0], clusters.panels[0], len(nursery.partners) // 2, 0
    for first in range(0, len(rows.starts), len(stage.lengths)):
        screening.clear(stage)
        slot, stop = 0, min(len(stage.lengths), len(rows.starts) - first)
        while slot < stop:
            picked = stage.picked[slot : min(slot + GROUP, stop)]
            screening.screen(rows, first, picked, frame.origin, panels, stage)
            for place in range(len(picked)):
                row, scores, floor = first + slot, stage.scores[place], stage.floors[slot]
                own = nursery.pooled[row]
                near = screening.upper_bound(scores[own], stage, slot, panels, own)
                slot, size, scores[own] = slot + 1, sums[own, SIZE], ABSENT
                cheapest = _least_joining_cost(scores, floor, weights, count)
                if size == 1 or cheapest * (size - 1) > near * size:
                    continue
                new = _better_cluster(
                    dense_row(rows, row, stage.spare[0]), own, nursery, scores, floor
                )
                if new != own:
                    move_row(
                        rows,
                        row,
                        frame,
                        stage.spare[0],
                        nursery.scratch.fixed,
                        sums[own],
                        sums[new],
                    )
                    for cluster in (own, new):
                        refresh_cluster(frame, clusters, 0, cluster)
                        weights[cluster] = _joining_weight(sums[cluster, SIZE])
                    nursery.pooled[row], moves = new, moves + 1
                    break  # the rest of the group was screened against the old centres
    return moves


@kernel
def breed(
    rows: PackedRows,
    frame: Frame,
    parents: Array,
    couples: Array,
    keys: Array,
    passes: int,
    children: Array,
    twcvs: Array,
    nursery: Nursery,
) -> None:
    """A child for each couple, or by k-means++ if there are no parents; then improve each."""
    clusters, count = nursery.clusters, len(nursery.partners) // 2
    for slot in range(len(nursery.scratch.stage.lengths)):
        nursery.scratch.stage.picked[slot] = slot
    for child in range(len(children)):
        if len(parents):
            _pool(rows, frame, nursery, parents[couples[child, 0]], parents[couples[child, 1]])
            # A new centre, for which merging makes room elsewhere, is the mutation.
            _plant(rows, nursery, 2 * count, uniform(keys[child], 0))
            _recount(rows, frame, nursery, np.int64(0), 2 * count + 1)
            _merge_down(frame, nursery, count)
        else:
            for row in range(len(rows.starts)):
                nursery.distances[row] = 1.0
            for cluster in range(count):
                _plant(rows, nursery, cluster, uniform(keys[child], cluster))
        _recount(rows, frame, nursery, np.int64(0), count)
        for place in range(len(clusters.panels[0]) * PANEL):
            screening.remove_point(clusters.panels[0], place)
            nursery.weights[place] = 1
        for cluster in range(count):
            refresh_cluster(frame, clusters, 0, cluster)
            nursery.weights[cluster] = _joining_weight(clusters.sums[0, cluster, SIZE])
        for _ in range(passes):
            if not _move_rows(rows, frame, nursery):
                break
        for cluster in range(count):
            nursery.scratch.per_cluster[cluster] = squared_length(clusters.centres[0, cluster])
        twcvs[child] = 0.0
        for row in range(len(rows.starts)):
            children[child, row] = nursery.pooled[row]
            twcvs[child] += _distance(rows, row, nursery, nursery.pooled[row])
