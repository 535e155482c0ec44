"""Matrices that the caller holds: SciPy's sparse ones, DataFrames and AnnData.

They are known by what they offer, so that none of those libraries is imported.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from streamclust.arrays import Array
from streamclust.errors import UsageError
from streamclust.readers.matrices.slabs import Stored, dense


class _Frame:
    """A DataFrame's numeric columns, made into an array a slab at a time."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.shape = frame, frame.shape
        is_single = all(dtype == np.float32 for dtype in frame.dtypes)
        self.dtype = np.dtype(np.float32 if is_single else np.float64)

    def __getitem__(self, key: tuple[slice, ...]) -> Array:
        slab: Array = self._frame.iloc[key].to_numpy(self.dtype, na_value=np.nan)
        return slab


class _Index:
    def __init__(self, index: Any) -> None:
        self._index, self.shape, self.dtype = index, (len(index),), np.dtype(object)

    def __getitem__(self, rows: slice) -> Array:
        return np.array(list(map(str, self._index[rows])), object)


def _named(stored: Stored, rows: Any, columns: Any) -> Stored:
    first, second = (None if each is None else _Index(each) for each in (rows, columns))
    names = (second, first) if stored.flipped else (first, second)
    return replace(stored, names=names, id_column="its index")


def _from_frame(frame: Any, name: str) -> Stored:
    if text := [str(label) for label, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        raise UsageError(
            f"column {text[0]} of {name} is not numeric; drop it, or make it the index"
        )
    rows, columns = (
        None
        if type(index).__name__ == "RangeIndex" and index.start == 0 and index.step == 1
        else index
        for index in frame.axes
    )
    return _named(dense(_Frame(frame), name), rows, columns)


def _from_sparse(matrix: Any) -> Stored:
    if hasattr(matrix, "group"):  # backed by a file
        arrays = [matrix.group[key] for key in ("data", "indices", "indptr")]
    else:
        matrix = matrix if matrix.format == "csc" else matrix.tocsr()
        arrays = [matrix.data, matrix.indices, matrix.indptr]
    (rows, columns), by_column = matrix.shape, matrix.format == "csc"
    return Stored(arrays, (columns, rows) if by_column else (rows, columns), flipped=by_column)


def _from_anndata(data: Any, dataset: str, name: str) -> Stored:
    group, _, key = dataset.partition("/")
    if dataset == "X":
        matrix, columns = data.X, data.var_names
    elif dataset == "raw/X" and data.raw is not None:
        matrix, columns = data.raw.X, data.raw.var_names
    elif group in ("layers", "obsm") and key in getattr(data, group):
        matrix, columns = getattr(data, group)[key], data.var_names if group == "layers" else None
    else:
        matrix = None
    if matrix is None:
        others = [f"{group}/{key}" for group in ("layers", "obsm") for key in getattr(data, group)]
        raise UsageError(
            f"{name} has no matrix {dataset}; choose one with --dataset: {', '.join(others)}"
        )
    return _named(in_memory(matrix, None, name) or dense(matrix, name), data.obs_names, columns)


def in_memory(item: Any, dataset: str | None, name: str) -> Stored | None:
    """None for anything else."""
    if hasattr(item, "obs_names"):
        return _from_anndata(item, dataset or "X", name)
    if hasattr(item, "iloc"):
        return _from_frame(item if item.ndim == 2 else item.to_frame(), name)
    return _from_sparse(item) if hasattr(item, "tocsr") or hasattr(item, "to_memory") else None
