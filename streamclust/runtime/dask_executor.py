"""Running portable jobs on a Dask cluster that shares our file system."""

import io
import logging
import pickle
import shutil
import tempfile
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.errors import StreamclustError, needing_extra
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.executor import Executor, Job, Result, unordered
from streamclust.runtime.files import CountedFile
from streamclust.runtime.portable import Bulk
from streamclust.runtime.sizes import KIB, blocks_in

_SECONDS_TO_CONNECT = 5
_LARGEST_INLINE = 64 * KIB


class _Published(NamedTuple):
    path: str
    dtype: str
    shape: tuple[int, ...]


def connect(address: str | None, client: Any, closing: ExitStack) -> Any:
    if client is not None:
        return client
    with needing_extra("dask", "--scheduler"):
        from distributed import Client
    try:
        return closing.enter_context(
            Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        )
    except (OSError, ValueError) as error:
        raise StreamclustError(f"cannot reach a Dask scheduler at {address}: {error}") from error


class DaskExecutor(Executor):
    """Threads still do what is not portable."""

    is_remote, job_seconds = True, (0.03, 2.0)

    def __init__(
        self, workers: int, client: Any, parent: Path, accountant: Accountant, room: int
    ) -> None:
        """Shared files go into `parent`. A worker keeps `room` bytes of them."""
        super().__init__(workers)
        self._client, self._remote, self._room = client, client.get_executor(pure=False), room
        self._writing = accountant.line("workers", "shared batches", "write them for the workers")
        self._reading = accountant.line("workers", "shared batches", "each worker reads them")
        self._folder = Path(tempfile.mkdtemp(prefix=".streamclust-", dir=parent)).resolve()
        self._published: dict[int, _Published] = {}
        self._serial, self._counted = count(), (-np.inf, 0)

    def check_workers(self) -> None:
        from importlib.metadata import version as installed  # which is slow to load

        if not self._client.nthreads():
            logging.getLogger("streamclust").warning("waiting for a Dask worker")
            self._client.wait_for_workers(1)
        folder, ours = str(self._folder), installed("streamclust")

        def inspect() -> tuple[str | None, bool]:  # a closure, as they may lack this module
            import importlib.util
            import os

            package = importlib.util.find_spec("streamclust") and importlib.import_module(
                "streamclust"
            )
            return getattr(package, "__version__", None), os.path.isdir(folder)

        for worker, (version, sees) in self._client.run(inspect).items():
            if version != ours:
                raise StreamclustError(f"the Dask worker {worker} needs streamclust {ours}")
            if not sees:
                raise StreamclustError(
                    f"the Dask worker {worker} cannot see {self._folder.parent}; "
                    "put the output on a file system that all share"
                )

    @property
    def slots(self) -> int:
        """Workers come and go."""
        if time.monotonic() - self._counted[0] > 2:
            self._counted = time.monotonic(), max(sum(self._client.nthreads().values()), 1)
        return self._counted[1]

    def map_anywhere(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        def submit(job: Job) -> Any:
            pickler = _Publisher(task := io.BytesIO(), self._publish)
            pickler.dump((function, job))
            return self._remote.submit(_run, task.getvalue(), self._reading.block_size, self._room)

        for job, (result, line) in unordered(submit, jobs, 2 * self.slots):
            self._reading.add(line)
            yield job, result

    def _publish(self, array: Array) -> _Published | Array:
        if array.nbytes <= _LARGEST_INLINE:
            return array
        if id(array) not in self._published:
            path = self._folder / str(next(self._serial))
            with io.BufferedWriter(CountedFile(path, "w", self._writing)) as file:
                file.write(np.ascontiguousarray(array).data)
            self._writing.predict(blocks_in(array.nbytes, self._writing.block_size))
            self._published[id(array)] = _Published(str(path), array.dtype.str, array.shape)
            weakref.finalize(array, _withdraw, self._published, id(array))
        return self._published[id(array)]

    def close(self) -> None:
        super().close()
        self._remote.shutdown(wait=False)
        shutil.rmtree(self._folder, ignore_errors=True)


def _withdraw(published: dict[int, _Published], key: int) -> None:
    Path(published.pop(key).path).unlink(missing_ok=True)


class _Publisher(pickle.Pickler):
    def __init__(self, file: io.BytesIO, publish: Callable[[Array], _Published | Array]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._publish = publish

    def persistent_id(self, item: Any) -> Any:
        return [self._publish(item.array)] if isinstance(item, Bulk) else None


_held: OrderedDict[str, Array] = OrderedDict()  # on a worker, the last used last
_holding = threading.Lock()


class _Fetcher(pickle.Unpickler):
    def __init__(self, task: bytes, line: Line, room: int) -> None:
        super().__init__(io.BytesIO(task))
        self._line, self._room = line, room

    def persistent_load(self, reference: Any) -> Array:
        [found] = reference
        if not isinstance(found, _Published):
            return np.array(found)  # writable, as the kernels were compiled for
        with _holding:
            if found.path not in _held:
                array = np.empty(found.shape, found.dtype)
                while _held and array.nbytes + sum(a.nbytes for a in _held.values()) > self._room:
                    _held.popitem(last=False)
                with CountedFile(found.path, "r", self._line) as file:
                    if file.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
                        raise StreamclustError(f"{found.path} is cut short on a Dask worker")
                self._line.predict(blocks_in(array.nbytes, self._line.block_size))
                _held[found.path] = array
            _held.move_to_end(found.path)
            return _held[found.path]


def _run(task: bytes, block_size: int, room: int) -> tuple[Any, Line]:
    """A task changes nothing but its result, so Dask may run it again if its worker dies."""
    function, job = _Fetcher(task, line := Line(block_size), room).load()
    return function(job), line
