import json
import socket
import subprocess
import time

import pytest
from distributed import Client

import streamclust
from streamclust.runtime.dask_executor import DaskExecutor
from streamclust.runtime.sizes import MIB
from streamclust.synthetic import Families
from tests import plain_rows as plain
from tests.clusters import dask_cluster
from tests.commands import COMMAND, run
from tests.samples import io_line, table_of


@pytest.fixture
def tiny_jobs(monkeypatch):
    monkeypatch.setattr(DaskExecutor, "job_seconds", (2e-5, 2e-3))
    monkeypatch.setattr("streamclust.runtime.dask_executor._LARGEST_INLINE", 4000)


def test_every_command_gives_the_local_bytes(families, tmp_path, tiny_jobs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, small = plain.blobs(3000, 30), {"buffer": "200K", "block_size": "4K"}
    genetic = {"method": "hgka", "population": 5, "generations": 7, "mutation": 0.01}
    stores = {
        "score": lambda to, **on: streamclust.cluster(
            families, to, score=[90, 230], buffer="30K", **on
        ),
        "identity": lambda to, **on: streamclust.cluster(
            families, to, identity=0.6, search="exact", **on
        ),
        "seeded": lambda to, **on: streamclust.cluster(
            families, to, identity=[0.8, 0.9], buffer="9K", block_size="1K", **on
        ),
        "distance": lambda to, **on: streamclust.cluster(
            rows, to, distance=[3.2, 2.8], **small, **on
        ),
        "memetic.zarr": lambda to, **on: streamclust.kmeans(rows, to, k=9, **small, **on),
        "hgka": lambda to, **on: streamclust.kmeans(rows, to, k=9, **genetic, **small, **on),
    }
    tables = [
        lambda to, **on: streamclust.classify("local-score", families, to, **on),
        lambda to, **on: streamclust.nnc(rows, rows[::2], to, metric="cosine", **on),
    ]
    with dask_cluster(2) as (address, _), Client(address, set_as_default=False) as client:
        for name, command in stores.items():
            command(f"local-{name}")
            stats = command(name, client=client).stats
            assert table_of(tmp_path / name) == table_of(tmp_path / f"local-{name}")
            term, what = (
                ("b_n", "once a pass") if "twcv" in stats else ("shared batches", "each worker")
            )
            term, what = ("seed re-reads", "") if name == "seeded" else (term, what)
            read, _, predicted = io_line(stats, term, what)
            assert (stats["workers"], read) == (2, predicted)
            assert read > 0, name
        for command in tables:
            command("local.tsv")
            assert io_line(command("remote.tsv", scheduler=address).stats, "shared batches")[0]
            assert (tmp_path / "remote.tsv").read_bytes() == (tmp_path / "local.tsv").read_bytes()
    assert not list(tmp_path.rglob(".streamclust-*"))


def test_hits_too_many_to_send_are_found_by_the_client(families, tmp_path, monkeypatch):
    options = {"identity": 0.6, "buffer": "9K", "block_size": "1K"}
    local = streamclust.cluster(families, tmp_path / "local", **options)
    monkeypatch.setattr("streamclust.leaders.remote_seeds._SHARE_FOR_HITS", 0)
    with dask_cluster(1) as (address, _):
        remote = streamclust.cluster(families, tmp_path / "remote", scheduler=address, **options)
    assert table_of(remote.path) == table_of(local.path)
    assert io_line(remote.stats, "seed re-reads")[0] > io_line(local.stats, "seed re-reads")[0]


def test_a_worker_may_be_killed_in_mid_run(tmp_path):
    Families(1500, 2).write(tmp_path / "in.fa", 3500)
    command = "cluster", tmp_path / "in.fa", "--score", "200,500"
    run(*command, "-o", tmp_path / "local")

    def done(dask_worker):
        return dask_worker.state.executed_count

    with dask_cluster(2) as (address, workers), Client(address, set_as_default=False) as client:
        options = (
            "-o",
            tmp_path / "remote",
            "--scheduler",
            address,
            "--memory",
            "256M",
            "--stats",
            "-",
        )
        with subprocess.Popen([*COMMAND, *command, *options], stdout=subprocess.PIPE) as process:
            while not all(client.processing().values()) or not all(client.run(done).values()):
                assert process.poll() is None
                time.sleep(0.02)
            workers[0].kill()
            stats = json.loads(process.stdout.read())
    assert table_of(tmp_path / "remote") == table_of(tmp_path / "local")
    assert stats["peak_memory"] <= 256 * MIB


def test_an_unreachable_scheduler_is_a_clear_error(families, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unheard.getsockname())
        done = run(
            "cluster", families, "-o", tmp_path / "s", "--score", 90, "--scheduler", address, code=1
        )
    [line] = done.err.splitlines()
    assert f"cannot reach a Dask scheduler at {address}" in line
    assert not list(tmp_path.iterdir())
