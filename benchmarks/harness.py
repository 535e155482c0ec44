"""What the benchmarks share: running the installed command, and printing a table."""

import json
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from benchmarks.peers import versions
from tests.commands import measure
from tests.samples import ROOT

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


def succeed(words, **options):
    done = measure(words, **options)
    if done.code:
        sys.exit(f"{words} failed: {done.err}")
    return done


def run_peer(peer, patience=None):
    """It writes into a fresh folder `peer`. None if it takes more than `patience` seconds."""
    shutil.rmtree("peer", ignore_errors=True)
    Path("peer").mkdir()
    settings = os.environ | {"PYTHONPATH": str(ROOT)}
    if patience:
        done = measure(["timeout", patience, *peer.words], env=settings)
        return None if done.code == 124 else done
    return succeed(peer.words, env=settings)


def print_setting():
    cpu = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.*)", cpu)
    vectors = "AVX-512" if "avx512bw" in cpu else "no AVX-512"
    print(f"{model[1] if model else platform.machine()}, {vectors}, {os.cpu_count()} cores")
    print(", ".join(f"{name} {version}" for name, version in versions().items()), end="\n\n")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
