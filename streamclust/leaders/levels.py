"""What a level's fields and parts are called, and how its runs are ordered.

A cluster is named by its leader's number, and a record's path is its leaders from level 1 down.
"""

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.measures.measure import Measure, Side

NUMBER = "number"  # a record's place in the order of arrival
INPUT = "input"  # its place in the input, where that differs


def leader_field(level: int) -> str:
    return f"leader_{level}"


def path_fields(level: int) -> list[str]:
    return [leader_field(above) for above in range(1, level + 1)]


def run_key(level: int) -> list[str]:
    """Members of a cluster lie together, in order of arrival, so its leader comes first."""
    return [*path_fields(level), NUMBER]


def groups_at(batch: Batch, level: int) -> Array:
    """Each record's cluster at a level. At level 0 all records are one group."""
    return batch.fields[leader_field(level)] if level else np.zeros(len(batch), np.int64)


def leader_rows(batch: Batch, level: int) -> Array:
    return np.flatnonzero(batch.fields[NUMBER] == batch.fields[leader_field(level)])


def side_of(measure: Measure, batch: Batch, level: int) -> Side:
    """The records, ready to be compared within their clusters at a level."""
    return measure.prepare(batch.ragged["data"], batch.fields[NUMBER], groups_at(batch, level))
