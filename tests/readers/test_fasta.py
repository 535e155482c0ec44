import bz2
import gzip
import lzma
import random
from contextlib import closing
from io import BytesIO

import pytest
from xopen import xopen

from streamclust import InputError
from streamclust.readers.fasta import FastaParser
from streamclust.readers.sequences import Sequences
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from tests.samples import public_data, related_proteins

CLEAN = b">a first\nMKVLAAGIVALLLAAG\n>b\nWWHHEE\n"
RECORDS = [("a first", "MKVLAAGIVALLLAAG"), ("b", "WWHHEE")]


def read_paths(*paths, encoding="utf-8"):
    rejections, records = BytesIO(), []
    with closing(Sequences([Source(p, encoding) for p in paths], 100_000, Line(512))) as reader:
        for piece in reader.read(rejections):
            columns = (map(bytes.decode, column.tolist()) for column in piece.ragged.values())
            records += zip(*columns, strict=True)
    rows = [row.split("\t") for row in rejections.getvalue().decode().splitlines()]
    return records, [(name, int(line), reason) for name, _, line, reason in rows]


@pytest.fixture
def read(tmp_path):
    def read_bytes(content, **options):
        (tmp_path / "in.fa").write_bytes(content)
        return read_paths(tmp_path / "in.fa", **options)

    return read_bytes


def zstd(content):
    with xopen(packed := BytesIO(), "wb", format="zst", threads=0) as file:
        file.write(content)
    return packed.getvalue()


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd]
SAVED_AS = {
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "CR": CLEAN.replace(b"\n", b"\r"),
    "BOM": b"\xef\xbb\xbf" + CLEAN,
    "files with BOMs joined": CLEAN.replace(b">", b"\xef\xbb\xbf>"),
    "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\n\t\n"),
    "no final newline": CLEAN[:-1],
    "uneven lines": CLEAN.replace(b"MKV", b"M\nKV").replace(b"AAG", b"AA\nG"),
    "comments": b"; x\n# y > z\n" + CLEAN.replace(b"\nMKVL", b"\n;one\nMK\n # two\n!3\nVL"),
    "title": b"My proteins, 2024\n\n" + CLEAN,
    "space after the mark": CLEAN.replace(b">", b"> "),
    "indented": b"  " + CLEAN.replace(b"\n", b" \n  "),
    "groups": CLEAN.replace(b"MKVLAAGIVALLL", b"MKVLA AGIVA\tLLL"),
    "uneven groups": CLEAN.replace(b"MKVLAAG", b"MK VLAA G"),
    "no-break spaces": CLEAN.replace(b"MKVL", "MKVL\u00a0".encode()),
    "GenBank numbers": b">a first\n  1 MKVLAAGIVA\n 11 LLLAAG\n//\n>b\n1 WWHHEE\n",
    "EMBL numbers": b">a first\nMKVLAAGIVA 10\nLLLAAG 16\n>b\nWWHHEE    6\n",
    "files joined without a newline": CLEAN.replace(b"\n>", b">"),
    "DOS end of file": CLEAN + b"\x1a",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_ordinary_files_read_as_the_clean_one(form, read):
    assert read(SAVED_AS[form]) == (RECORDS, [])


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_archives_of_several_members(compress, read):
    assert read(compress(CLEAN[:12]) + compress(CLEAN[12:])) == (RECORDS, [])


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("missing", [1, 9, 30])
def test_a_truncated_archive_is_an_error(compress, missing, read):
    with pytest.raises(InputError, match=r"in\.fa is truncated"):
        read(compress(CLEAN)[:-missing])


def test_a_damaged_archive_is_an_error(read):
    with pytest.raises(InputError, match=r"in\.fa is damaged"):
        read(gzip.compress(CLEAN)[:-8] + bytes(8))


def test_a_decompressor_s_window_is_planned_for(tmp_path):
    (tmp_path / "a").write_bytes(lzma.compress(CLEAN, preset=7))
    (tmp_path / "b").write_bytes(b"\x28\xb5\x2f\xfd\x04\x88")  # zstd --long
    assert [Source(tmp_path / name, "utf-8").memory >> 20 for name in "ab"] == [16, 128]


def test_headers_and_residues_stay_as_given(read):
    records = [("sp|P12345|X a > b\tc", "mk-Vl.A*Q*"), ("uc001", "UOJBZX"), ("蛋白é" * 99, "A")] * 2
    assert read("".join(f">{h}\n{r}\n" for h, r in records).encode()) == (records, [])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("", "no residues"),
        ("--*\n", "no residues"),
        ("Sequence unavailable\n", "text among the residues: 'Sequence unavailable'"),
        ("MKVL\nsee the last page\n", "text among the residues: 'see the last page'"),
        ("NO SEQUENCE FOUND\n", "text among the residues: 'NO SEQUENCE FOUND'"),
        ("MKVL (partial)\n", "'(' is not a residue"),
        ("MKVL\nseq2\nAAA\n", "'2' is not a residue"),
        ("MKVЛ\n", "'Л' is not a residue"),
    ],
)
def test_an_unusable_record_is_rejected_by_name(body, reason, read):
    content = CLEAN + f">bad one\n{body}".encode() + CLEAN
    assert read(content) == (RECORDS * 2, [("bad", 5, reason)])


def test_lines_are_counted_across_joined_files(read):
    assert read(CLEAN[:-1] + CLEAN[:-1] + b">bad\n?\n") == (
        RECORDS * 2,
        [("bad", 7, "'?' is not a residue")],
    )


def test_records_without_a_name_are_rejected_by_line(read):
    content = b"MKVLAAGIVALLLAAGMKVLAAGIVALLLAAG\n>\nMKV\n" + CLEAN + b">"
    rejected = [(1, "residues before the first header")] + [
        (n, "the header has no ID") for n in (2, 8)
    ]
    assert read(content) == (RECORDS, [("", *row) for row in rejected])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b">a\n>b\n", "has no usable record; line 1: no residues"),
        (b"@read\nACGT\n+\n>III\n@next\nAC\n+\nII\n", "looks like FASTQ"),
        (b"gene\tt1\tt2\ng1\t1\t2\n", "looks like a table"),
        (b"a,b\n1,2\n" * 100_000, "looks like a table"),
        (b"LOCUS       X\nORIGIN\n", "looks like a GenBank file"),
        (b"<!DOCTYPE html>\n<p>404</p>", "looks like HTML"),
        (b"\x89HDF\r\n\x1a\n\0\0", "looks like a binary file"),
        (CLEAN + bytes(50), "line 5: this looks like a binary file"),
        (b"MKVL\nAAAA\n", "no line starts with '>'"),
        (CLEAN.decode().encode("utf-16"), "pass --encoding utf-16"),
        (CLEAN + ">é\nA\n".encode("cp1252"), "line 5: the text is not utf-8; .* --encoding"),
        (b">long\n" + b"A" * 100_001, "line 1: record long is longer than the 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_fasta_is_named(content, message, read):
    with pytest.raises(InputError, match=f"in.fa.*{message}"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding(encoding, read):
    assert read(">é\r\nMK\r\n".encode(encoding), encoding=encoding) == ([("é", "MK")], [])


@pytest.mark.parametrize("seed", range(20))
def test_where_blocks_end_changes_nothing(seed):
    generator = random.Random(seed)
    bodies = [generator.choice([p, p, "", p + "?"]) for p in related_proteins(generator, 30, 20)]
    text = "title\n" + "".join(f"{' ' * (n % 2)}>r{n} x\n{body}\n" for n, body in enumerate(bodies))
    step = generator.randint(1, 40)
    blocks = [text[at : at + step].encode() for at in range(0, len(text), step)]
    parsed = list(FastaParser("in", 1000).parse(blocks))
    assert [item.decode() for p in parsed for item in p.records.ragged["data"].tolist()] == [
        body for body in bodies if body.isalpha()
    ]
    assert [(r.id.decode(), r.line) for p in parsed for r in p.rejections] == [
        (f"r{n}", 2 + 2 * n) for n, body in enumerate(bodies) if not body.isalpha()
    ]


def test_public_samples():
    names = "aster_blast.pro", "aster_pearson.pro", "dups.fasta", "flowers.pro.gz"
    records, rejected = read_paths(*(public_data(f"formats/{name}") for name in names))
    assert [len(residues) for _, residues in records] == [107, 107, 5, 4, 5, 5, 5, 304, 600, 473]
    assert not rejected
