"""Running the real command, and measuring it from outside."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass

COMMAND = [sys.executable, "-W", "error", "-m", "streamclust"]

# A child's peak starts at its parent's size, so a small process must stand in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(f"{peak * (1 if sys.platform == 'darwin' else 1024)} {seconds}")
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
    with tempfile.NamedTemporaryFile("r") as cost:
        watched = [sys.executable, "-S", "-c", _WATCHER, cost.name, *map(str, command)]
        done = subprocess.run(watched, capture_output=True, **options)
        texts, (peak, seconds) = (done.stdout.decode(), done.stderr.decode()), cost.read().split()
        return Finished(done.returncode, *texts, int(peak), float(seconds))


def run(*arguments, code=0, **options):
    finished = measure([*COMMAND, *arguments], **options)
    assert finished.code == code, finished.err
    return finished


def refusal(*arguments, code=1, **options):
    """The one line with which a command fails."""
    [line] = run(*arguments, code=code, **options).err.splitlines()
    return line
