"""Running the real command, and measuring it from outside."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, "-W", "error", "-m", "streamclust"]

# A child's peak starts at its parent's size, so a small process must stand in between.
_WATCHER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[2:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(str(peak * (1 if sys.platform == "darwin" else 1024)))
sys.exit(code)
"""


@dataclass
class Finished:
    code: int
    out: str
    err: str
    peak: int
    seconds: float


def measure(command, **options):
    with tempfile.NamedTemporaryFile() as peak:
        watched = [sys.executable, "-S", "-c", _WATCHER, peak.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(watched, capture_output=True, **options)
        seconds = time.perf_counter() - start
        texts = done.stdout.decode(), done.stderr.decode()
        return Finished(done.returncode, *texts, int(Path(peak.name).read_text()), seconds)


def run(*arguments, code=0, **options):
    finished = measure([*COMMAND, *arguments], **options)
    assert finished.code == code, finished.err
    return finished


def refusal(*arguments, code=1, **options):
    """The one line with which a command fails."""
    [line] = run(*arguments, code=code, **options).err.splitlines()
    return line
