"""Peak memory of the real command, measured from outside it."""

import json
import os
import random
import re
import subprocess
import sys

import pytest

from streamclust.runtime import system
from streamclust.runtime.memory import Cap
from streamclust.runtime.sizes import MIB
from streamclust.synthetic import Families
from tests import plain_loops
from tests.commands import refusal, run
from tests.samples import io_line, random_protein, table_of, write_fasta

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the figures come from /proc")


def cluster_within(megabytes, fasta, store, *options, **keywords):
    command = "cluster", fasta, "-o", store, "--memory", f"{megabytes}M", "--stats", "-"
    finished = run(*command, *options, **keywords)
    assert finished.peak <= megabytes * MIB
    return json.loads(finished.out)


@pytest.fixture(scope="module")
def larger_than_the_cap(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "in.fa"
    Families(2, 1).write(path, 1_100_000)
    assert path.stat().st_size > 256 * MIB
    yield path
    path.unlink()


@pytest.mark.parametrize("store", ["store", "store.zarr"])
def test_a_file_larger_than_the_cap_with_nothing_compiled(store, larger_than_the_cap, tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    store = tmp_path / store
    stats = cluster_within(256, larger_than_the_cap, store, "--score", "200,600", env=environment)
    io = stats["io"]
    assert (stats["records"], stats["engine"], io["case"]) == (1_100_000, "vector", 2)
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert io["bytes_read"] == pytest.approx(io["os_bytes_read"], rel=0.05)
    assert io["bytes_written"] == pytest.approx(io["os_bytes_written"], rel=0.05)
    export = "export", store, "--format", "fasta", "--records", "all", "-o", os.devnull
    assert run(*export, "--memory", "128M").peak <= 128 * MIB


@pytest.mark.parametrize(
    ("records", "options"),
    [
        (300_000, "--identity 0.8,0.95"),
        (20_000, "--identity 0.4"),
        (1000, "--identity 0.5 --search exact"),
    ],
)
def test_identity_with_nothing_compiled(records, options, tmp_path):
    Families(records // 4, 2, lengths=(10, 700)).write(tmp_path / "in.fa", records)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    stats = cluster_within(
        256, tmp_path / "in.fa", tmp_path / "s.zarr", *options.split(), env=environment
    )
    assert records / 8 < stats["clusters"][0] < records / 2


def test_leaders_larger_than_the_cap_allows(tmp_path):
    """Long headers make 160 MB of leaders without hours of alignment."""
    generator = random.Random(0)
    records = ((f"r{n} {'x' * 20_000}", random_protein(generator, 60)) for n in range(8000))
    stats = cluster_within(
        256, write_fasta(tmp_path / "in.fa", records), tmp_path / "s", "--score", "150,200"
    )
    assert stats["clusters"] == [8000, 8000]
    assert io_line(stats, "leader re-reads")[0] > 0


@pytest.mark.parametrize("megabytes", [128, 256])
def test_a_million_tiny_clusters(megabytes, tmp_path):
    fasta = write_fasta(tmp_path / "in.fa", ["MK"] * 1_000_000)
    stats = cluster_within(megabytes, fasta, tmp_path / "s", "--score", "50,60")
    assert stats["clusters"] == stats["alone"] == [1_000_000] * 2
    assert table_of(tmp_path / "s").endswith("r999999\t999999\tr999999\t11\t999999\tr999999\t11\n")


def test_titin_sized_proteins(tmp_path):
    generator = random.Random(1)
    titin = random_protein(generator, 35_000)
    sequences = [
        titin[5000:5400],
        titin,
        random_protein(generator, 300),
        titin[:9000] + titin[9100:],
    ]
    fasta = write_fasta(tmp_path / "in.fa", sequences)
    cluster_within(256, fasta, tmp_path / "s", "--score", "3000,70000")
    assert table_of(tmp_path / "s") == plain_loops.expected_table(fasta, [3000, 70000])
    assert int(table_of(tmp_path / "s").split()[-1]) > 65_535


def test_the_longest_record_runs_and_a_longer_one_is_refused(tmp_path):
    longest = random_protein(random.Random(2), 256 * 1024)
    fasta = write_fasta(tmp_path / "in.fa", [longest, longest[1000:1300]])
    assert cluster_within(256, fasta, tmp_path / "s", "--score", "200")["clusters"] == [1]
    endless = b">endless\n" + b"A" * 300 * MIB
    command = "cluster", "-", "-o", tmp_path / "t", "--score", "200", "--memory", "256M"
    finished = run(*command, input=endless, code=1)
    assert "line 1: record endless is longer than the 262,144 residues" in finished.err
    assert finished.peak < 128 * MIB


@pytest.mark.parametrize("options", ["", "--engine vector", "--threads 9", "--block-size 4M"])
def test_a_small_cap_is_refused_with_one_that_works(options, families, tmp_path):
    options = "--score", "90", *options.split()
    message = refusal(
        "cluster", families, "-o", tmp_path / "s", "--memory", "40M", *options, code=2
    )
    assert not (tmp_path / "s").exists()
    enough = int(re.search(r"40M is too small.*; (\d+)M would do", message)[1])
    assert cluster_within(enough, families, tmp_path / "s", *options)["records"] == 600


def test_in_a_host_the_cap_bounds_what_the_call_adds(larger_than_the_cap, tmp_path):
    script = f"""
import streamclust
from streamclust.runtime.system import *
ballast = b"x" * (400 << 20)
before = resident_memory()
streamclust.cluster({str(larger_than_the_cap)!r}, {str(tmp_path)!r}, score=200, memory="256M")
print(peak_memory() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) <= 256 * MIB


def test_nnc_streams_a_file_larger_than_the_cap_once(larger_than_the_cap, tmp_path):
    Families(2, 1).write(tmp_path / "q.fa", 2, draw=1)
    command = "nnc", larger_than_the_cap, tmp_path / "q.fa", "-o", tmp_path / "out", "--stats", "-"
    finished = run(*command, "--memory", "256M")
    assert finished.peak <= 256 * MIB
    size = larger_than_the_cap.stat().st_size + (tmp_path / "q.fa").stat().st_size
    assert json.loads(finished.out)["io"]["os_bytes_read"] == pytest.approx(size, rel=0.01)


def test_a_million_labelled_queries_chosen_by_name(tmp_path):
    peptides = Families(20, 1, lengths=(20, 30), member_rate=0.02)
    train, queries, labels, truth = (tmp_path / name for name in ("t.fa", "q.fa", "t.tsv", "q.tsv"))
    peptides.write(train, 200, labels)
    peptides.write(queries, 1_000_000, truth, draw=1)
    run("cluster", train, "-o", tmp_path / "s", "--score", "60,100")
    names = tmp_path / "ids"
    names.write_text("".join(f"syn1_{n}\n" for n in range(1_000_001)))
    options = "--labels", labels, "--truth", truth, "--label-column", "family", "--ids", names
    command = "classify", tmp_path / "s", queries, "-o", tmp_path / "out", "--stats", "-"
    finished = run(*command, *options, "--method", "subleader-members", "--memory", "256M")
    stats = json.loads(finished.out)
    assert finished.peak <= 256 * MIB
    assert (stats["judged"], stats["rejected"], len(stats["classes"])) == (1_000_000, 1, 20)
    assert stats["accuracy"] > 0.99
    assert stats["passes"] > 1


def test_the_default_cap_follows_slurm(monkeypatch):
    monkeypatch.setattr(system, "host_memory", lambda: 0)
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "5")
    assert Cap.of(None).size == 400 * MIB


def test_a_parent_cgroup_limits_too(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "_proc_text", lambda _: "0::/jobs/ours\n")
    (tmp_path / "jobs/ours").mkdir(parents=True)
    (tmp_path / "jobs/ours/memory.max").write_text("max\n")
    (tmp_path / "jobs/memory.max").write_text("123456789\n")
    assert 123456789 in system.imposed_memory_limits(tmp_path)
