"""The package as users install it: away from the checkout, and with no extras."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.commands import measure
from tests.samples import ROOT


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of today's files, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(
        ROOT / "streamclust", folder / "streamclust", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = "git -c user.name=test -c user.email=test@example.invalid"
    subprocess.run(
        f"git init -q && git add . && {git} commit -qm test", shell=True, cwd=folder, check=True
    )
    return folder


def test_from_a_wheel_and_from_git(source, tmp_path):
    def pip(*arguments):
        done = measure([sys.executable, "-m", "pip", "-q", *arguments])
        assert done.code == 0, done.err

    def installed(*arguments, python=None):
        command = [python or tmp_path / "venv/bin/streamclust", *arguments]
        return measure(
            command, cwd=tmp_path, env={k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        )

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    pip("wheel", "--no-deps", "-w", tmp_path, source)
    for number, package in enumerate([*tmp_path.glob("*.whl"), f"git+{source.as_uri()}"]):
        pip(
            "--python",
            python,
            "install",
            "--no-compile",
            *["--force-reinstall", "--no-deps"] * number,
            package,
        )
        done = installed("demo", f"demo-{number}")
        assert done.code == 0, done.err
        assert {"py.typed", "page.html"} <= {
            p.name for p in tmp_path.glob("venv/lib/*/*/streamclust/**/*")
        }

    [store] = (path.parent for path in tmp_path.glob("demo-0/*/manifest.json"))
    (tmp_path / "in.fa").write_text(">a\nMKV\n")
    for extra, done in {
        "report": installed("report", store, "-o", "out.html"),
        "dask": installed("nnc", "in.fa", "in.fa", "-o", "out", "--scheduler", "tcp://127.0.0.1:9"),
        "sklearn": installed("-c", "from streamclust import GeneticKMeans", python=python),
    }.items():
        assert done.code
        assert f"pip install 'streamclust[{extra}]'" in done.err.splitlines()[-1]
