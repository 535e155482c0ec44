"""The k-means step on one part, as a job for a worker in another process."""

from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array, aligned_zeros
from streamclust.batch import Batch
from streamclust.genetic.scratch import LABEL, NO_GAPS, new_scratch
from streamclust.measures.kernels.centroids import Clusters, Frame, cluster_layouts, tally
from streamclust.measures.kernels.operators import Alleles, reassign
from streamclust.packing import PackedRows
from streamclust.runtime.accountant import Line
from streamclust.runtime.portable import Bulk
from streamclust.store.folder import PartFolder
from streamclust.store.part import Part


class Centres(NamedTuple):
    """Of some strings."""

    origin: Array
    scales: Array
    centres: Array
    panels: Array

    def __reduce__(self) -> tuple[type, tuple[Bulk, ...]]:
        return Centres, tuple(map(Bulk, self))


class Stepped(NamedTuple):
    labels: Array
    sums: Array
    reading: Line


def step_part(folder: PartFolder, block_size: int, given: Centres, part: Part) -> Stepped:
    strings, clusters, width = given.centres.shape
    frame = Frame(given.origin, given.scales)
    scratch = new_scratch(width, clusters)
    line = Line(block_size)
    line.apart["index"] = Line(block_size)
    layouts = cluster_layouts(clusters, width)
    sums, notes = (aligned_zeros((strings, *shape), dtype) for shape, dtype in layouts[::2])
    records = Batch.concatenate(list(folder.scan_all([part], line, part.nbytes, ["data"])))
    rows = PackedRows.of(records.ragged["data"], width)
    labels = np.zeros((strings, part.rows), LABEL)
    state = Clusters(sums, given.centres, notes, given.panels)
    reassign(rows, frame, state, Alleles(labels, NO_GAPS, 0, 0, 0), False, scratch)
    tally(rows, frame, labels, 0, sums, scratch.stage.spare[0], scratch.fixed)
    return Stepped(labels, sums, line)
