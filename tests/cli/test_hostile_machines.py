"""Few descriptors, read-only folders, and signals."""

import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.commands import COMMAND, measure, refusal, run
from tests.plain_rows import blobs
from tests.samples import contents, table_of


def with_descriptors(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def without_privileges():
    """Root may write anywhere, until it drops the capability that lets it."""
    if os.getuid() == 0:
        import ctypes

        drop_from_bounding_set, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions) == 0


@pytest.mark.parametrize("name", ["s", "s.zarr"])
def test_many_runs_and_inputs_with_few_descriptors(name, families, families_table, tmp_path):
    options = {"preexec_fn": with_descriptors(24)}
    run(
        "cluster", families, "-o", tmp_path / name, "--score", "90,230", "--buffer", "1K", **options
    )
    assert table_of(tmp_path / name) == families_table
    np.save(rows := tmp_path / "rows.npy", blobs(50, 3))
    spilling = "--method", "igka", "--generations", 2, "--buffer", "9K", "--threads", 2
    run("kmeans", *[rows] * 40, "-k", 9, *spilling, "-o", tmp_path / f"k-{name}", **options)


def test_too_few_descriptors_is_one_line(families, tmp_path):
    command = "cluster", families, "-o", tmp_path / "s", "--score", "90", "--buffer", "9K"
    assert "Too many open files" in refusal(*command, preexec_fn=with_descriptors(5))
    assert not list(tmp_path.iterdir())


def test_a_read_only_home_and_store(families, tmp_path):
    home, store = tmp_path / "home", tmp_path / "home" / "s"
    run("cluster", families, "-o", store, "--score", "90")
    before = contents(home)
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": ""}
    options = {"env": environment, "preexec_fn": without_privileges, "cwd": home}
    try:
        assert (
            "already finished"
            in run("cluster", families, "-o", store, "--score", "90", **options).err
        )
        assert "Permission denied" in refusal("update", store, families, **options)
        assert "Permission denied" in refusal(
            "cluster", families, "-o", "t", "--score", "90", **options
        )
        run("classify", store, families, "-o", "-", "--engine", "vector", **options)
        run("update", store, families, "-o", tmp_path / "new", "--existing", "keep", **options)
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert contents(home) == before


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.parametrize(
    "command", ["kmeans -k 9 --method fgka --generations 99999 --buffer 99K", "nnc -"]
)
def test_a_signal_leaves_no_temporary_file(command, sent, code, tmp_path):
    np.save(rows := tmp_path / "rows.npy", blobs(20_000, 8))
    arguments = [*COMMAND, *command.split(), rows, "-o", tmp_path / "out"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"1 2 3 4 5 6 7 8.5\n" * 40_000 if "nnc" in command else b"")
        while not any(tmp_path.rglob("run-*" if "kmeans" in command else ".out.*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(sent)
        try:
            assert process.wait(30) == code
        finally:
            process.kill()
        assert process.stderr.read() in (b"", b"streamclust: interrupted\n")
    assert [path.name for path in tmp_path.iterdir()] == ["rows.npy"]


@pytest.mark.parametrize(("sent", "code"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_that_lands_in_a_finaliser_still_stops(sent, code):
    script = f"""
import signal, time, streamclust
from streamclust.cli.main import main
class Unlucky:
    def __del__(self): signal.raise_signal(signal.{sent})
def slow(_):
    Unlucky()
    time.sleep(20)
streamclust.open = slow
main()
"""
    done = measure([sys.executable, "-c", script, "info", "s"])
    assert (done.code, "Traceback" in done.err) == (code, False)
