import gzip
import shutil

import pytest

import streamclust
from streamclust import UsageError
from tests.commands import run
from tests.plain_loops import read_fasta
from tests.samples import write_fasta


@pytest.fixture
def export(families_store, tmp_path):
    def exported(**options):
        families_store.export(tmp_path / "out", **options)
        return tmp_path / "out"

    return exported


def cells(text):
    return [line.split("\t") for line in text.splitlines()]


def test_tsv_whole_and_narrowed(export, families_table):
    header, *rows = cells(families_table)
    assert export(format="tsv").read_text() == families_table
    narrowed = export(format="tsv", level=2, cluster=7).read_text()
    assert cells(narrowed) == [
        [r[0], *r[4:]] for r in [header, *rows] if r[4] in ("7", "cluster_2")
    ]
    leaders = export(format="tsv", level=1, records="leaders").read_text()
    assert cells(leaders)[1:] == [row[:4] for row in rows if row[0] == row[2]]


def test_an_edited_table_is_rebuilt_from_the_parts(families_store, families_table, tmp_path):
    store = shutil.copytree(families_store.path, tmp_path / "copy")
    (store / "clusters.tsv").write_text("sorted in a spreadsheet")
    assert run("export", store, "--format", "tsv", "-o", "-").out == families_table


@pytest.mark.parametrize("level", [1, 2])
def test_pairs_come_cluster_by_cluster_with_the_leader_first(level, export, families_table):
    pairs = cells(export(format="pairs", level=level).read_text())
    assert sorted(pairs) == sorted(
        [row[3 * level - 1], row[0]] for row in cells(families_table)[1:]
    )
    for before, (leader, member) in zip([[""], *pairs], pairs, strict=False):
        assert (leader != before[0]) == (leader == member)


@pytest.mark.parametrize("level", [1, 2])
def test_fasta_of_leaders_and_of_one_cluster(level, export, families, families_table):
    placed = list(zip(read_fasta(families), cells(families_table)[1:], strict=True))
    leaders = [record for record, row in placed if row[0] == row[3 * level - 1]]
    assert read_fasta(export(format="fasta", level=level)) == leaders
    assert read_fasta(export(format="fasta", level=level, cluster=3)) == [leaders[3]]
    members = read_fasta(export(format="fasta", level=level, cluster=3, records="all"))
    assert members[0] == leaders[3]
    assert sorted(members) == sorted(record for record, row in placed if row[3 * level - 2] == "3")


def test_python_streams_the_same_records(families_store, families):
    first = next(families_store.assignments())
    assert (first["id"], first["cluster_2"]) == ("syn0_0", 0)
    assert next(families_store.leaders(2)) == next(families_store.members(0, 1))
    assert next(families_store.leaders(1)).residues == read_fasta(families)[0][1]


def test_text_comes_out_as_it_went_in(tmp_path):
    records = [('"é|1 <b>\t%s', "ww-WW*"), ('"é|1 again', "WWWW"), ("0042", "CCCCC")]
    result = streamclust.cluster(write_fasta(tmp_path / "in.fa", records), tmp_path / "s", score=50)
    result.export(tmp_path / "out.fa.gz", format="fasta", records="all")
    assert (
        gzip.decompress((tmp_path / "out.fa.gz").read_bytes()) == (tmp_path / "in.fa").read_bytes()
    )
    assert [tuple(row.values()) for row in result.assignments()] == [
        ('"é|1', 0, '"é|1', 68),
        ('"é|1', 0, '"é|1', 68),
        ("0042", 1, "0042", 60),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "pairs"}, "has 2 levels; choose one with --level"),
        ({"format": "fasta", "level": 3}, "there is no level 3"),
        ({"format": "tsv", "level": 1, "cluster": 9999}, "there is no cluster 9999"),
        ({"format": "fasta", "level": 1, "cluster": -1}, "there is no cluster -1"),
        ({"format": "clstr", "level": 1}, "was made with --score"),
        ({"format": "xml"}, "--format must be one of"),
    ],
)
def test_an_unclear_request_is_refused(options, message, export):
    with pytest.raises(UsageError, match=message):
        export(**options)


def test_no_export_overwrites_the_store_or_its_input(families_store, families):
    for path in (
        families,
        families_store.path / "manifest.json",
        families_store.path / "level-2/x",
    ):
        with pytest.raises(UsageError, match="would overwrite"):
            families_store.export(path, format="tsv")


def test_a_store_of_prototypes_has_pairs_but_no_members(families, tmp_path):
    result = streamclust.cluster(families, tmp_path / "s", score=90, keep="prototypes")
    result.export(tmp_path / "pairs", format="pairs")
    assert len(cells((tmp_path / "pairs").read_text())) == 600
    with pytest.raises(UsageError, match="--keep prototypes"):
        result.export(tmp_path / "all", format="fasta", records="all")
