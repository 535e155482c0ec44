"""Tables as people save them."""

import gzip
import os
import threading

import numpy as np
import pytest

from streamclust import InputError, UsageError
from tests.matrices import read

IDS, COLUMNS = ["nan", "NA", "0042", "a b", "g5"], ["s1", "s2", "s3"]
VALUES = [[1.5, -2, 3], [4, 0.25, 6], [7, 8, 1e-3], [0, 0, 1200.5], [2, 2.5, 2]]
BODY = "nan|1.5|-2|3\nNA|4|0.25|6\n0042|7|8|1e-3\na b|0|0|1200.5\ng5|2|2.5|2\n"
CLEAN = "gene|s1|s2|s3\n" + BODY


def each_line(text, before="", after=""):
    return "".join(f"{before}{line}{after}\n" for line in text.splitlines())


def quoted(text):
    return each_line(text.replace("|", '"|"'), '"', '"')


def annotated(text, *cells):
    lines = [
        line.replace("|", f"|{cell}|", 1)
        for line, cell in zip(text.splitlines(), cells, strict=True)
    ]
    return "\n".join(lines) + "\n"


FORMS = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "quoted": quoted(CLEAN),
    "quoted IDs": "".join('"{}"|{}\n'.format(*line.split("|", 1)) for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace("|", " | "),
    "title": "Expression, March 2024\n\n" + CLEAN,
    "padded title": "My table|||\nExported|2024||\n|||\n" + CLEAN,
    "comments": "# made by a tool, v1\n" * 300 + CLEAN + "# end\n",
    "commented header": "# a note\n#" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n|||\n\n"),
    "trailing separators": each_line(CLEAN, after="||"),
    "trailing in the body": "gene|s1|s2|s3\n" + each_line(BODY, after="|"),
    "margin": each_line(CLEAN, before="|"),
    "R": "s1|s2|s3\n" + BODY,
    "pandas": "|s1|s2|s3\n" + BODY,
    "units": "gene|s1|s2|s3\n|(ng)|(ng)|(ng)\n" + BODY,
    "description": annotated(CLEAN, "about", "kinase", "", "12", "unknown", '"x, y; z"'),
    "PCL": annotated("YORF|s1|s2|s3\nEWEIGHT|1|1|1\n" + BODY, "NAME|GWEIGHT", "|", *["n|1"] * 5),
    "PCL with times": annotated("ID|s1|s2|s3\nTIME|0|5|9\n" + BODY, "GWEIGHT", "", *"11111"),
    "CDT": "GID|"
    + annotated("ORF|s1|s2|s3\n", "GWEIGHT")
    + "AID|||A0|A1|A2\n"
    + each_line(annotated(BODY, *"11111"), "GENE1X|"),
    "featureCounts": "# Program:featureCounts\n"
    + annotated(
        CLEAN.replace("gene", "Geneid"), "Chr|Start|End|Strand|Length", *["22|5|9|+|4"] * 5
    ),
    "GCT 1.2": "#1.2\n5|3\n" + annotated(CLEAN, "Description", *"12345"),
    "GCT 1.3": "#1.3\n5|3|1|1\n"
    + annotated("id|s1|s2|s3\ndose|1|2|3\n" + BODY, "entrez", "", *"12345"),
    "GEO": '!Series_title|"A, b"\n'
    + "!Sample_x|1|2|3\n" * 300
    + f"!series_matrix_table_begin\n{quoted(CLEAN)}!series_matrix_table_end\n",
}


def table(tmp_path, text, name="in.txt", **options):
    (tmp_path / name).write_bytes(text.encode(options.get("encoding", "utf-8")))
    return read(tmp_path / name, **options)


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_matrix(form, separator, tmp_path):
    found = table(tmp_path, FORMS[form].replace("|", separator))
    assert (found.ids, found.columns, found.values.tolist()) == (IDS, COLUMNS, VALUES)
    assert not found.rejections


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("|", ";").replace(".", ","),
        CLEAN.replace("|", "\t").replace(".", ","),
        quoted(CLEAN.replace(".", ",")).replace("|", ","),
        CLEAN.replace("a b", '"a b"').replace("|", "   "),
        CLEAN.replace("a b", '"a b"').replace("|", " ").replace(".", ","),
        CLEAN.replace("1200.5", "1,200.5").replace("|", "\t"),
        CLEAN.replace(".", ",").replace("1200", "1.200").replace("|", ";"),
        CLEAN.replace("1200", "1\u202f200").replace("-2", "\u22122").replace("|", ","),
    ],
)
def test_spellings_of_numbers(text, tmp_path):
    found = table(tmp_path, text)
    assert (found.ids, found.columns, found.values.tolist()) == (IDS, COLUMNS, VALUES)


@pytest.mark.parametrize(
    ("text", "options", "ids", "columns", "values"),
    [
        ("a,1,2\nb,3,4\n", {}, "a b", "1 2", [[1, 2], [3, 4]]),
        ("x y\n1 2\n3 4\n", {}, "0 1", "x y", [[1, 2], [3, 4]]),
        ("# x y\n1 2\n3 4\n", {}, "0 1", "x y", [[1, 2], [3, 4]]),
        ("  1.5  2\n  3  4\n", {}, "0 1", "1 2", [[1.5, 2], [3, 4]]),
        ("1.5\n2\n", {}, "0 1", "1", [[1.5], [2]]),
        ("gene,x\na,1\n", {}, "a", "x", [[1]]),
        ('id,x\n"a,b",1\n"c""d",2\n', {}, 'a,b c"d', "x", [[1], [2]]),
        ("gene,0,10\na,1,2\nb,3,4\n", {}, "a b", "0 10", [[1, 2], [3, 4]]),
        ("0,10\na,1,2\nb,3,4\n", {"header": True}, "a b", "0 10", [[1, 2], [3, 4]]),
        (",0,1\n0,1.5,2\n1,3.5,4\n", {}, "0 1", "0 1", [[1.5, 2], [3.5, 4]]),
        ("entrez_id,x,y\n7157,1,2\n672,3,4\n", {}, "7157 672", "x y", [[1, 2], [3, 4]]),
        ("x,y\n7157,1,2\n672,3,4\n", {}, "7157 672", "x y", [[1, 2], [3, 4]]),
        ("gene,x,entrez_id\na,1,7157\nb,3,4609\n", {}, "a b", "x", [[1], [3]]),
        ("symbol,NCBI Gene,x\na,7157.0,1.5\nb,,3\n", {}, "a b", "x", [[1.5], [3]]),
        ('"","gene","x"\n"1","a",1\n"2","b",3\n', {}, "a b", "x", [[1], [3]]),
        ("gene,x\nAID,1\nTIME,2\nb,3\n", {}, "AID TIME b", "x", [[1], [2], [3]]),
        ("Name,Length,EffectiveLength,TPM\na,900,750.5,3\n", {}, "a", "TPM", [[3]]),
        (
            "gene,x,Total\na,1,1\nb,3,3\nTotal,4,4\n,4,4\n__no_feature,9,9\nFrom: a lab\n",
            {},
            "a b",
            "x",
            [[1], [3]],
        ),
        ("Hybridization REF,T1,T2\ngene_id,count,count\na|1,1,2\n", {}, "a|1", "T1 T2", [[1, 2]]),
        (",wt,ko\nMetabolite,p,q\na,1,2\n", {}, "a", "p q", [[1, 2]]),
        ("#OTU ID,1,2\na,5,6\nb,7,8\n", {}, "a b", "1 2", [[5, 6], [7, 8]]),
        ("miRNA,0,0.5,1\na,5.2,4.7,6.2\n", {}, "a", "0 0.5 1", [[5.2, 4.7, 6.2]]),
        (",2.5,3.5\n4.5,5.5,6.5\n", {}, "0 1", "1 2 3", [[3, 2.5, 3.5], [4.5, 5.5, 6.5]]),
        ("a|7157 1.5 2.5\nb|672 3 4\n", {}, "a|7157 b|672", "1 2", [[1.5, 2.5], [3, 4]]),
        ("007,1\n12,3\n", {}, "007 12", "1", [[1], [3]]),
        ("1,5\n2,5\n3,6\n4,7\n", {}, "1 2 3 4", "1", [[5], [5], [6], [7]]),
        (
            "1,5\n2,5\n3,6\n4,7\n",
            {"id_column": "none"},
            "0 1 2 3",
            "1 2",
            [[1, 5], [2, 5], [3, 6], [4, 7]],
        ),
        ("x,y,name\n1,2,a\n3,4,b\n", {}, "a b", "x y", [[1, 2], [3, 4]]),
        ("id,length,width\na,1,2\nb,3,4\n", {}, "a b", "length width", [[1, 2], [3, 4]]),
        ("id,x\n#1,2\nb,3\n#2,4\n", {}, "#1 b #2", "x", [[2], [3], [4]]),
        ("id,x,y,z\na,1,2,3\n", {"columns": "z,2"}, "a", "z x", [[3, 1]]),
        ("id,x,y,z\na,1,2,3\n", {"columns": ["3-"], "id_column": "x"}, "1", "y z", [[2, 3]]),
        ("9,9,9\nid,x,y\na,1,2\n", {"skip_rows": 1}, "a", "x y", [[1, 2]]),
        ("id,x,y\na,1,2\nb,3,4\n", {"transpose": True}, "x y", "a b", [[1, 3], [2, 4]]),
        ("id\tx\na\t1,234\n", {"decimal": "point"}, "a", "x", [[1234]]),
        ("id;x\na;1,234\n", {}, "a", "x", [[1.234]]),
        (
            "id,x,y,z\na,1,?,3\nb,-999,4,6\n",
            {"na_values": "?,-999"},
            "a b",
            "x y z",
            [[1, 2, 3], [5, 4, 6]],
        ),
        ("gène\tx\né\t1\n", {"encoding": "utf-16"}, "é", "x", [[1]]),
    ],
)
def test_layouts(text, options, ids, columns, values, tmp_path):
    found = table(tmp_path, text, **options)
    assert (found.ids, found.columns, found.values.tolist()) == (
        ids.split(),
        columns.split(),
        values,
    )


def test_a_tab_in_an_id_shifts_no_column(tmp_path):
    assert table(tmp_path, 'id,x\n"a\tb",1\nc,2\n').ids == ["a b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,x,y\n", "has no rows of numbers"),
        (">a\nMKV\n", "looks like FASTA"),
        ("PK\x03\x04", "save the sheet as CSV"),
        ("id,x,y\na,1,2\nb,oops,4\nc,1,2\n", r"line 3, column 2 \(x\): 'oops' is not"),
        ("id,x,y\na,1,2\nb,3,inf\n", r"line 3, column 3 \(y\): 'inf' is not a finite"),
        ("id,x,y\na,1,2\nb,3,1e999\n", r"line 3 \(b\), column y: inf is not a finite"),
        ("id,x,y\na,1,5%\nb,3,4%\n", "line 2, column 3"),
        ("id,x,y\na,1,2\nb,3,1_0\n", "line 3, column 3"),
        ("id,x,y\na,1,2\nb,3\nc,1,2\n", "line 3, column 3: the row has 2 cells where 3"),
        ("id,x,y\na,1\nb,3,4\nc,1,2\n", "line 2, column 3: the row has 2 cells where 3"),
        ("id,x,y\na,1,2\nb,3,4,5\nc,1,2\n", "line 3, column 4: the row has 4 cells where 3"),
        ("id,x,y\n" + "a,1.5,2\n" * 40_000 + "b,3,4,5\n", "line 40002, column 4"),
        ('id,x\na,1\n"b,2\nc,3\n', "line 3: a quote is not closed"),
        ("id\tx\na\t1,234\n", "line 2: 1,234 may be .* --decimal"),
        ("7157,0.5\n672,0.1\n1956,0.2\n348,0.7\n", "--id-column 1 or --id-column none"),
        ("EG,x\n7157,0.5\nNA,1.5\n672,0.1\n672,0.2\n348,0.7\n", "--id-column 1 or"),
        ("\u57fa\u56e0,0,2,4,8\n" + "a,5,1,9,3\n" * 3, "--header or --no-header"),
        ("dose,100,10,1\n" + "a,1.5,9.5,3.5\n" * 3, "--header or --no-header"),
        ("0,1,2\n10,0,31\n5,22,7\n0,3,90\n14,2,2\n", "--header or --no-header"),
        ("sample,5.25,4.74,6.1\nb,1.5,2.5,1\n", "--header or --no-header"),
        ("#DIV/0!,2.5\n4.5,5.5\n1.5,2\n", "line 1, column 1"),
        ("gene,x,y\na,ND,1\nb,ND,3\nc,5,6\n", "line 2, column 2"),
        ("yeast,0,10,20\n" + "a,1.5,2,3\n" * 3, "--header or --no-header"),
        ("#1.2\n3\t1\nName\tDescription\tx\na\tb\t1\n", "has 1 rows, but its second line says 3"),
        ("!Series_title\ta\n!series_matrix_table_begin\nID_REF\tx\na\t1\n", "cut short"),
        (
            "!Series_title\ta\n!series_matrix_table_begin\nID_REF\tx\n!series_matrix_table_end\n",
            "with no rows",
        ),
        ("id,x,y,z\na,1,NA,NA\nb,NA,2,NA\nc,NA,NA,3\n", "no usable record; line 2: more than half"),
        ("1," * 3_000_000, "over 4,194,304 characters"),
        ("1," * 140_000 + "\n", "more than the 131,072 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text)


def test_an_unknown_column_is_bad_usage(tmp_path):
    with pytest.raises(UsageError, match="has no column w; it has id, x"):
        table(tmp_path, "id,x\na,1\n", columns="w")


MISSING = (
    "id,v,w,none,x,y\nfirst,NA,NA,,NA,1\na,1,,,3,8\nb,NaN,null,,2,4\nc,#N/A,1,,1,1\nd,1,2,,3,4\n"
)


def test_missing_values(tmp_path):
    found = table(tmp_path, MISSING)
    assert found.values.tolist() == [[1, 4, 3, 8], [3, 3, 2, 4], [1, 1, 1, 1], [1, 2, 3, 4]]
    assert (found.figures["filled"], found.figures["set_aside"]) == (4, ["none (empty)"])
    assert [(r[0], *r[2:]) for r in found.rejections] == [
        ("first", "2", "more than half of its values are missing")
    ]
    assert table(tmp_path, MISSING, missing="drop").ids == ["d"]
    with pytest.raises(InputError, match=r"line 2 \(first\), column v: the value is missing"):
        table(tmp_path, MISSING, missing="error")


def test_a_column_whose_only_value_comes_last_is_kept(tmp_path):
    found = table(tmp_path, "id,x,y,z,none\n" + "a,1,3,,\n" * 50_000 + "b,1,3,5,\n")
    assert (found.columns, found.values[[0, -1]].tolist()) == (
        ["x", "y", "z"],
        [[1, 3, 2], [1, 3, 5]],
    )


def test_several_files_are_matched_by_name_and_may_be_piped(tmp_path):
    (tmp_path / "a.csv").write_text("id,x,y\na,1,2\n")
    os.mkfifo(pipe := tmp_path / "pipe")
    feeder = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(b"id\ty\tx\nb\t4\t3\n")])
    feeder.start()
    found = read([tmp_path / "a.csv", pipe])
    feeder.join()
    assert (found.ids, found.values.tolist()) == (["a", "b"], [[1, 2], [3, 4]])


def test_large_tables_read_exactly_either_way_round(tmp_path):
    values = np.random.default_rng(0).normal(size=(3000, 300)) * 10.0 ** np.arange(-30, 30, 0.2)
    np.savetxt(tmp_path / "in.txt", values)
    np.testing.assert_array_equal(read(tmp_path / "in.txt").values, values)
    found = read(tmp_path / "in.txt", transpose=True)
    np.testing.assert_array_equal(found.values, values.T)
    assert any(
        line["term"] == "transposing" and line["written"] for line in found.io["io"]["lines"]
    )


def test_hints_fit_the_fault(tmp_path):
    with pytest.raises(InputError, match=r"line 2, .* see --na-values"):
        table(tmp_path, CLEAN.replace("-2", "#DIV/0!").replace("|", ","))
    (tmp_path / "upper").write_text(CLEAN.upper().replace("|", ","))
    (tmp_path / "lower").write_text(CLEAN.replace("|", ","))
    with pytest.raises(InputError, match=r"has no column s1 .*; case counts, and it has S1"):
        read([tmp_path / "lower", tmp_path / "upper"])
