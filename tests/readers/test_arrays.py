"""The binary and sparse formats, and the transforms."""

import gzip

import h5py
import numpy as np
import pytest
import zarr

from streamclust import InputError, UsageError
from tests import plain_rows as plain
from tests.matrices import compressed, fill_anndata, put, read
from tests.samples import io_line

TABLE = plain.counts(9000, 70).astype("f4")
TABLE[-3:] = 0
CELLS, GENES = [f"cell {n}" for n in range(9000)], [f"gène{n}" for n in range(70)]


def write_market(path, table):
    cells = np.random.default_rng(0).permutation(np.argwhere(table))
    lines = [
        "%%MatrixMarket matrix coordinate real general",
        "%",
        "{} {} {}".format(*table.shape, len(cells)),
    ]
    lines += [f"{row + 1} {column + 1} {table[row, column]}" for row, column in cells]
    path.write_bytes(gzip.compress("\n".join(lines).encode(), 1))
    return path


def write(kind, path):
    """Returns what to read, and whether it has names."""
    if kind in ("npy", "fortran npy", "big-endian npy", "gzipped npy"):
        table = np.asfortranarray(TABLE) if "fortran" in kind else TABLE
        with gzip.open(path, "wb", 1) if "gzipped" in kind else path.open("wb") as file:
            np.save(file, table.astype(">f4") if "big" in kind else table)
        return path, False
    if kind == "mtx":
        return write_market(path, TABLE), False
    if kind == "10x folder":
        path.mkdir()
        write_market(path / "GSM1_matrix.mtx.gz", np.vstack([TABLE.T, np.ones(9000)]))
        (path / "GSM1_barcodes.tsv").write_text("\n".join(CELLS))
        genes = "".join(f"E{n}\t{gene}\tGene Expression\n" for n, gene in enumerate(GENES))
        (path / "GSM1_features.tsv").write_text(genes + "CD3\tCD3\tAntibody Capture\n")
        return path, True
    if kind == "zarr":
        zarr.create_array(path, data=TABLE, chunks=(700, 30))
        return path, False
    if kind.startswith("zarr "):
        fill_anndata(zarr.create_group(path), TABLE, CELLS, GENES, kind[5:])
        return path, True
    with h5py.File(path, "w") as file:
        if kind == "hdf5":
            put(file, "deep/values", TABLE, chunks=(700, 30), compression="gzip")
        elif kind == "loom":
            for name, values in {
                "matrix": TABLE.T,
                "row_attrs/Gene": GENES,
                "col_attrs/CellID": CELLS,
            }.items():
                put(file, name, values)
        elif kind == "10x":
            names = {"barcodes": CELLS, "features/name": GENES, "shape": TABLE.shape[::-1]}
            for name, values in (compressed(TABLE) | names).items():
                put(file, f"matrix/{name}", values)
        else:
            fill_anndata(file, TABLE, CELLS, GENES, kind)
    return path, kind != "hdf5"


KINDS = ["npy", "fortran npy", "big-endian npy", "gzipped npy", "hdf5", "zarr", "loom", "10x"]
KINDS += ["dense", "csr", "csc", "zarr csr", "zarr dense", "mtx", "10x folder"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_is_the_same_matrix(kind, tmp_path):
    path, named = write(kind, tmp_path / "in")
    found, turned, some = read(path), read(path, transpose=True), read(path, columns="3,1")
    np.testing.assert_array_equal(found.values, TABLE)
    np.testing.assert_array_equal(turned.values, TABLE.T)
    np.testing.assert_array_equal(some.values, TABLE[:, [2, 0]])
    assert found.values.dtype == ("f8" if kind in ("mtx", "10x folder") else "f4")
    if named:
        assert (found.ids, found.columns, turned.ids, turned.columns) == (
            CELLS,
            GENES,
            GENES,
            CELLS,
        )
    else:
        assert found.ids == list(map(str, range(9000)))


@pytest.mark.parametrize("kind", ["npy", "hdf5", "zarr"])
def test_reading_is_counted_and_predicted(kind, tmp_path):
    blocks, _, predicted = io_line(read(write(kind, tmp_path / "in")[0]).io, "b_n")
    assert 0 < blocks == pytest.approx(predicted, rel=0.05)


def test_open_arrays(tmp_path):
    with h5py.File(write("csr", tmp_path / "in")[0]) as file:
        assert read(file).ids == CELLS
        np.testing.assert_array_equal(read(file["obsm/X_pca"]).values, TABLE[:, :2])
    np.testing.assert_array_equal(read(zarr.array(TABLE)).values, TABLE)
    assert read(np.array([2**53, 1])).values.tolist() == [[2**53], [1]]
    assert read([np.eye(2, dtype="f4"), np.full((1, 2), 0.1)]).values.tolist() == [
        [1, 0],
        [0, 1],
        [0.1, 0.1],
    ]


def test_a_masked_value_is_missing():
    assert read(np.ma.masked_equal([[1, -999, 3], [4, 5, 6]], -999)).values[0, 1] == 2


def test_a_categorical_index_after_a_user_block(tmp_path):
    with h5py.File(tmp_path / "in", "w", userblock_size=512) as file:
        for name, values in {
            "X": np.eye(3),
            "obs/_index/codes": [1, 0, 1],
            "obs/_index/categories": ["a", "b"],
        }.items():
            put(file, name, values)
    assert read(tmp_path / "in").ids == ["b", "a", "b"]


def test_another_dataset(tmp_path):
    path, _ = write("csc", tmp_path / "in")
    found = read(path, dataset="obsm/X_pca")
    assert (found.ids, found.values.tolist()) == (CELLS, TABLE[:, :2].tolist())
    with pytest.raises(UsageError, match="no matrix pca; choose one with --dataset: X, obsm/X_pca"):
        read(path, dataset="pca")


@pytest.mark.parametrize(
    ("banner", "body", "values"),
    [
        ("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n", [[1, 1], [1, 0]]),
        ("coordinate integer general", "1 2 2\n1 2 3\n1 2 4\n", [[0, 7]]),
        ("array real symmetric", "2 2\n1\n2\n3\n", [[1, 2], [2, 3]]),
        ("array real skew-symmetric", "2 2\n2\n", [[0, -2], [2, 0]]),
        ("array real general", "2 2\n1\n2\n3\n4\n", [[1, 3], [2, 4]]),
    ],
)
def test_kinds_of_matrix_market(banner, body, values, tmp_path):
    (tmp_path / "in").write_text(f"%%MatrixMarket matrix {banner}\n{body}")
    assert read(tmp_path / "in").values.tolist() == values


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 2 2\n1 1 1\n", "has 1 entries, but says"),
        ("2 2 1\n3 1 1\n", "line 3: the cell is outside"),
        ("2 2 2\n1 1 1\n1 x 1\n", "line 4: expected 3"),
    ],
)
def test_bad_matrix_market(body, message, tmp_path):
    (tmp_path / "in").write_text(f"%%MatrixMarket matrix coordinate real general\n{body}")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "in")


@pytest.mark.parametrize("kind", ["npy", "gzipped npy", "hdf5", "csr"])
def test_a_truncated_file_is_an_error(kind, tmp_path):
    path, _ = write(kind, tmp_path / "in")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="truncated"):
        read(path)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((2, 2, 2)), "3 dimensions"),
        (np.array([["a"]]), "not real numbers"),
        (np.ones((0, 2)), "no rows"),
        (np.array([[1, np.inf]]), "not a finite"),
    ],
)
def test_unusable_arrays(array, message):
    with pytest.raises(InputError, match=message):
        read(array)


def test_transforms_apply_in_order_to_sparse_and_dense_rows():
    found = read(TABLE, normalize_total=True, log1p=True, standardize=True)
    kept = TABLE.any(axis=1)
    values = np.log1p(TABLE[kept] / TABLE[kept].sum(axis=1, keepdims=True, dtype=float) * 1e4)
    expected = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    np.testing.assert_allclose(found.values, expected, atol=1e-12)
    assert [(r[0], r[3]) for r in found.rejections] == [
        (str(n), "its total is zero") for n in np.flatnonzero(~kept)
    ]


def test_a_missing_value_in_a_sparse_row_gets_the_mean_with_its_zeros():
    table = np.zeros((2, 41))
    table[0, :2], table[1, 0] = (np.nan, 80), 1
    assert read(table).values[0, :3].tolist() == [2, 80, 0]


def test_log2():
    assert read(np.array([[1, 8]]), log2=True).values.tolist() == [[0, 3]]
    with pytest.raises(InputError, match=r"row 2 \(1\), column 2: --log2 cannot take 0"):
        read(np.array([[1, 8], [1, 0]]), log2=True)


@pytest.mark.parametrize(
    ("options", "rejected"),
    [
        ({"standardize": True}, "01"),
        ({"metric": "correlation"}, "01"),
        ({"metric": "cosine"}, "1"),
        ({}, ""),
    ],
)
def test_rows_with_no_direction_are_rejected_by_name(options, rejected):
    table = np.array([[0.1, 0.1, 0.1, np.nan], [0, 0, 0, 0], [1, 2, 3, 4]])
    assert [row[0] for row in read(table, **options).rejections] == list(rejected)


def test_the_summary_knows_when_means_dominate():
    shapes = plain.blobs(100, 10)
    assert read(shapes).figures["variance_of_means"] < 0.5
    assert read(shapes + np.arange(100)[:, None]).figures["variance_of_means"] > 0.9


@pytest.mark.parametrize("option", [{"na_values": "-999"}, {"skip_rows": 1}, {"id_column": 1}])
def test_an_option_that_an_array_would_ignore_is_refused(option):
    with pytest.raises(UsageError, match="is for tables of text, which the array is not"):
        read(TABLE, **option)


def test_a_symmetric_matrix_must_be_square(tmp_path):
    (tmp_path / "in").write_text("%%MatrixMarket matrix coordinate real symmetric\n3 2 1\n3 1 3\n")
    with pytest.raises(InputError, match="line 2: a symmetric matrix must be square"):
        read(tmp_path / "in")
