"""The mean silhouette of a sample."""

import math

import numpy as np

from streamclust.arrays import Array
from streamclust.measures.kernels.distances import dense_row, quick_distance, squared_length
from streamclust.measures.kernels.jit import kernel
from streamclust.packing import PackedRows


@kernel
def mean_silhouette(
    rows: PackedRows, labels: Array, sizes: Array, totals: Array, point: Array, spare: Array
) -> float:
    """A row alone in its cluster counts as 0. `totals` and `point` are float64 scratch."""
    total = 0.0
    for row in range(len(labels)):
        values, own = dense_row(rows, row, spare), labels[row]
        for column in range(len(point)):
            point[column] = values[column]
        for cluster in range(len(totals)):
            totals[cluster] = 0.0
        length, outside = squared_length(point), np.inf
        for other in range(len(labels)):
            if other != row:
                totals[labels[other]] += math.sqrt(
                    quick_distance(rows, other, point, length, spare)
                )
        for cluster in range(len(totals)):
            if cluster != own and sizes[cluster]:
                outside = min(outside, totals[cluster] / sizes[cluster])
        inside = totals[own] / max(sizes[own] - 1, 1)
        if sizes[own] > 1 and 0 < max(inside, outside) < np.inf:
            total += (outside - inside) / max(inside, outside)
    return total / len(labels)
