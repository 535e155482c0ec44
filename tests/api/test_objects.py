"""What callers hold in memory, in place of files."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from Bio import SeqIO

import streamclust
from tests import plain_rows as plain
from tests.matrices import read
from tests.plain_loops import read_fasta
from tests.samples import rows_of, table_of

TABLE = plain.counts(50, 30)
CELLS, GENES = [f"c{n}" for n in range(50)], [f"g{n}" for n in range(30)]


def annotated(kind):
    frames = pd.DataFrame(index=CELLS), pd.DataFrame(index=GENES)
    return anndata.AnnData(kind(TABLE), *frames, obsm={"X_pca": TABLE[:, :2]})


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array", "lil_matrix"])
def test_sparse_matrices(kind):
    np.testing.assert_array_equal(read(getattr(scipy.sparse, kind)(TABLE)).values, TABLE)


@pytest.mark.filterwarnings("ignore:.*zarr", "ignore:.*Zarr", "ignore:Consolidated")
@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_in_memory_backed_and_as_it_writes_itself(kind, tmp_path):
    data = annotated(kind)
    data.write_h5ad(tmp_path / "in.h5ad", compression="gzip")
    data.write_zarr(tmp_path / "in.zarr")
    backed = anndata.read_h5ad(tmp_path / "in.h5ad", backed="r")
    for given in (data, backed, tmp_path / "in.h5ad", tmp_path / "in.zarr"):
        found = read(given)
        assert (found.ids, found.columns, found.values.tolist()) == (CELLS, GENES, TABLE.tolist())
        assert read(given, dataset="obsm/X_pca").values.tolist() == TABLE[:, :2].tolist()
    backed.file.close()


def test_data_frames():
    frame = pd.DataFrame({"a": [1, None, 5], "b": [3.0, 4, 6]}, ["x", "<b>", "z"]).convert_dtypes()
    found = read(frame)
    assert (found.ids, found.columns, found.values.tolist()) == (
        ["x", "<b>", "z"],
        ["a", "b"],
        [[1, 3], [4, 4], [5, 6]],
    )
    result = streamclust.kmeans(frame, k=2)
    assert result.to_pandas()["cluster_1"].to_dict() == {"x": 0, "<b>": 1, "z": 1}
    assert "<td>&lt;b&gt;</td>" in result._repr_html_()
    with pytest.raises(streamclust.UsageError, match=r"column index of .* is not numeric"):
        read(frame.reset_index())


@pytest.mark.parametrize("form", [list, iter, SeqIO.to_dict])
def test_biopython_records(form, families, families_table, tmp_path):
    with families.open() as file:
        result = streamclust.cluster(form(SeqIO.parse(file, "fasta")), tmp_path, score=[90, 230])
    assert table_of(tmp_path) == families_table
    assert next(result.leaders(1)).header == families.read_text().partition("\n")[0][1:]
    assert result.to_pandas().shape == (600, 6)
    assert "600 records clustered" in result._repr_html_()


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_strings_are_numbered(form, families, families_table, tmp_path):
    strings = form([residues for _, residues in read_fasta(families)] + ["MK>x\nVL"])
    result = streamclust.cluster(strings, tmp_path / "s", score=[90, 230])
    expected = [line.split("\t")[4] for line in families_table.splitlines()[1:]]
    assert [(row["id"], row["cluster_2"]) for row in rows_of(result.path / "clusters.tsv")] == [
        (str(n), c) for n, c in enumerate(expected)
    ]
    assert result.rejected == 1


def test_a_missing_file_is_no_sequence(tmp_path):
    for given in (["absent.fa"], "absent"):
        with pytest.raises(FileNotFoundError):
            streamclust.cluster(given, tmp_path / "s", score=90)
