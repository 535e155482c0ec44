"""Each row's nearest earlier candidate."""

import math
from typing import NamedTuple

from streamclust.arrays import Array
from streamclust.measures.kernels import screening
from streamclust.measures.kernels.distances import dense_row, squared_distance
from streamclust.measures.kernels.jit import inlined, kernel
from streamclust.measures.kernels.screening import ABSENT, FARTHEST, GROUP, PANEL, Stage
from streamclust.packing import PackedRows

_FEWEST_TO_SCREEN = 4  # records or candidates


class Pairing(NamedTuple):
    records: PackedRows
    record_numbers: Array
    candidates: PackedRows
    candidate_numbers: Array
    rooted: bool  # a distance is the root of the sum of squares, or else half of that sum
    limits: Array  # per record, the sum of squares beyond which a candidate is of no use
    distances: Array
    nearest: Array


@inlined
def _try(pairing: Pairing, record: int, candidate: int, spare: Array) -> None:
    number = pairing.candidate_numbers[candidate]
    if number < pairing.record_numbers[record]:
        squares = squared_distance(
            dense_row(pairing.records, record, spare[0]),
            dense_row(pairing.candidates, candidate, spare[1]),
        )
        distance, best = math.sqrt(squares) if pairing.rooted else squares / 2, pairing.distances
        if distance < best[record] or (
            distance == best[record] and number < pairing.nearest[record]
        ):
            best[record], pairing.nearest[record] = distance, number
            pairing.limits[record] = min(pairing.limits[record], squares)


@kernel
def find_nearest(
    pairing: Pairing, spans: Array, origin: Array, panels: Array, stage: Stage
) -> None:
    records, slots, step = pairing.records, len(stage.lengths), stage.scores.shape[1]
    for slot in range(slots):
        stage.picked[slot] = slot
    for span in spans:
        start, stop, begin, end = span[0], span[1], span[2], span[3]
        if min(stop - start, end - begin) < _FEWEST_TO_SCREEN:
            for record in range(start, stop):
                for candidate in range(begin, end):
                    _try(pairing, record, candidate, stage.spare)
            continue
        for base in range(begin, end, len(panels) * PANEL):
            points = min(len(panels) * PANEL, end - base)
            for place in range(points):
                point = dense_row(pairing.candidates, base + place, stage.spare[1])
                screening.place_point(point, origin, panels, place)
            for place in range(points, points + -points % PANEL):
                screening.remove_point(panels, place)
            for first in range(start, stop, slots):
                screening.clear(stage)
                # A stretch of the panels stays in the fastest cache while these rows pass it.
                for at in range(0, points, step):
                    count = min(step, points - at)
                    some = panels[at // PANEL : -(-(at + count) // PANEL)]
                    for group in range(0, min(slots, stop - first), GROUP):
                        picked = stage.picked[group : min(group + GROUP, stop - first)]
                        screening.screen(records, first, picked, origin, some, stage)
                        for row in range(len(picked)):
                            record, scores = first + group + row, stage.scores[row]
                            floor = stage.floors[group + row]
                            lowest = screening.lowest_score(scores, count)
                            while lowest <= min(pairing.limits[record] - floor, FARTHEST):
                                place, _, lowest = screening.two_lowest(scores, count)
                                scores[place] = ABSENT
                                _try(pairing, record, base + at + place, stage.spare)
