"""Finding the matrix and its names in an HDF5 file or Zarr group: AnnData, 10x, loom, or any."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from streamclust.errors import InputError, UsageError
from streamclust.readers.matrices.slabs import Stored, dense, texts

_SPARSE = ("data", "indices", "indptr")
_LOOM_NAMES = (("Gene", "var_names", "Accession", "rownames"), ("CellID", "obs_names", "colnames"))


def is_array(node: Any) -> bool:
    return hasattr(node, "dtype")


def _is_sparse(node: Any) -> bool:
    return not is_array(node) and all(name in node for name in _SPARSE)


def _is_matrix(node: Any, vectors: bool) -> bool:
    if not is_array(node):
        return _is_sparse(node)
    return node.dtype.kind in "biuf" and 2 - vectors <= len(node.shape or ()) <= 2


def _matrices(group: Any, prefix: str = "", depth: int = 3) -> Iterator[str]:
    for name in sorted(group.keys()):
        node = group[name]
        if _is_matrix(node, vectors=False):
            yield prefix + name
        elif depth and not is_array(node):
            yield from _matrices(node, f"{prefix}{name}/", depth - 1)


def _choose(root: Any, dataset: str | None, name: str) -> str:
    if dataset is None and (usual := [key for key in ("X", "matrix") if key in root]):
        return usual[0]
    if (
        dataset is not None
        and dataset in root
        and _is_matrix(root[dataset], vectors="obs" not in root)
    ):
        return dataset.strip("/")
    found = list(islice(_matrices(root), 20))
    if not found:
        raise InputError(f"{name} holds no matrix")
    if dataset is None and len(found) == 1:
        return found[0]
    problem = f"has no matrix {dataset}" if dataset else "holds several matrices"
    raise UsageError(f"{name} {problem}; choose one with --dataset: {', '.join(found)}")


class _Field:
    """One field of the record array in which early AnnData kept a table."""

    def __init__(self, records: Any, field: str) -> None:
        self._records, self._field, self.nbytes = records, field, records.nbytes
        self.shape, self.dtype = records.shape, records.dtype[field]

    def __getitem__(self, rows: slice) -> Any:
        return self._records[rows][self._field]


class _Coded:
    """A categorical column."""

    def __init__(self, group: Any) -> None:
        self._codes, self._categories = group["codes"], _values(group["categories"])
        self.shape = self._codes.shape
        self.dtype = np.dtype(object)
        self.nbytes = self._codes.nbytes

    def __getitem__(self, rows: slice) -> Any:
        used, places = np.unique(self._codes[rows], return_inverse=True)
        return np.array(texts(self._categories[used.tolist()]), object)[places]


def _values(column: Any) -> Any:
    if column is None or is_array(column):
        return column
    return _Coded(column) if "codes" in column else column["values"]


def _index(root: Any, table: str) -> Any:
    """The row names of one of AnnData's tables."""
    if table not in root:
        return None
    node = root[table]
    if is_array(node):
        return _Field(node, node.dtype.names[0]) if node.dtype.names else None
    return _values(node.get(texts(node.attrs.get("_index", "_index"))[0]))


def _anndata_names(root: Any, dataset: str) -> tuple[Any, Any]:
    group = dataset.split("/")[0]
    if dataset == "raw/X":
        return _index(root, "obs"), _index(root, "raw/var")
    rows = {"varm": "var", "varp": "var", "uns": ""}.get(group, "obs")
    columns = {"X": "var", "layers": "var", "obsp": "obs", "varp": "var"}.get(group)
    return _index(root, rows) if rows else None, _index(root, columns) if columns else None


def _loom_names(root: Any) -> tuple[Any, Any]:
    genes, cells = (
        next((root[f"{group}/{key}"] for key in keys if f"{group}/{key}" in root), None)
        for group, keys in zip(("row_attrs", "col_attrs"), _LOOM_NAMES, strict=True)
    )
    return genes, cells


def find_matrix(root: Any, dataset: str | None, name: str) -> tuple[Stored, list[str]]:
    """With cells as rows; and the kind of each column, where 10x gives it."""
    if is_array(root):
        return dense(root, name), []
    dataset = "" if _is_sparse(root) else _choose(root, dataset, name)
    node = root[dataset] if dataset else root
    if is_array(node):
        stored = dense(node, name)
    elif not _is_sparse(node):
        raise InputError(f"{dataset} in {name} is not a matrix; choose one with --dataset")
    elif "barcodes" in node:
        genes, cells = map(int, node["shape"][:])
        symbols = node.get("features/name", node.get("gene_names"))
        kinds = texts(node["features/feature_type"][:]) if "features/feature_type" in node else []
        arrays = [node[key] for key in _SPARSE]
        return Stored(
            arrays, (cells, genes), (node["barcodes"], symbols), id_column="barcodes"
        ), kinds
    else:
        attributes = node.attrs
        rows, columns = map(int, attributes.get("shape", attributes.get("h5sparse_shape")))
        by_column = (
            "csc" in texts(attributes.get("encoding-type", attributes.get("h5sparse_format")))[0]
        )
        shape = (columns, rows) if by_column else (rows, columns)
        stored = Stored([node[key] for key in _SPARSE], shape, flipped=by_column)
    if "obs" in root:
        first, second = _anndata_names(root, dataset)[:: -1 if stored.flipped else 1]
        return replace(stored, names=(first, second), id_column="its index"), []
    if "col_attrs" in root and dataset.split("/")[0] in ("matrix", "layers"):
        return replace(stored, names=_loom_names(root), flipped=True), []
    return stored, []
