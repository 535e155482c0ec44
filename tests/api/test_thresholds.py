import shlex

import numpy as np
import pytest

import streamclust
from streamclust.synthetic import Families
from tests import plain_loops
from tests.commands import run
from tests.samples import public_data, write_fasta


@pytest.mark.parametrize("labelled", [False, True])
def test_the_command_to_paste_finds_the_families(labelled, tmp_path):
    Families(6, 3, subfamily_rate=0.2).write(tmp_path / "my proteins.fa", 900, tmp_path / "labels")
    options = ["--labels", "labels", "--label-column", "family"] * labelled
    out = run(
        "thresholds", "my proteins.fa", "--sample", 300, "--gap-open", 11, *options, cwd=tmp_path
    ).out
    program, *arguments = shlex.split(out.splitlines()[-1])
    assert (program, arguments[-2:]) == ("streamclust", ["--gap-open", "11"])
    run(*arguments, cwd=tmp_path)
    families, subfamilies = streamclust.open(tmp_path / "clusters").clusters
    assert families == 6 < subfamilies < 200


def test_the_sample_s_counts_are_real_and_seeded(families, tmp_path):
    suggestion = streamclust.thresholds(families)
    assert suggestion.score == streamclust.thresholds(families, threads=1, engine="pyopal").score
    clusters = streamclust.cluster(families, tmp_path, score=suggestion.score).clusters
    expected = [level["expected_clusters"] for level in suggestion.stats["levels"]]
    assert expected == pytest.approx(clusters, rel=0.2)


@pytest.mark.parametrize(
    "families", [Families(1, 1, member_rate=0.01), Families(10_000, 1)], ids=["alike", "unrelated"]
)
def test_never_one_cluster_nor_one_for_each(families, tmp_path):
    families.write(tmp_path / "in.fa", 40)
    score = streamclust.thresholds(tmp_path / "in.fa").score
    clusters = streamclust.cluster(tmp_path / "in.fa", tmp_path / "s", score=score).clusters
    assert 1 < clusters[0] <= clusters[-1] < 40


@pytest.mark.parametrize(("count", "message"), [(2, "at least 3"), (9, "all pairs .* the same")])
def test_nothing_to_tell_apart(count, message, tmp_path):
    with pytest.raises(streamclust.InputError, match=message):
        streamclust.thresholds(write_fasta(tmp_path / "in.fa", ["MKVLW"] * count))


def test_unlabelled_advice_keeps_the_accuracy_of_nnc_on_real_proteins(tmp_path):
    fasta, labels = (public_data(f"proteins/balifam100.{end}") for end in ("fa", "labels.tsv"))
    train, test = plain_loops.split(plain_loops.read_fasta(fasta))
    train, test = write_fasta(tmp_path / "train.fa", train), write_fasta(tmp_path / "test.fa", test)
    store = streamclust.cluster(train, tmp_path / "s", score=streamclust.thresholds(fasta).score)
    nnc, ours = (
        streamclust.classify(store, test, tmp_path / "out", method=m, labels=labels, truth=labels)
        for m in ("nnc", "subleader-members")
    )
    assert ours.accuracy >= nnc.accuracy - 0.02
    assert ours.stats["comparisons"] <= nnc.stats["comparisons"] / 4


def test_rows_so_wide_that_none_fits_the_sample():
    rows = np.random.default_rng(0).normal(size=(9, 5000)) * 2 ** np.arange(9)[:, None]
    assert streamclust.thresholds(rows, sample=5).stats["sample"] == 3
