"""Reading a matrix back whole, and writing the binary formats."""

from typing import NamedTuple

import numpy as np

from streamclust.api.inputs import input_of
from streamclust.batch import Batch
from streamclust.packing import unpack
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.memory import Cap


class Read(NamedTuple):
    ids: list
    columns: list
    values: np.ndarray
    rejections: list
    figures: dict
    io: dict


class _Lines(list):
    writelines = list.extend


def read(inputs, memory=256 << 20, **options):
    accountant, rejected = Accountant(512), _Lines()
    source = input_of(inputs, options, "distance")
    with source.open(Cap.of(memory), accountant, accountant.line("", "b_n", ""), None) as rows:
        records = Batch.concatenate(list(rows.read(rejected)))
        return Read(
            [name.decode() for name in records.ids()],
            rows.columns.names,
            unpack(records.ragged["data"], len(rows.columns)),
            [line.decode().rstrip().split("\t") for line in rejected],
            rows.figures()["input"],
            {"io": accountant.report(1)},
        )


def compressed(table):
    """The data, indices and indptr of its rows."""
    rows, columns = np.nonzero(table)
    pointers = np.append(0, np.bincount(rows, minlength=len(table)).cumsum())
    return {"data": table[rows, columns], "indices": columns.astype("i4"), "indptr": pointers}


def put(group, name, values, **options):
    """Into an h5py or a Zarr group."""
    values = np.asarray(values)
    if hasattr(group, "create_array"):
        dtype = str if values.dtype.kind == "U" else values.dtype
        group.create_array(name, shape=values.shape, dtype=dtype, **options)[...] = values
    else:
        group.create_dataset(
            name, data=values.tolist() if values.dtype.kind == "U" else values, **options
        )


def fill_anndata(root, table, cells, genes, kind):
    for name, index in (("obs", cells), ("var", genes)):
        frame = root.create_group(name)
        frame.attrs["_index"] = f"{name}_names"
        put(frame, f"{name}_names", index)
    put(root.create_group("obsm"), "X_pca", table[:, :2])
    if kind == "dense":
        return put(root, "X", table)
    matrix = root.create_group("X")
    matrix.attrs.update({"encoding-type": f"{kind}_matrix", "shape": list(table.shape)})
    for name, values in compressed(table if kind == "csr" else table.T).items():
        put(matrix, name, values)
    return None
