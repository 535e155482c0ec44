"""The five methods against plain loops, and the testing columns of Tables 4 and 5."""

import json
import random
from types import SimpleNamespace

import pytest

import streamclust
from streamclust.leaders.classifier import METHODS
from streamclust.synthetic import Families
from tests import plain_loops
from tests.commands import refusal, run
from tests.samples import io_line, public_data, related_proteins, rows_of, write_fasta


def plain_results(folder, records, thresholds):
    """The split's files, and per method the rows and the comparisons that the loops give."""
    (train, test), scorer = plain_loops.split(records), plain_loops.Scorer()
    levels = plain_loops.leaders_subleaders(train, thresholds, scorer)
    ranks = [{n: r for r, n in enumerate(sorted(plain_loops.clusters_of(p)))} for p in levels]
    classifier, rows, comparisons = plain_loops.Classifier(train, levels, scorer), {}, {}
    for method in METHODS:
        before, rows[method] = scorer.comparisons, []
        for name, residues in test:
            nearest, score = classifier.classify(residues, method)
            row = {"id": name, "nearest": train[nearest][0], "score": str(score)}
            row["passes"] = str(score > thresholds[0]).lower()
            for level, placed in enumerate(levels[: 1 if method.startswith("leader") else None]):
                row[f"cluster_{level + 1}"] = str(ranks[level][placed[nearest][0]])
            rows[method].append(row)
        comparisons[method] = scorer.comparisons - before
    files = write_fasta(folder / "train.fa", train), write_fasta(folder / "test.fa", test)
    return SimpleNamespace(train=files[0], test=files[1], rows=rows, comparisons=comparisons)


def check_all_methods(plain, store, output, **options):
    for method in METHODS:
        result = streamclust.classify(store, plain.test, output, method=method, **options)
        assert rows_of(output) == plain.rows[method]
        assert result.stats["comparisons"] == plain.comparisons[method]
        for line in result.stats["io"]["lines"]:
            assert line["read"] + line["written"] == line["predicted"], line
    result = streamclust.nnc(plain.train, plain.test, output, **options)
    assert [list(row.values()) for row in rows_of(output)] == [
        list(row.values())[:3] for row in plain.rows["nnc"]
    ]
    assert result.stats["comparisons"] == plain.comparisons["nnc"]


@pytest.mark.parametrize("seed", range(16))
def test_random_inputs_and_options(seed, tmp_path):
    generator = random.Random(seed)
    letters = generator.choice(["ACDEFGHIKLMNPQRSTVWY", "LIV"])  # three letters make many ties
    proteins = related_proteins(
        generator, generator.randint(4, 200), generator.choice([8, 99]), letters
    )
    thresholds = sorted(generator.sample([10, 25, 60, 100, 300], generator.randint(1, 3)))
    plain = plain_results(tmp_path, [(f"r{n}", p) for n, p in enumerate(proteins)], thresholds)
    store = streamclust.cluster(
        plain.train,
        tmp_path / generator.choice(["store", "store.zarr"]),
        score=thresholds,
        buffer=generator.choice([None, 900]),
        block_size=256,
    )
    options = {"buffer": generator.choice([None, 400]), "threads": generator.choice([1, 3])}
    engine = generator.choice(["vector", "pyopal"])
    check_all_methods(plain, store, tmp_path / "out.tsv", engine=engine, **options)


def test_real_proteins(tmp_path):
    records = plain_loops.read_fasta(public_data("proteins/balifam100.fa"))
    plain = plain_results(tmp_path, records, [100, 300])
    for name, buffer in (("store", None), ("store.zarr", "100K")):
        store = streamclust.cluster(plain.train, tmp_path / name, score=[100, 300], buffer=buffer)
        check_all_methods(plain, store, tmp_path / "out.tsv", buffer=buffer)


BLOCK = 256


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Eight families of four subfamilies; the queries are all of one subfamily."""
    folder, families = tmp_path_factory.mktemp("tables"), Families(8, 4, member_rate=0.02)
    families.write(folder / "train.fa", 3200)
    queries = [(p.id, p.residues) for p in families.proteins(2000, draw=1) if p.subfamily == "F3.1"]
    write_fasta(folder / "test.fa", queries)
    return folder


def blocks_of(records):
    return sum(len(record.header) + len(record.residues) for record in records) / BLOCK


@pytest.mark.parametrize("store_format", ["hdf5", "zarr"])
@pytest.mark.parametrize("case", [1, 2])
def test_every_testing_cell_of_the_tables(case, store_format, tables, tmp_path):
    train, test, out = tables / "train.fa", tables / "test.fa", tmp_path / "out.tsv"
    buffer = "300K" if case == 2 else None
    options = {"block_size": BLOCK, "buffer": buffer, "store_format": store_format}
    store = streamclust.cluster(train, tmp_path / "s", score=[150, 750], **options)
    assert store.clusters == [8, 32]
    streamclust.classify(store, test, out, method="subleader")
    [(cluster, subcluster)] = {(int(r["cluster_1"]), int(r["cluster_2"])) for r in rows_of(out)}
    members, submembers = list(store.members(cluster, 1)), list(store.members(subcluster, 2))
    subleaders = [r for r in store.leaders(2) if r in members]

    b_n, b_m = (path.stat().st_size / BLOCK for path in (train, test))
    m, n, leaders = len(rows_of(out)), 3200, 8
    stored_b_n = b_n - n * len(">\n\n") / BLOCK
    b_l = blocks_of(store.leaders(1))
    b_ls = b_l + blocks_of(subleaders)  # only the selected cluster's subleaders are read
    cells = {
        "nnc": (stored_b_n + b_m, m * n),
        "leader": (b_l + b_m, m * leaders),
        "leader-members": (b_l + blocks_of(members) + b_m, m * (leaders + len(members))),
        "subleader": (b_ls + b_m, m * (leaders + len(subleaders))),
        "subleader-members": (
            b_ls + blocks_of(submembers) + b_m,
            m * (leaders + len(subleaders) + len(submembers)),
        ),
    }
    for method, (blocks, comparisons) in cells.items():
        stats = streamclust.classify(store, test, out, method=method, buffer=buffer).stats
        lines = [line for line in stats["io"]["lines"] if line["term"].startswith("b_")]
        # Each term is rounded up to whole blocks, in up to three arrays.
        assert blocks * 0.99 <= sum(line["read"] for line in lines) <= blocks + 4 * len(lines) + 4
        assert (stats["comparisons"], stats["io"]["case"]) == (comparisons, case)
    stats = streamclust.nnc(train, test, out, block_size=BLOCK, buffer=buffer).stats
    assert stats["io"]["blocks_read"] == pytest.approx(b_n + b_m, abs=2)
    assert (stats["comparisons"], stats["io"]["case"]) == (m * n, case)


def test_prototypes_are_read_once_however_many_buffers_of_queries(tables, tmp_path):
    store = streamclust.cluster(
        tables / "train.fa", tmp_path / "s", score=[150, 750], keep="prototypes"
    )
    stats = streamclust.classify(store, tables / "test.fa", tmp_path / "out", buffer="2K").stats
    assert (stats["method"], stats["passes"] > 5) == ("subleader", True)
    assert io_line(stats, "further scans") == (0, 0, 0)
    with pytest.raises(streamclust.UsageError, match="needs members"):
        streamclust.classify(store, tables / "test.fa", tmp_path / "out", method="nnc")


@pytest.mark.parametrize("piped", [False, True])
def test_queries_that_outgrow_the_buffer_cost_a_scan_each(piped, tables, tmp_path):
    train, test = tables / "train.fa", tables / "test.fa"
    command = "nnc", "-" if piped else train, test, "-o", tmp_path / "out", "--stats", "-"
    finished = run(*command, "--buffer", "6K", "--block-size", "1K", input=train.read_bytes())
    stats = json.loads(finished.out)
    assert stats["passes"] == test.stat().st_size // 6144 + 1 > 2
    scans = io_line(stats, "further scans")[0] / io_line(stats, "b_n")[0]
    assert scans == pytest.approx(stats["passes"] - 1, rel=0.12 * piped)  # a spool has an index
    streamclust.nnc(train, test, tmp_path / "at-once")
    assert rows_of(tmp_path / "out") == rows_of(tmp_path / "at-once")


def test_one_query_reads_little_of_a_store(tmp_path):
    families = Families(30, 8, lengths=(60, 80), member_rate=0.01)
    families.write(tmp_path / "train.fa", 60_000)
    families.write(tmp_path / "one.fa", 1, draw=1)
    options = {"score": [90, 280], "buffer": "500K", "block_size": "2K"}
    store = streamclust.cluster(tmp_path / "train.fa", tmp_path / "s", **options)
    result = streamclust.classify(
        store, tmp_path / "one.fa", tmp_path / "out", method="subleader-members"
    )
    size = sum(path.stat().st_size for path in store.path.rglob("*.h5"))
    assert 0 < result.stats["io"]["bytes_read"] < 0.05 * size


def test_passes_strips_near_copies_and_rejections_are_listed(tmp_path):
    write_fasta(tmp_path / "train.fa", [("t", "WWWWCCCC"), ("empty", "")])
    write_fasta(tmp_path / "q.fa", [("copy", "WWWWCCC"), ("bad", "M?"), ("new", "GGGGSS")])
    command = "nnc", "train.fa", "q.fa", "--score", "50", "-o"
    rejected = "id\tsource\tline\treason\n"
    rejected += "bad\tq.fa\t3\t'?' is not a residue\nempty\ttrain.fa\t3\tno residues\n"
    finished = run(*command, "-", cwd=tmp_path)
    assert finished.out == "id\tnearest\tscore\tpasses\ncopy\tt\t104\ttrue\nnew\tt\t0\tfalse\n"
    assert finished.err.startswith(rejected)
    assert "2 rejected (see out.tsv.rejected.tsv)" in run(*command, "out.tsv", cwd=tmp_path).err
    assert (tmp_path / "out.tsv.rejected.tsv").read_text() == rejected
    assert "would overwrite" in refusal(*command, "q.fa", cwd=tmp_path, code=2)


def test_nucleotides_are_not_scored_against_proteins(families_store, tmp_path):
    queries = write_fasta(tmp_path / "q.fa", ["ACGT" * 100])
    with pytest.raises(streamclust.InputError, match="taken for dna"):
        streamclust.classify(families_store, queries, tmp_path / "out")
    assert streamclust.classify(families_store, queries, tmp_path / "out", alphabet="protein")
