"""The training columns of the paper's Tables 4 and 5, with b_n and b_LS taken from the files."""

import math

import pytest

import streamclust
from streamclust.synthetic import Families
from tests.plain_loops import read_fasta
from tests.samples import io_line, table_of

BLOCK = 1024


@pytest.fixture(scope="module")
def fasta(tmp_path_factory):
    path = tmp_path_factory.mktemp("io") / "in.fa"
    Families(6, 4).write(path, 4000)
    return path


def leader_blocks(result):
    levels = range(1, len(result.clusters) + 1)
    size = sum(len(r.header) + len(r.residues) for level in levels for r in result.leaders(level))
    return size / BLOCK


@pytest.mark.parametrize("store_format", ["hdf5", "zarr"])
@pytest.mark.parametrize(
    ("score", "keep", "case", "multiple"),
    [
        pytest.param("200", "prototypes", 1, 1, id="Leader, case 1"),
        pytest.param("200", "prototypes", 2, 1, id="Leader, case 2"),
        pytest.param("200", "deepest", 1, 2, id="Seq-Sea-Lds, case 1"),
        pytest.param("200", "deepest", 2, 2, id="Seq-Sea-Lds, case 2"),
        pytest.param("200,700", "prototypes", 1, 1, id="Leaders-Subleaders, case 1"),
        pytest.param("200,700", "prototypes", 2, 3, id="Leaders-Subleaders without members"),
        pytest.param("200,700", "deepest", 1, 2, id="Seq-Sea-Lds-Sublds, case 1"),
        pytest.param("200,700", "deepest", 2, 4, id="Seq-Sea-Lds-Sublds, case 2"),
        pytest.param("200,500,700", "all", 2, 6, id="three levels, case 2"),
    ],
)
def test_blocks_moved_follow_the_paper(score, keep, case, multiple, store_format, fasta, tmp_path):
    options = {"keep": keep, "store_format": store_format, "block_size": BLOCK}
    buffer = "128K" if case == 2 else None
    result = streamclust.cluster(fasta, tmp_path, score=score, buffer=buffer, **options)
    io, b_n = result.stats["io"], math.ceil(fasta.stat().st_size / BLOCK)
    extras = sum(line["predicted"] for line in io["lines"] if not line["term"].startswith("b_"))
    moved = io["blocks_read"] + io["blocks_written"]
    assert io["case"] == case
    assert moved - extras == pytest.approx(multiple * b_n + leader_blocks(result), rel=0.02)
    assert moved == io["predicted_blocks"]


@pytest.mark.parametrize("narrow", [False, True], ids=["as planned", "four runs at a time"])
def test_two_thousand_runs_merge_in_rounds(narrow, fasta, tmp_path, monkeypatch):
    if narrow:
        monkeypatch.setattr("streamclust.store.runs._MOST_RUNS", 4)
    options = {"score": [200, 700], "block_size": 256, "keep": "all"}
    result = streamclust.cluster(fasta, tmp_path / "many", buffer=600, **options)
    runs = len(list(result.path.glob("level-1/*")))
    assert runs >= 2000
    read, written, predicted = io_line(result.stats, "merge rounds")
    assert read + written == predicted
    level = (fasta.stat().st_size + 40 * len(read_fasta(fasta))) / 256
    # A tree of merges: five rounds of four take 1,024 runs, and the excess needs one more.
    rewrites = 4 + (runs - 1024) * 4 / 3 / runs if narrow else (runs - 256) / runs
    assert written == pytest.approx(rewrites * level, rel=0.1)
    assert table_of(result.path) == table_of(
        streamclust.cluster(fasta, tmp_path / "one", **options).path
    )


def test_leaders_that_outgrow_the_buffer_are_read_once_a_batch(tmp_path):
    fasta = tmp_path / "strangers.fa"
    Families(100_000, 1, lengths=(100, 100), subfamily_rate=0, member_rate=0).write(fasta, 1000)
    result = streamclust.cluster(fasta, tmp_path / "s", score=300, buffer="16K", block_size=256)
    batches = len(list(result.path.glob("level-1/*")))
    read, _, predicted = io_line(result.stats, "leader re-reads")
    per_batch = result.clusters[0] / batches * (100 + 40) / 256  # residues and an index row
    assert read == predicted
    assert per_batch * (batches - 1) * (batches - 2) / 2 < read < per_batch * batches * batches / 2
