"""Each row's nearest centre, in memory and with no table in between."""

import math
from typing import Any, Unpack

import numpy as np

from streamclust.api.command import Command
from streamclust.api.inputs import input_of
from streamclust.api.options import DEFAULT_BLOCK_SIZE, Running
from streamclust.arrays import Array
from streamclust.leaders.levels import side_of
from streamclust.leaders.search import Search
from streamclust.packing import pack_dense
from streamclust.runtime.accountant import Accountant


def nearest_centres(centres: Array, matrix: Any, **options: Unpack[Running]) -> tuple[Array, Array]:
    """Their numbers and distances. The matrix is as wide as the centres, and has no bad row."""
    source, command = input_of(matrix, options, "distance"), Command(options)
    accountant, numbers = Accountant(DEFAULT_BLOCK_SIZE), np.arange(len(centres))
    with source.open(command.cap, accountant, accountant.line("", "", ""), None) as rows:
        comparer = command.comparer(source.criterion("distance", []), math.inf)
        with command.running(accountant, "hdf5", comparer, [rows]) as context:
            search, measure = Search(comparer, context), comparer.measure
            candidates = measure.prepare(pack_dense(centres), numbers, 0 * numbers)
            found = [
                search.nearest(side_of(measure, piece, 0).after_everything(), candidates)
                for piece in rows.read(None)
            ]
    closeness, nearest = map(np.concatenate, zip(*found, strict=True))
    return nearest, measure.reported(closeness)
