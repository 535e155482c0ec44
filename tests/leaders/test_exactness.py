"""The hierarchy is the plain loop's, whatever the resources."""

import random

import pytest

import streamclust
from tests import plain_loops
from tests.commands import run
from tests.samples import io_line, public_data, related_proteins, table_of, write_fasta


@pytest.mark.parametrize("seed", range(40))
def test_random_inputs_and_options(seed, tmp_path):
    generator = random.Random(seed)
    letters = generator.choice(["ACDEFGHIKLMNPQRSTVWYX", "LIV"])
    proteins = related_proteins(
        generator, generator.randint(1, 250), generator.choice([8, 150]), letters
    )
    fasta = write_fasta(tmp_path / "in.fa", proteins)
    thresholds = sorted(
        generator.sample([0, 10, 25, 60, 100, 254, 255, 400], generator.randint(1, 4))
    )
    matrix, extend = generator.choice(["PAM250", "BLOSUM62", "VTML80"]), generator.randint(1, 3)
    gaps = extend + generator.randint(1, 12), extend
    result = streamclust.cluster(
        fasta,
        tmp_path / "store",
        score=thresholds,
        scoring_matrix=matrix,
        gap_open=gaps[0],
        gap_extend=gaps[1],
        buffer=generator.choice([None, 700, 3000]),
        block_size=generator.choice([256, 1000, "64K"]),
        threads=generator.choice([1, 3]),
        engine=generator.choice(["vector", "vector", "pyopal"]),
        store_format=generator.choice(["hdf5", "zarr"]),
        keep=generator.choice(["deepest", "all", "prototypes"]),
    )
    scorer = plain_loops.Scorer(matrix, *gaps)
    assert table_of(result.path) == plain_loops.expected_table(fasta, thresholds, scorer)
    assert result.stats["comparisons"] == scorer.comparisons
    for line in result.stats["io"]["lines"]:
        assert line["read"] + line["written"] == line["predicted"], line


@pytest.mark.parametrize(
    ("options", "case"),
    [
        ("--threads 1 --engine vector", 1),
        ("--threads 3 --engine pyopal --buffer 9K --block-size 1K", 2),
        ("--threads 4 --engine vector --buffer 2K --block-size 300B --store-format zarr", 2),
    ],
)
def test_the_command_gives_one_table(options, case, families, families_table, tmp_path):
    run("cluster", families, "-o", tmp_path, "--score", "90,230", *options.split())
    assert table_of(tmp_path) == families_table
    assert streamclust.open(tmp_path).stats["io"]["case"] == case
    assert (len(list(tmp_path.glob("level-2/*"))) > 5) == (case == 2)


def test_real_proteins(tmp_path):
    fasta = public_data("proteins/balifam100.fa")
    expected = plain_loops.expected_table(fasta, [100, 300])
    whole = streamclust.cluster(fasta, tmp_path / "whole", score=[100, 300], threads=1)
    assert table_of(whole.path) == expected
    options = {"buffer": "100K", "block_size": "4K", "threads": 2}
    streamed = streamclust.cluster(fasta, tmp_path / "runs.zarr", score="100,300", **options)
    assert table_of(streamed.path) == expected
    assert io_line(streamed.stats, "leader re-reads")[0] > 0
    command = "cluster", fasta, "-o", tmp_path / "small", "--score", "100,300", "--memory", "128M"
    finished = run(*command)
    assert finished.peak <= 128 << 20
    assert "pyopal engine" in finished.err
    assert table_of(tmp_path / "small") == expected


def rows_for(tmp_path, sequences, **options):
    result = streamclust.cluster(
        write_fasta(tmp_path / "in.fa", sequences), tmp_path / "s", **options
    )
    return [(row["leader_1"], row["score_1"]) for row in result.assignments()], result


def test_the_nearest_leader_wins_and_the_earliest_breaks_a_tie(tmp_path):
    sequences = ["WWWW", "CCCCCC", "WWWCCCCC", "WWWWWCCCCCCC", "CCCCWWW"]
    rows, _ = rows_for(tmp_path, sequences, score=40)
    assert rows == [("r0", 68), ("r1", 72), ("r1", 60), ("r1", 72), ("r0", 51)]


def test_a_score_equal_to_the_threshold_does_not_pass(tmp_path):
    rows, result = rows_for(tmp_path, ["WWW", "WWW", "WWWW", "WWWW"], score=51)
    assert rows == [("r0", 51), ("r1", 51), ("r2", 68), ("r2", 68)]
    assert "2 cannot pass even against themselves" in result.summary()


def test_rare_letters_score_as_unknown_and_gaps_are_dropped(tmp_path):
    sequences = ["WWXWW", "wwuww", "WWOWW", "WWJWW", "WW*WW*", "W-W.XW--W.", "WWBWW"]
    rows, _ = rows_for(tmp_path, sequences, score=60)
    assert rows == [("r0", 67)] * 7


@pytest.mark.parametrize("engine", ["vector", "pyopal"])
def test_nucleotides_match_on_both_strands(engine, tmp_path):
    sequences = ["AAACCCGGTAGGAT", "ATCCTACCGGGTTT", "aaaccc-gguaggau", "GTGTGTGTGTGTGT"]
    rows, result = rows_for(tmp_path, sequences, score=60, engine=engine)
    assert rows == [("r0", 70), ("r0", 70), ("r0", 70), ("r3", 70)]
    assert result.parameters["alphabet"] == "dna"


def test_a_protein_of_acgt_among_others_is_a_protein(tmp_path):
    rows, result = rows_for(tmp_path, ["ACGT", "MKVLWWEEDHH"], score=10)
    assert (rows[0], result.parameters["alphabet"]) == (("r0", 22), "protein")
