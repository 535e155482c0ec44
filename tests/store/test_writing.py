"""What happens to a store when commands repeat, differ, collide or die."""

import gzip
import itertools
import re
import resource
import shutil
import sys

import filelock
import numpy as np
import pytest

import streamclust
from streamclust import StoreError
from streamclust.genetic.history import History
from streamclust.leaders.leader_pass import LeaderPass
from streamclust.store.manifest import read_manifest
from tests.commands import measure, refusal, run
from tests.plain_rows import blobs
from tests.samples import ROOT, contents, io_line, table_of, write_fasta


@pytest.fixture
def store(families_store, tmp_path):
    return shutil.copytree(families_store.path, tmp_path / "copy")


@pytest.fixture
def stop_at_batch(monkeypatch, eager_commits):
    """Commit after every batch, and fail at the given one."""
    place = LeaderPass.place

    def arm(fatal):
        count = itertools.count()

        def failing(self, batch):
            if next(count) == fatal:
                raise KeyboardInterrupt
            return place(self, batch)

        monkeypatch.setattr(LeaderPass, "place", failing)

    return arm


@pytest.mark.parametrize(
    ("keep", "folders"),
    [("deepest", ["level-2"]), ("all", ["level-1", "level-2"]), ("prototypes", ["assignments"])],
)
@pytest.mark.parametrize("buffer", [None, "20K"])
def test_what_is_kept(keep, folders, buffer, families, tmp_path):
    streamclust.cluster(families, tmp_path, score=[90, 230], keep=keep, buffer=buffer)
    assert sorted(p.name for p in tmp_path.iterdir() if p.is_dir()) == [*folders, "prototypes"]


def test_repeating_a_finished_command_changes_nothing(store, families):
    before = contents(store)
    piped = gzip.compress(families.read_bytes())
    finished = run("cluster", "-", "-o", store, "--score", "90,230", "--threads", "1", input=piped)
    assert "already finished" in finished.err
    assert contents(store) == before


def test_another_command_needs_force(store, families, tmp_path):
    before, longer = contents(store), tmp_path / "longer.fa"
    longer.write_text(families.read_text() + ">more\nMKV\n")
    assert "made with --score 90,230;" in refusal("cluster", families, "-o", store, "--score", "90")
    assert "other records" in refusal("cluster", longer, "-o", store, "--score", "90,230")
    assert contents(store) == before


def test_force_replaces_the_store_only_and_only_when_done(store, tmp_path):
    (store / "notes.txt").write_text("mine")
    before, fasta = contents(store), write_fasta(tmp_path / "new.fa", ["MKVL" * 50] * 2000)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(fasta.read_bytes())[:-5])
    with pytest.raises(streamclust.InputError, match="truncated"):
        streamclust.cluster(tmp_path / "cut.gz", store, score=50, buffer="50K", force=True)
    assert contents(store) == before
    assert streamclust.cluster(fasta, store, score=50, force=True).clusters == [1]
    assert sorted(map(str, contents(store))) == [
        "clusters.tsv",
        "level-1/run-00000.h5",
        "manifest.json",
        "notes.txt",
        "prototypes/level-1/run-00000.h5",
        "rejected.tsv",
    ]


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_force_never_replaces_what_is_not_a_store(name, families, tmp_path):
    (tmp_path / name).write_text("{}")
    for output in (tmp_path, tmp_path / name):
        with pytest.raises(StoreError, match=r"streamclust store|must be a folder"):
            streamclust.cluster(families, output, score=90, force=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_second_writer_is_turned_away(store, families):
    with filelock.FileLock(store / ".lock"):
        message = refusal("cluster", families, "-o", store, "--score", "90", "--force")
    assert "is being written by another streamclust" in message


@pytest.mark.parametrize("fatal", [1, 4, 7, 8, 9, 13])
@pytest.mark.parametrize("force", [False, True])
def test_an_interrupted_run_resumes(
    fatal, force, stop_at_batch, families, families_table, tmp_path
):
    options = {"score": [90, 230], "block_size": "512B", "force": force}
    stop_at_batch(fatal)
    with pytest.raises(KeyboardInterrupt):
        streamclust.cluster(families, tmp_path, buffer="8K", **options)
    with pytest.raises(StoreError, match="not finished; run its command again"):
        streamclust.open(tmp_path)
    result = streamclust.cluster(families, tmp_path, buffer="1K", **options)
    assert table_of(tmp_path) == families_table
    assert result.stats["resumed"]
    assert (io_line(result.stats, "b_n", "write level 1")[1] > 0) == (fatal < 8)
    assert not list(tmp_path.rglob("checkpoint*"))


@pytest.mark.parametrize("name", ["store", "store.zarr"])
@pytest.mark.parametrize("limit", [3_000, 20_000, 100_000])
def test_a_full_disk_is_one_line_that_names_the_file(limit, name, families, tmp_path):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = "cluster", *[families] * 9, "-o", name, "--score", "90", "--engine", "pyopal"
    message = refusal(*command, cwd=tmp_path, preexec_fn=fill_up)
    assert re.fullmatch(
        rf"streamclust: {name}/(.*run-00000\.\w+|clusters.tsv): File too large", message
    )
    assert not list(tmp_path.iterdir())


def test_a_deleted_table_fails_verify_and_is_written_again(store, families, families_table):
    (store / "clusters.tsv").unlink()
    assert not streamclust.verify(store).passed
    streamclust.cluster(families, store, score=[90, 230], threads=np.int64(1))
    assert table_of(store) == families_table


@pytest.mark.parametrize("fatal", [2, 9])
def test_a_seeded_run_resumes(fatal, stop_at_batch, families, tmp_path):
    options = {"identity": [0.5, 0.7], "block_size": "512B"}
    expected = table_of(streamclust.cluster(families, tmp_path / "whole", **options).path)
    stop_at_batch(fatal)
    with pytest.raises(KeyboardInterrupt):
        streamclust.cluster(families, tmp_path / "s", buffer="8K", **options)
    with pytest.raises(StoreError, match="other records"):
        streamclust.cluster([families] * 2, tmp_path / "s", **options)
    assert streamclust.cluster(families, tmp_path / "s", buffer="3K", **options).stats["resumed"]
    assert table_of(tmp_path / "s") == expected


def test_a_slow_batch_commits_without_ending_its_run(
    families, families_table, stop_at_batch, monkeypatch, tmp_path
):
    monkeypatch.setattr("streamclust.leaders.placers.MOST_SECONDS", 0.001)
    options = {"score": [90, 230], "engine": "vector"}
    whole = streamclust.cluster(families, tmp_path / "whole", **options)
    assert (whole.stats["io"]["case"], len(list(whole.path.glob("level-*/*")))) == (1, 1)
    assert io_line(whole.stats, "checkpoints", "slow")[1] > 0
    stop_at_batch(2)
    with pytest.raises(KeyboardInterrupt):
        streamclust.cluster(families, tmp_path / "s", **options)
    assert 0 < read_manifest(tmp_path / "s").levels[0].records < 600
    assert streamclust.cluster(families, tmp_path / "s", **options).stats["resumed"]
    assert table_of(tmp_path / "s") == table_of(whole.path) == families_table


@pytest.mark.parametrize("method", ["memetic", "igka", "lloyd", "som"])
def test_kmeans_goes_on_from_its_last_generation(method, eager_commits, monkeypatch, tmp_path):
    rows, options = blobs(300, 4, spread=1), {"k": [3, 9], "method": method, "generations": 5}
    added, add = [], History.add

    def failing(self, *arguments):
        added.append(arguments[0])
        if len(added) == fatal:
            raise KeyboardInterrupt
        add(self, *arguments)

    fatal = None
    streamclust.kmeans(rows, **options)  # so that its rehearsal is not counted
    monkeypatch.setattr(History, "add", failing)
    whole = streamclust.kmeans(rows, tmp_path / "whole", **options)
    expected, fatal = added.copy(), len(added) - 2
    added.clear()
    with pytest.raises(KeyboardInterrupt):
        streamclust.kmeans(rows, tmp_path / "s", **options)
    with pytest.raises(StoreError, match="other records"):
        streamclust.kmeans(rows[1:], tmp_path / "s", **options)
    with pytest.raises(StoreError, match="made with --seed 0"):
        streamclust.kmeans(rows, tmp_path / "s", seed=1, **options)
    resumed = streamclust.kmeans(rows, tmp_path / "s", buffer="2K", **options)
    assert added == expected[:fatal] + expected[fatal - 1 :]
    assert (table_of(tmp_path / "s"), resumed.stats["tried"]) == (
        table_of(tmp_path / "whole"),
        whole.stats["tried"],
    )


@pytest.mark.parametrize("campaign", ["kills 25", "failures 80"])
def test_a_share_of_the_campaigns(campaign):
    done = measure([sys.executable, "-m", "tests.campaign", *campaign.split()], cwd=ROOT)
    assert done.code == 0, done.err
    assert int(done.out.splitlines()[-1].split()[0]) >= 25


def test_a_store_never_takes_the_place_of_its_input(store):
    with pytest.raises(streamclust.UsageError, match="would overwrite the input"):
        streamclust.kmeans(store / "clusters.tsv", store, k=2, columns="score_1", force=True)
