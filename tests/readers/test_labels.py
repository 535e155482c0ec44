import numpy as np
import pytest

import streamclust
from streamclust import InputError, UsageError
from streamclust.batch import Batch, Ragged
from streamclust.readers.labels import Labels
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.store.id_table import hashes_of
from tests.samples import rows_of, sorter_in, write_fasta


@pytest.fixture
def labels_in(tmp_path):
    def load(text, column=None, room=1 << 20):
        (tmp_path / "labels").write_text(text, newline="")
        labels = Labels(sorter_in(tmp_path), room, Line(512))
        return labels.read(Source(tmp_path / "labels", None), column, Line(512), of_rows=False)

    return load


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("id\tclass\n0042\tNA\nsp|x\tkinase, small\n", None),
        ("0042\tNA\nsp|x\tkinase, small", None),
        ("class\tID\nNA\t0042\nkinase, small\tsp|x\n", None),
        ('\ufeffid,class\r\n0042,NA\r\nsp|x,"kinase, small"\r\n,\r\n', None),
        ("id;class;;\n0042;NA;;\nsp|x;kinase, small;;\n", None),
        ('0042 NA\nsp|x   "kinase, small"\n', None),
        (
            "Labels, May 2024\n\n# made\tby\thand\nid\tclass\n 0042 \t NA \nsp|x\tkinase, small\n",
            None,
        ),
        ("\tid\tclass\n\t0042\tNA\n\tsp|x\tkinase, small\n", None),
        (">0042 whole header\tNA\n>sp|x another\tkinase, small\n0042\tNA\nnone\t\n", None),
        ("title\nname\tsize\tClass \n0042\t1\tNA\nsp|x\t\tkinase, small\nnone\t3\n", "class"),
        ('"","id","class"\n"1","0042","NA"\n"2","sp|x","kinase, small"\n', "class"),
        ('"size"\t"class"\n"0042"\t1\t"NA"\n"sp|x"\t2\t"kinase, small"\n', "class"),
        ("#id\tclass\tnote\n0042\tNA\nsp|x\tkinase, small\n", "class"),
        ("id\tclass\tnote\n0042\tNA\t\nsp|x\tkinase, small\t\nz\tz\t\nnone\t\tnote\n", "class"),
    ],
)
def test_tables_as_people_save_them(text, column, labels_in):
    assert labels_in(text, column).of([b"sp|x", b"none", b"0042"]) == [b"kinase, small", b"", b"NA"]


@pytest.mark.parametrize(
    ("text", "column", "error", "message"),
    [
        ("id\ta\tb\nx\t1\t2\n", None, UsageError, "has 3 columns; .* --label-column: id, a, b"),
        ("id\ta\tb\nx\t1\t2\n", "c", UsageError, "has no column c"),
        ("x\ny\n", None, InputError, "needs two columns"),
        ("", None, InputError, "needs two columns"),
        (">x one\nMKV\n>y two\nMKV\n", None, InputError, "looks like FASTA"),
        ("x,1\ny,2\nz,kinase, small\n", None, InputError, "line 3: 3 cells where 2"),
        ('x,1\ny,"2\n3"\n', None, InputError, "line 2: a quote is not closed"),
        ('x\t1\ny\t"2\n3"\n', None, InputError, "line 2: a quote is not closed"),
        ("x\t1\ny\t2\nx\t3\n", None, InputError, "line 3: x is labelled both 1 and 3"),
    ],
)
def test_unclear_tables_are_refused(text, column, error, message, labels_in):
    with pytest.raises(error, match=message):
        labels_in(text, column).of([b"x"])


def test_a_table_on_disk_with_colliding_hashes(labels_in, tmp_path):
    assert len(set(hashes_of([b"plumless", b"buckeroo"]))) == 1
    text = "plumless\tp\n" + "".join(f"r{n}\t{n}\n" for n in range(20_000))
    labels = labels_in(text, room=100_000)
    [merged] = tmp_path.rglob("*.h5")
    assert int(merged.stem.removeprefix("run-")) > 3
    assert labels.of([b"r19999", b"buckeroo", b"r7", b"plumless"]) == [b"19999", b"", b"7", b"p"]


def test_missing_labels_are_counted_and_never_right(tmp_path):
    train = write_fasta(tmp_path / "t.fa", [("w", "WWWW"), ("c", "CCCC"), ("unlabelled", "HHHH")])
    queries = {"right": "WW", "wrong": "CC", "lost": "HH", "neither": "HHH", "unknown": "WWW"}
    (tmp_path / "labels").write_text("w\tW\nc\tC\n")
    (tmp_path / "truth").write_text("right\tW\nwrong\tW\nlost\tH\n")
    tables = {name: tmp_path / name for name in ("labels", "truth")}
    fasta = write_fasta(tmp_path / "q.fa", queries.items())
    result = streamclust.nnc(train, fasta, tmp_path / "out", **tables)
    assert [row["label"] for row in rows_of(tmp_path / "out")] == ["W", "C", "", "", "W"]
    assert result.accuracy == 1 / 3
    assert (result.stats["without_label"], result.stats["without_truth"]) == (2, 2)
    assert [tuple(row.values()) for row in result.stats["classes"]] == [("H", 1, 1), ("W", 2, 1)]
    assert "1 of 3 right, leaving out 2 with no true label" in result.summary()


@pytest.mark.parametrize("room", [20_000, 1 << 24], ids=["on disk", "in memory"])
def test_a_join_keeps_the_order_and_reads_the_table_about_once(room, tmp_path):
    count, joining = 30_000, Line(512)
    (tmp_path / "labels").write_text("".join(f"r{n}\tc{n % 7}\n" for n in range(0, count, 2)))
    labels = Labels(sorter_in(tmp_path), room, joining)
    labels.read(Source(tmp_path / "labels", None), None, Line(512), of_rows=False)
    asked, before = np.random.default_rng(0).integers(count, size=count), joining.read
    queries = Batch({"number": np.arange(count)}, {"id": Ragged.of([b"r%d" % n for n in asked])})
    joined = Batch.concatenate(list(labels.joined(queries.pieces(10_000), "id", "label")))
    assert joined.ragged["label"].tolist() == [b"" if n % 2 else b"c%d" % (n % 7) for n in asked]
    # What was written, and for each batch the table's fences, which such small blocks make many.
    assert joining.read - before <= 1.5 * joining.written
