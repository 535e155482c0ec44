"""Commands that are killed, or whose writes fail, must resume to an undisturbed run's tables.

python -m tests.campaign kills COUNT [SEED]: kill -9 at random moments.
python -m tests.campaign failures [STRIDE]: a full disk from each write on.
"""

import errno
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

import streamclust
from streamclust.leaders import placers
from streamclust.runtime.files import CountedFile
from streamclust.store import hdf5_parts, writer, zarr_parts
from streamclust.synthetic import Families
from tests.plain_rows import blobs
from tests.samples import write_fasta

SCORE = {"score": [90, 230], "engine": "vector"}
WRITES = [
    *(
        (os, name)
        for name in ("fsync", "mkdir", "rename", "replace", "link", "pwrite", "ftruncate")
    ),
    *((parts.Writer, name) for parts in (hdf5_parts, zarr_parts) for name in ("append", "finish")),
    (hdf5_parts.Writer, "__init__"),
    (CountedFile, "write"),
    (Path, "write_bytes"),
    (shutil, "copyfile"),
]


class Scenario:
    """`command` takes the store and resources; `before` makes what the command starts from."""

    def __init__(self, folder, name, suffix, command, before=None):
        self.name, self._command = name + suffix, command
        self.home, self._start = folder / self.name, folder / f"{self.name}-start"
        self.store = self.home / f"store{suffix}"
        self.home.mkdir()
        self._old = before and before(self.store) and self.tables()
        shutil.copytree(self.home, self._start)
        self.run()
        self.reset()
        started = time.perf_counter()
        self.run()
        self.seconds, self._expected = time.perf_counter() - started, self.tables()

    def tables(self):
        return [(self.store / name).read_bytes() for name in writer.TABLES]

    def reset(self):
        shutil.rmtree(self.home)
        shutil.copytree(self._start, self.home)

    def run(self, buffer="3K", threads=2):
        return self._command(self.store, buffer=buffer, threads=threads)

    def check_resuming(self, generator):
        """Returns whether it went on from a commit."""
        if self._old:
            assert streamclust.verify(self.store, sample=1, engine="vector").passed, self.name
            assert self.tables() in (self._old, self._expected), self.name
        result = self.run(generator.choice(["2K", "3K", "9K", None]), generator.choice([1, 2]))
        assert self.tables() == self._expected, self.name
        assert streamclust.verify(self.store, sample=1, engine="vector").passed, self.name
        listed = [self.store / part.name for part in writer.open_finished(self.store).parts()]
        listed += [self.store / name for name in (*writer.TABLES, "manifest.json", ".lock")]
        for path in self.home.rglob("*"):
            assert any(path.is_relative_to(p) or p.is_relative_to(path) for p in listed), path
        return result.stats["resumed"]


def scenarios(folder, count, block):
    proteins = Families(6, 3, lengths=(50, 110), member_rate=0.15).proteins(2 * count)
    records = [(protein.id, protein.residues) for protein in proteins]
    first = write_fasta(folder / "a.fa", [*records[:count], ("empty", "")])
    second = write_fasta(folder / "b.fa", records[count // 2 :])
    np.savetxt(table := folder / "rows.txt", blobs(count, 6, spread=0.9))

    def cluster(source, **options):
        return lambda store, **more: streamclust.cluster(
            source, store, block_size=block, **options, **more
        )

    def kmeans(**options):
        return lambda store, **more: streamclust.kmeans(
            table, store, block_size=block, **options, **more
        )

    def update(store, **more):
        return streamclust.update(store, second, existing="skip", engine="vector", **more)

    def whole_batch(store, **more):
        return cluster(first, **SCORE)(store, **more | {"buffer": None})

    commands = {
        "score": [cluster(first, **SCORE)],
        "one batch": [whole_batch],
        "prototypes": [cluster(first, keep="prototypes", **SCORE)],
        "identity": [cluster(first, identity=[0.5, 0.75])],
        "distance": [cluster(table, distance=[4, 2])],
        "force": [cluster(second, force=True, **SCORE), cluster(first, score=80, engine="vector")],
        "update": [update, cluster(first, **SCORE)],
        "identity update": [update, cluster(first, identity=[0.5, 0.75])],
        "igka": [kmeans(k=4, method="igka", population=4, generations=count // 20, mutation=0.02)],
        "memetic": [kmeans(k=[3, 6, 7], generations=count // 40)],
        "lloyd": [kmeans(k=5, method="lloyd")],
        "som": [kmeans(k=4, method="som", generations=count // 20)],
    }
    return [
        Scenario(folder, name, suffix, *steps)
        for name, steps in commands.items()
        for suffix in ("", ".zarr")
    ]


def kills(folder, count, seed=0):
    generator, choices, landed, resumed = random.Random(seed), scenarios(folder, 200, "1K"), 0, 0
    while landed < count:
        scenario = generator.choice(choices)
        scenario.reset()
        for _ in range(generator.choice([1, 1, 2])):
            if not (child := os.fork()):
                try:
                    scenario.run()
                finally:
                    os._exit(sys.exc_info()[0] is not None)
            time.sleep(generator.uniform(0, 1.3 * scenario.seconds))
            os.kill(child, signal.SIGKILL)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            assert code in (0, -signal.SIGKILL), scenario.name
            landed += code != 0
        resumed += scenario.check_resuming(generator)
    print(f"{landed} kills, all resumed to the same tables, {resumed} times from a commit")


def writes_of(scenario, fatal):
    """Run it on a disk that is full from that write on. Returns the writes tried."""
    tried = []

    def failing(function):
        def write(*arguments, **keywords):
            tried.append(function)
            if fatal is not None and len(tried) > fatal:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*arguments, **keywords)

        return write

    scenario.reset()
    with ExitStack() as stack, suppress(OSError):
        for owner, name in WRITES:
            stack.enter_context(patch.object(owner, name, failing(getattr(owner, name))))
        scenario.run("2K", 1)
    return len(tried)


def failures(folder, stride=1):
    generator, count = random.Random(0), 0
    for scenario in scenarios(folder, 40, "16K"):
        writes = writes_of(scenario, None)
        print(f"{scenario.name}: {writes} writes", flush=True)
        for fatal in range(generator.randrange(stride), writes, stride):
            assert writes_of(scenario, fatal) > fatal
            scenario.check_resuming(generator)
            count += 1
    print(f"{count} failed writes, all resumed to the same tables")


if __name__ == "__main__":
    writer.COMMIT_SECONDS = writer.COMMIT_SPACING = 0
    # So that one batch has a few stretches.
    placers.MOST_SECONDS = 3e-4 if sys.argv[1] == "kills" else 5e-5
    with tempfile.TemporaryDirectory() as home:
        {"kills": kills, "failures": failures}[sys.argv[1]](Path(home), *map(int, sys.argv[2:]))
