"""A real Dask scheduler and workers, as processes on loopback."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(count):
    """Yields the scheduler's address, and the workers' processes."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", "at.json")
        notice = Path(folder, "at.json")
        while not (notice.exists() and notice.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(notice.read_text())["address"]
        options = "--nthreads", "1", "--no-nanny", "--local-directory", folder
        workers = [start("worker", address, *options) for _ in range(count)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=60)
        yield address, workers
