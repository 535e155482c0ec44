"""Clustering by identity: exactly, and by seeds."""

import logging
import random

import pytest

import streamclust
from streamclust.synthetic import Families
from tests import plain_identity
from tests.commands import run
from tests.plain_loops import Scorer, read_fasta
from tests.samples import (
    io_line,
    public_data,
    random_protein,
    related_proteins,
    rows_of,
    table_of,
    write_fasta,
)

COMPLEMENTS = str.maketrans("ACGT", "TGCA")


def leaders_for(tmp_path, sequences, **options):
    fasta = write_fasta(tmp_path / "in.fa", sequences)
    result = streamclust.cluster(fasta, tmp_path / "s", force=True, **options)
    return [(int(row["leader_1"][1:]), row["identity_1"]) for row in result.assignments()]


@pytest.mark.parametrize("seed", range(10))
def test_exact_search_is_the_plain_loop(seed, tmp_path):
    generator = random.Random(seed)
    proteins = related_proteins(
        generator, 30, 50, generator.choice(["ACDEFGHIKLMNPQRSTVWYX", "LIVK"])
    )
    records = [(f"r{generator.randrange(99)}_{n}", protein) for n, protein in enumerate(proteins)]
    thresholds = sorted(generator.sample([0.3, 0.5, 0.7, 0.8, 0.9, 1], 2))
    rules = {"order": generator.choice(["length", "input"]), "coverage": generator.choice([0, 0.7])}
    fasta, buffer = write_fasta(tmp_path / "in.fa", records), generator.choice([None, 300])
    streamclust.cluster(
        fasta, tmp_path / "s", identity=thresholds, search="exact", buffer=buffer, **rules
    )
    assert table_of(tmp_path / "s") == plain_identity.clusters_tsv(records, thresholds, **rules)


@pytest.mark.parametrize("seed", range(16))
def test_seeded_clusters_do_not_depend_on_resources_or_input_order(seed, tmp_path, monkeypatch):
    generator = random.Random(seed)
    monkeypatch.setattr(
        "streamclust.measures.shortlists.LEADERS_PER_SEED", generator.choice([2, 64])
    )
    letters = generator.choice(["ACDEFGHIKLMNPQRSTVWY", "LKE", "ACGT"])
    proteins = related_proteins(generator, 700, generator.choice([30, 300]), letters)
    records = [(f"r{n}", protein) for n, protein in enumerate(proteins)]
    identity = sorted(generator.sample([0.4, 0.5, 0.7, 0.9, 0.97], generator.randint(1, 2)))
    measure = {"score": [60, 150]} if seed % 4 == 3 else {"identity": identity}
    options = {
        **measure,
        "search": "seeded",
        "order": generator.choice(["length", "length", "input"]),
    }
    whole = streamclust.cluster(
        write_fasta(tmp_path / "a.fa", records), tmp_path / "a", threads=1, **options
    )
    if options["order"] == "length":
        generator.shuffle(records)
    fasta = write_fasta(tmp_path / "b.fa", records)
    store = tmp_path / generator.choice(["b", "b.zarr"])
    pieces = streamclust.cluster(
        fasta, store, threads=3, buffer=fasta.stat().st_size // 9, block_size=512, **options
    )
    assert sorted(table_of(store).splitlines()) == sorted(table_of(whole.path).splitlines())
    assert [row["id"] for row in pieces.assignments()] == [name for name, _ in records]
    assert (pieces.stats["io"]["case"], 1 < whole.clusters[0] < 700) == (2, True)
    for line in pieces.stats["io"]["lines"]:
        assert line["read"] + line["written"] == line["predicted"], line


def test_a_length_sort_through_many_runs(tmp_path, monkeypatch):
    fasta = write_fasta(
        tmp_path / "in.fa",
        related_proteins(random.Random(0), 6000, 40, "AaC-")[::-1] + ["MK"] * 3000,
    )
    options = {"identity": 0.9, "alphabet": "protein", "block_size": 256}
    whole = streamclust.cluster(fasta, tmp_path / "a", **options)
    monkeypatch.setattr("streamclust.runtime.memory._HELPFUL_SHARE", 150_000)
    runs = streamclust.cluster(fasta, tmp_path / "b", **options)
    assert io_line(runs.stats, "length sort")[0] > 0 == io_line(whole.stats, "length sort")[0]
    assert table_of(runs.path) == table_of(whole.path)


@pytest.mark.parametrize("search", ["exact", "seeded"])
def test_the_threshold_is_met_without_rounding_error(search, tmp_path):
    leader = random_protein(random.Random(1), 100, "ADEFGHIKLMNPQRSTVY")
    for changes, threshold in ((7, 0.93), (29, 0.71)):
        member = (
            leader[:40]
            + "".join("C" + leader[41 + 2 * n] for n in range(changes))
            + leader[40 + 2 * changes :]
        )
        options = {"search": search, "order": "input"}
        assert leaders_for(tmp_path, [leader, member], identity=threshold, **options)[1] == (
            0,
            threshold,
        )
        assert leaders_for(tmp_path, [leader, member], identity=threshold + 1e-9, **options)[1] == (
            1,
            1,
        )


@pytest.mark.parametrize("buffer", [None, 1])
def test_short_and_repetitive_sequences_find_their_leaders(buffer, tmp_path):
    generator = random.Random(2)
    protein = random_protein(generator, 500, "ADEFHIKLMNPRTVY")
    peptides = [protein[100 : 100 + length] for length in (2, 3, 4, 5, 9, 12, 25, 40)]
    changed = protein[200:206] + "W" + protein[207:212]
    host = protein[:50][::-1] + "Q" * 120 + protein[300:400][::-1]
    sequences = [
        protein,
        *peptides,
        changed,
        host,
        "Q" * 80,
        "GS" * 70,
        "SG" * 30,
        "X" * 50,
        "X" * 50,
    ]
    expected = [(0, 1)] * 9 + [(0, 11 / 12), (10, 1), (10, 1), (12, 1), (12, 1), (14, 1), (14, 1)]
    assert leaders_for(tmp_path, sequences, identity=0.9, buffer=buffer) == expected


def test_a_late_leader_in_a_crowded_family_is_found(tmp_path):
    """Its common seeds list only the earliest leaders, so its own few must carry it."""
    generator, gene = random.Random(3), random_protein(random.Random(4), 400)
    variants = []
    for _ in range(300):
        at = generator.randrange(380)
        variants.append(gene[:at] + random_protein(generator, 20) + gene[at + 20 :])
    found = leaders_for(tmp_path, [*variants, *(v[:-1] for v in variants)], identity=0.99)
    assert sum(found[300 + n] == (n, 1) for n in range(300)) >= 285


@pytest.mark.parametrize("search", ["exact", "seeded"])
def test_nucleotides_cluster_on_both_strands(search, tmp_path):
    gene, other = (random_protein(random.Random(seed), 600, "ACGT") for seed in (5, 6))
    reverse = gene.translate(COMPLEMENTS)[::-1]
    sequences = [
        gene,
        reverse[:300] + reverse[310:],
        other[:500],
        gene[100:130].replace("T", "u"),
        reverse[:20],
    ]
    found = leaders_for(tmp_path, sequences, identity=0.95, search=search)
    assert found == [(0, 1), (0, 1), (2, 1), (0, 1), (0, 1)]
    streamclust.open(tmp_path / "s").export(tmp_path / "out", format="clstr")
    assert (tmp_path / "out").read_text() == (
        ">Cluster 0\n0\t600nt, >r0... *\n1\t590nt, >r1... at -/100.00%\n"
        "2\t30nt, >r3... at +/100.00%\n"
        "3\t20nt, >r4... at -/100.00%\n>Cluster 1\n0\t500nt, >r2... *\n"
    )


def test_clstr_lists_members_in_input_order(tmp_path):
    protein = random_protein(random.Random(7), 60, "ADEFHIKLMNPRTVY")
    leaders_for(tmp_path, ["CCCC", protein[:10] + "W" + protein[11:31], protein], identity=[0.9, 1])
    store = "export", tmp_path / "s", "--format", "clstr", "-o", "-", "--level"
    assert (
        run(*store, 1).out
        == ">Cluster 0\n0\t31aa, >r1... at 96.77%\n1\t60aa, >r2... *\n"
        + ">Cluster 1\n0\t4aa, >r0... *\n"
    )
    assert run(*store, 2, "--cluster", 2).out == ">Cluster 2\n0\t4aa, >r0... *\n"


def test_seeded_scores_admit_no_false_member(families, tmp_path):
    result = streamclust.cluster(families, tmp_path, score=150, search="seeded")
    sequences, scorer = dict(read_fasta(families)), Scorer()
    for row in result.assignments():
        [true] = scorer.scores(sequences[row["id"]], scorer.database([sequences[row["leader_1"]]]))
        assert 150 < row["score_1"] <= true
    assert (
        result.clusters[0]
        <= 1.1 * streamclust.cluster(families, tmp_path, score=150, force=True).clusters[0]
    )


@pytest.mark.parametrize("method", ["nnc", "leader", "subleader", "subleader-members"])
def test_seeded_classifiers_agree_with_exact_ones(method, tmp_path):
    families = Families(15, 3, subfamily_rate=0.15, member_rate=0.02)
    families.write(tmp_path / "train.fa", 200)
    queries = [(p.id, p.residues) for p in families.proteins(40, draw=1)]
    write_fasta(tmp_path / "q.fa", [*queries, ("stranger", random_protein(random.Random(0), 200))])
    tables = []
    for search, buffer in (("exact", None), ("seeded", None), ("seeded", "3K")):
        options = {"identity": [0.6, 0.9], "search": search, "buffer": buffer, "force": True}
        store = streamclust.cluster(tmp_path / "train.fa", tmp_path / "s", **options)
        streamclust.classify(
            store, tmp_path / "q.fa", tmp_path / "out", method=method, buffer=buffer
        )
        tables.append(rows_of(tmp_path / "out"))
    exact, seeded, in_pieces = tables
    assert seeded == in_pieces
    assert sum(a == b for a, b in zip(exact, seeded, strict=True)) >= 38
    assert (exact[-1]["passes"], bool(exact[-1]["nearest"])) == ("false", True)
    assert list(seeded[-1].values())[:5] == ["stranger", "", "0.0", "false", ""]


def test_nnc_by_identity(tmp_path):
    protein = random_protein(random.Random(8), 100, "ADEFHIKLMNPRTVY")
    write_fasta(tmp_path / "t.fa", ["MKV" * 30, protein])
    write_fasta(tmp_path / "q.fa", [("near", protein[:50] + "W" + protein[51:]), ("far", "C" * 90)])
    out = run("nnc", "t.fa", "q.fa", "-o", "-", "--identity", "0.9", cwd=tmp_path).out
    assert out == "id\tnearest\tidentity\tpasses\nnear\tr1\t0.99\ttrue\nfar\t\t0.0\tfalse\n"


def test_a_slow_exact_search_names_the_seeded_one(families, tmp_path, monkeypatch, caplog):
    streamclust.cluster(families, tmp_path / "a", score=90)
    assert not caplog.records
    monkeypatch.setattr("streamclust.runtime.progress.SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr("streamclust.runtime.progress.HOURS_WORTH_A_WORD", 1e-12)
    streamclust.cluster(families, tmp_path / "b", score=90)
    [(_, level, message)] = caplog.record_tuples
    assert (level, "--search seeded" in message) == (logging.WARNING, True)


@pytest.mark.parametrize("identity", [0.3, 0.4, 0.5, 0.7, 0.9])
def test_few_merges_are_missed_among_real_proteins(identity, tmp_path):
    store = streamclust.cluster(public_data("proteins/balifam100.fa"), tmp_path, identity=identity)
    [level] = streamclust.verify(store, sample=10_000).stats["levels"]
    assert level["missed_merges"]["found"] < 0.05 * level["missed_merges"]["checked"]
    assert level["members_below"]["found"] <= 0.001 * level["members_below"]["checked"]
