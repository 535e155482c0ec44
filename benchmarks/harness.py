"""What the benchmarks share: running the installed command, and printing a table."""

import json
import platform
import re
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from tests.commands import measure

STREAMCLUST = Path(sys.executable).with_name("streamclust")


def command(*arguments, repeats=1, fresh=None, **options):
    """The fastest of some runs, and its --stats. `fresh` is removed before each."""
    runs = []
    for _ in range(repeats):
        if fresh:
            shutil.rmtree(fresh, ignore_errors=True)
        runs.append(measure([STREAMCLUST, *arguments, "--stats", "-"], **options))
        if not runs[-1].out:
            sys.exit(runs[-1].err)
    best = min(runs, key=lambda run: run.seconds)
    return best, json.JSONDecoder().raw_decode(best.out)[0]


def print_setting():
    cpu = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.*)", cpu)
    vectors = "AVX-512" if "avx512bw" in cpu else "no AVX-512"
    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "pyopal", "h5py", "zarr"))
    print(f"{model[1] if model else platform.machine()}, {vectors}; {packages}\n")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
