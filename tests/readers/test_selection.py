"""--ids, with an index and without."""

import os

import pyfaidx
import pytest

import streamclust
from streamclust.synthetic import Families
from tests.samples import io_line, rows_of

NAMES = ["syn0_4000", "syn0_7", "syn0_4999", "syn0_0", "syn0_7"]


@pytest.fixture
def fasta(tmp_path):
    """Wrapped lines, and an index made by pyfaidx."""
    with (tmp_path / "in.fa").open("w") as file:
        for name, _, subfamily, residues in Families().proteins(5000):
            lines = (residues[at : at + 70] for at in range(0, len(residues), 70))
            print(f">{name} {subfamily}", *lines, sep="\n", file=file)
    pyfaidx.Faidx(tmp_path / "in.fa").close()
    return tmp_path / "in.fa"


def taken(fasta, store, **options):
    result = streamclust.cluster(fasta, store, score=1e6, block_size="1K", **options)
    return list(result.leaders()), result


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_index_changes_only_the_blocks_read(line_end, fasta, tmp_path):
    fasta.write_bytes(fasta.read_bytes().replace(b"\n", line_end))
    os.remove(f"{fasta}.fai")
    (tmp_path / "ids").write_text('# mine\n>syn0_4000 F1\n\n syn0_7\r\nsyn0_4999\n"syn0_0"\nsyn0_7')
    streamed, result = taken(fasta, tmp_path / "a", ids=tmp_path / "ids")
    assert [record.id for record in streamed] == ["syn0_0", "syn0_7", "syn0_4000", "syn0_4999"]
    assert io_line(result.stats, "b_n", "input")[0] > 1000
    pyfaidx.Faidx(fasta).close()
    fetched, result = taken(fasta, tmp_path / "b", ids=tmp_path / "ids")
    assert fetched == streamed
    read, _, predicted = io_line(result.stats, "b_n", "input")
    assert read == predicted <= 8


def swap_two_records(text):
    records = text.split(">")
    records[1], records[8] = records[8], records[1]
    return ">".join(records)


STALE = {
    "records swapped": swap_two_records,
    "a record renamed": lambda text: text.replace(">syn0_7 ", ">syn0_x ").replace(
        ">syn0_8 ", ">syn0_7 "
    ),
    "a residue added": lambda text: text.replace("\n>syn0_1 ", "W\n>syn0_1 ")[:-1],
    "a line moved between records": lambda text: text.replace("\n>syn0_8 F", "\nWWWWWWW\n>8 F", 1),
    "a namesake appended": lambda text: text + ">syn0_7 again\nWWW\n",
    "truncated": lambda text: text[:-30],
}


@pytest.mark.parametrize("change", STALE)
def test_a_stale_index_that_looks_fresh_gives_the_right_residues(change, fasta, tmp_path):
    fasta.write_text(STALE[change](fasta.read_text()))
    os.utime(f"{fasta}.fai")
    with_index, _ = taken(fasta, tmp_path / "a", ids=NAMES)
    os.remove(f"{fasta}.fai")
    assert with_index == taken(fasta, tmp_path / "b", ids=NAMES)[0]


def test_a_broken_index_is_passed_over(fasta, tmp_path):
    fasta.with_suffix(".fa.fai").write_text("not\tan index\n")
    assert len(taken(fasta, tmp_path / "a", ids=NAMES)[0]) == 4


def test_names_that_match_nothing_are_listed(fasta, tmp_path):
    records, result = taken(fasta, tmp_path / "a", ids=["typo", "syn0_3"])
    assert ([record.id for record in records], result.rejected) == (["syn0_3"], 1)
    [row] = rows_of(result.path / "rejected.tsv")
    assert list(row.values()) == ["typo", "ids", "1", "no record has this ID"]
    with pytest.raises(streamclust.InputError, match="no usable record of the input has an ID"):
        taken(fasta, tmp_path / "b", ids=["typo"])


def test_a_pyfaidx_fasta_is_an_input(fasta, tmp_path):
    with (
        pyfaidx.Fasta(fasta) as whole,
        pyfaidx.Fasta(fasta, filt_function=NAMES.__contains__) as few,
    ):
        assert taken(whole, tmp_path / "a")[1].records == 5000
        assert taken(few, tmp_path / "b")[0] == taken(whole, tmp_path / "c", ids=NAMES)[0]


def test_an_exported_index_is_the_one_that_pyfaidx_makes(families_store, tmp_path):
    families_store.export(tmp_path / "out.fa", format="fasta", records="all", index=True)
    pyfaidx.Faidx(tmp_path / "out.fa", tmp_path / "theirs").close()
    assert (tmp_path / "out.fa.fai").read_text() == (tmp_path / "theirs").read_text()
    _, result = taken(tmp_path / "out.fa", tmp_path / "s", ids=["syn0_300"])
    assert io_line(result.stats, "b_n", "input")[0] <= 2
