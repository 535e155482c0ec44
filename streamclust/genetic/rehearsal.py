"""Tiny runs that compile or load the kernels, so that memory can be planned from what is left."""

from functools import cache
from pathlib import Path

import numpy as np

from streamclust.batch import Batch
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.history import History
from streamclust.genetic.methods import best_partition
from streamclust.genetic.settings import Settings
from streamclust.measures.kernel_cache import release_compiler
from streamclust.packing import pack_dense
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.context import Context
from streamclust.runtime.executor import Executor
from streamclust.runtime.memory import MemoryPlan
from streamclust.runtime.progress import Progress
from streamclust.runtime.sizes import MIB
from streamclust.store.folder import PartFolder


@cache
def rehearse(method: str, several: bool) -> None:
    context = Context(MemoryPlan(MIB, MIB, 1, 2 * MIB), Accountant(1), Executor(1), Progress(False))
    data = Dataset(1, PartFolder(Path(), "hdf5"), context)
    data.load([Batch({}, {"data": pack_dense(np.arange(4.0)[:, None])})], 4)
    partition = best_partition(
        method, data, Settings(2, 0, 2, 1, None, True), [2] + [4] * several, History(context, None)
    )
    with partition:
        partition.assign_to(partition.centres)
        list(partition.measured())
    release_compiler()
