import json

import streamclust
from streamclust.synthetic import Families
from tests.commands import run
from tests.plain_loops import read_fasta
from tests.samples import rows_of

METHODS = ["nnc", "leader", "leader-members", "subleader", "subleader-members"]


def test_one_command_gives_the_tables_in_both_cases(tmp_path):
    Families(5).write(tmp_path / "in.fa", 400, tmp_path / "labels")
    options = "--score", "200,700", "--labels", "labels", "--label-column", "subfamily"
    out = run("experiment", "in.fa", "-o", "results", *options, cwd=tmp_path).out
    for expected in ("300 training records and 100", "Tables 2 and 3", "Table 4", "Table 5"):
        assert expected in out
    folder = tmp_path / "results"
    rows = json.loads((folder / "experiment.json").read_text())["rows"]
    assert [(row["case"], row["method"]) for row in rows] == [
        (c, m) for c in (1, 2) for m in METHODS
    ]
    assert [row["training_formula"] for row in rows[4::5]] == ["2 b_n + b_LS", "4 b_n + b_LS"]
    assert [row["accuracy"] > 0.95 for row in rows[:5]] == [True, False, True, True, True]
    assert (rows[4]["leaders"], rows[4]["subleaders"], rows[0]["testing_comparisons"]) == (
        5,
        15,
        30_000,
    )
    for row in rows:
        for term in ("training_blocks", "training_extra_blocks", "testing_blocks"):
            assert row[f"{term}_measured"] == row[f"{term}_predicted"]
    assert [r["testing_formula"] for r in rows_of(folder / "experiment.tsv")] == [
        row["testing_formula"] for row in rows
    ]
    parts = (read_fasta(folder / f"split-{name}.fa") for name in ("train", "test"))
    assert sorted(record for part in parts for record in part) == sorted(
        read_fasta(tmp_path / "in.fa")
    )
    assert not [path for path in folder.iterdir() if path.is_dir()]


def test_every_combination_is_swept(families, tmp_path):
    score = [[90, 200], [90, 230], [120]]
    sizes = {"buffer": ["20K", "1M"], "block_size": [512, 1024]}
    result = streamclust.experiment(families, tmp_path, score=score, test=families, **sizes)
    trials = [(row["method"], row["thresholds"]) for row in result.rows]
    assert trials == 4 * [
        ("nnc", ""),
        *zip(METHODS[1:], ["90", "90", "90,200", "90,200"], strict=True),
        *((method, "90,230") for method in METHODS[3:]),
        *((method, "120") for method in METHODS[1:3]),
    ]
    settings = [(row["block_size"], row["case"]) for row in result.rows[::9]]
    assert settings == [(512, 2), (512, 1), (1024, 2), (1024, 1)]
    assert (result.stats["test"], result.rows[0]["accuracy"]) == (600, None)


def test_the_seed_decides_the_split(families, tmp_path):
    def held_out(name, seed):
        streamclust.experiment(families, tmp_path / name, score=90, buffer="1M", seed=seed)
        return read_fasta(tmp_path / name / "split-test.fa")

    assert held_out("a", 1) == held_out("b", 1) != held_out("c", 2)
