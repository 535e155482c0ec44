"""Peak memory of the real command on matrices, measured from outside it."""

import json
import os
import sys

import h5py
import numpy as np
import pytest

from benchmarks.matrix_inputs import write_cells, write_dense
from streamclust.runtime.sizes import MIB
from tests.commands import refusal, run
from tests.samples import io_line

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the figures come from /proc")


def within_256(*command, **keywords):
    finished = run(*command, "--memory", "256M", "--stats", "-", **keywords)
    stats = json.loads(finished.out)
    assert max(finished.peak, stats["peak_memory"]) <= 256 * MIB
    return stats


def test_a_dense_matrix_larger_than_the_cap_with_nothing_compiled(tmp_path):
    write_dense(path := tmp_path / "in.npy", 600_000, 128, 5)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    stats = within_256("kmeans", path, "-k", 5, "-o", tmp_path / "s.zarr", env=environment)
    io = stats["io"]
    assert (stats["records"], io["case"]) == (600_000, 2)
    assert stats["twcv"] < 600_000 * 128 * 1.001
    assert io["bytes_read"] == pytest.approx(io["os_bytes_read"], rel=0.05)
    assert io["blocks_read"] + io["blocks_written"] == pytest.approx(
        io["predicted_blocks"], rel=0.01
    )
    within_256("cluster", path, "--distance", 19, "-o", tmp_path / "t", env=environment)


def test_a_population_larger_than_the_cap(tmp_path):
    write_dense(tmp_path / "in.npy", 1_000_000, 2, 3)
    options = "-k", 3, "--method", "igka", "--generations", 1
    stats = within_256("kmeans", tmp_path / "in.npy", *options, "-o", tmp_path / "s")
    assert io_line(stats, "labels")[1] * 65536 > 256 * MIB


@pytest.mark.parametrize(
    "options", ["-k 20 --standardize", "-k 20 --method igka --generations 1", "-k 3,6 --transpose"]
)
def test_a_sparse_matrix_is_never_made_dense(options, tmp_path):
    write_cells(tmp_path / "in.h5ad", 4000, 20_000, 5, 300)
    stats = within_256("kmeans", tmp_path / "in.h5ad", *options.split(), "-o", tmp_path / "s")
    assert stats["records"] == (20_000 if "transpose" in options else 4000)
    assert io_line(stats, "b_n", "write level")[1] * 65536 < 30 * MIB


@pytest.mark.parametrize("command", ["kmeans -k 5", "cluster --distance 0.9 --metric correlation"])
def test_the_widest_table(command, tmp_path):
    values = np.random.default_rng(0).random((40, 100_000))
    header = "\t".join(f"column-{number}" for number in range(100_000))
    np.savetxt(tmp_path / "in.tsv", values, "%.6f", "\t", header=header, comments="")
    environment = os.environ | (
        {"XDG_CACHE_HOME": str(tmp_path / "cache")} if "cluster" in command else {}
    )
    stats = within_256(*command.split(), tmp_path / "in.tsv", "-o", tmp_path / "s", env=environment)
    assert stats["input"]["columns"] == 100_000
    within_256("classify", tmp_path / "s", tmp_path / "in.tsv", "-o", tmp_path / "out.tsv")


def test_what_cannot_fit_is_refused_with_a_figure(tmp_path):
    np.save(tmp_path / "in.npy", np.eye(3, 50_000))
    options = "-o", tmp_path / "s", "--memory", "256M"
    assert "would do" in refusal("kmeans", tmp_path / "in.npy", "-k", 2000, *options, code=2)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("X", (10**6, 100), "f4", chunks=(10**6, 100), compression="gzip")
    assert "for the chunks of" in refusal("kmeans", tmp_path / "in.h5", "-k", 2, *options, code=2)
