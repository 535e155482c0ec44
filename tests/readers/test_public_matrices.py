"""Real files, against readers that are told each file's layout."""

import csv
import gzip

import h5py
import numpy as np
import pytest

from streamclust import InputError
from tests.matrices import read
from tests.samples import public_data

# The header's line, the first row's, lines at the end, the ID's column, and the first value's.
TABLES = {
    "GSE19161_series_matrix.txt.gz": (70, 71, 1, 0, 1),
    "test_v1point2_n5x10.gct": (3, 4, 0, 0, 2),
    "test_p100.gct": (3, 23, 0, 0, 12),
    "0159_cl.small.pcl": (1, 2, 0, 0, 2),
    "spellman.cdt.gz": (1, 3, 0, 1, 4),
    "spellman-combined.txt.gz": (1, 2, 0, 0, 1),
    "counts.rpkm": (1, 2, 0, 0, 1),
    "normalized_counts.txt": (1, 2, 0, 0, 1),
    "featureCounts.txt": (2, 3, 0, 0, 6),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(name):
    path, (header, first, footer, id_at, start) = public_data(f"formats/{name}"), TABLES[name]
    with (gzip.open if name.endswith(".gz") else open)(path, "rt") as file:
        lines = list(csv.reader(file, delimiter="," if name == "counts.rpkm" else "\t"))
    rows = lines[first - 1 : len(lines) - footer]
    values = np.array(
        [[float("nan" if c in ("", "NA") else c) for c in row[start:]] for row in rows]
    )
    names = np.array([cell.strip() for cell in lines[header - 1][-values.shape[1] :]])
    columns = ~np.isnan(values).all(axis=0)
    values = values[:, columns]
    kept = np.isnan(values).mean(axis=1) <= 0.5
    values = np.where(
        np.isnan(values[kept]), np.nanmean(values[kept], axis=1)[:, None], values[kept]
    )
    found = read(path)
    assert found.ids == np.array([row[id_at] for row in rows])[kept].tolist()
    assert (found.columns, len(found.rejections)) == (names[columns].tolist(), sum(~kept))
    np.testing.assert_allclose(found.values, values, rtol=0, atol=1e-14)


def expanded(group, width):
    values, columns, pointers = (group[name][:] for name in ("data", "indices", "indptr"))
    table = np.zeros((len(pointers) - 1, width))
    table[np.repeat(range(len(table)), np.diff(pointers)), columns] = values
    return table


TENX = "matrix/barcodes", "matrix/features/name", lambda file: expanded(file["matrix"], 507)
BINARY = {
    "example_anndata.h5ad": ("obs/_index", "var/_index", lambda file: file["X"][:]),
    "subset_100_100.h5ad": ("obs/_index", "var/_index", lambda file: expanded(file["X"], 100)),
    "L1_DRG_20_example.loom": (
        "col_attrs/CellID",
        "row_attrs/Gene",
        lambda file: file["matrix"][:].T,
    ),
    "filtered_feature_bc_matrix.h5": TENX,
    "filtered_feature_bc_matrix": TENX,
}


@pytest.mark.parametrize("name", BINARY)
def test_single_cell_formats(name):
    path, (ids, columns, values) = public_data(f"formats/{name}"), BINARY[name]
    found = read(path)
    with h5py.File(path if path.is_file() else f"{path}.h5") as file:
        assert [found.ids, found.columns] == [
            file[key].asstr()[:].tolist() for key in (ids, columns)
        ]
        np.testing.assert_array_equal(found.values, values(file))


def test_a_series_with_no_rows():
    with pytest.raises(InputError, match="GEO series matrix with no rows"):
        read(public_data("formats/GSE99709_series_matrix.txt.gz"))
