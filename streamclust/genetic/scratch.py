"""The arrays that the k-means kernels work in."""

import math

import numpy as np

from streamclust.measures.kernels.centroids import cluster_layouts
from streamclust.measures.kernels.operators import Scratch
from streamclust.measures.kernels.screening import new_stage

LABEL = np.uint16
NO_GAPS = np.empty((0, 0), np.float32)


def string_bytes(clusters: int, width: int) -> int:
    layouts = cluster_layouts(clusters, width)
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layouts)


def new_scratch(width: int, clusters: int) -> Scratch:
    (_, sums_width), dtype = cluster_layouts(clusters, width)[0]
    return Scratch(new_stage(width, clusters), np.zeros(sums_width, dtype), np.zeros(clusters))
