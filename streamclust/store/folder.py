"""A folder of parts, in one format."""

import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO

from streamclust.arrays import Array, distinct
from streamclust.batch import Batch
from streamclust.runtime.accountant import Line
from streamclust.runtime.files import PathLike, is_stream
from streamclust.store.containers import Container, ContainerReader, load_container
from streamclust.store.part import Part, predict_scanning, predict_writing
from streamclust.store.part_reader import PartReader, sortable
from streamclust.store.part_writer import PartWriter

SCRATCH = "scratch"


def remove_path(path: Path) -> None:
    """Unlike rmtree it needs just one descriptor, which may be all that is left."""
    if path.is_dir() and not path.is_symlink():
        for child in list(path.iterdir()):
            remove_path(child)
        path.rmdir()
    else:
        path.unlink(missing_ok=True)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


class PartFolder:
    def __init__(self, path: Path, store_format: str) -> None:
        self.path = path
        self._format = store_format
        self._serial = count()
        self._stamped: dict[str, tuple[int, int]] = {}  # the files that have shown their stamps

    @property
    def _container(self) -> Container:
        return load_container(self._format)

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        """For a worker, which has another working folder, to read from."""
        return PartFolder, (self.path.resolve(), self._format)

    def scratch_name(self) -> str:
        return f"{SCRATCH}/run-{next(self._serial):05d}"

    def spool(self, pieces: Iterable[Batch], leading: str, line: Line) -> Part:
        """Write a part that is gone by the end of the command."""
        return self.write(self.scratch_name(), pieces, leading, line)

    def write(self, name: str, pieces: Iterable[Batch], leading: str, line: Line) -> Part:
        """Write at least one record, sorted by the field `leading` first, and publish the part."""
        name += self._container.SUFFIX
        draft = self.path / f"{name}.tmp"
        draft.parent.mkdir(parents=True, exist_ok=True)
        pieces = filter(len, pieces)
        try:
            with closing(self._container.create(draft)) as container:
                writer = PartWriter(container, line, next(pieces), leading)
                for piece in pieces:
                    writer.append(piece)
                part = writer.finish(name)
        except OSError as error:
            error.filename = error.filename or str(self.path / name)
            raise
        draft.rename(self.path / name)
        self._stamped[name] = _identity(self.path / name)
        predict_writing(part, line)
        return part

    def _open(self, part: Part) -> ContainerReader:
        path = self.path / part.name
        identity, container = _identity(path), self._container.open(path, part.guide)
        if self._stamped.get(part.name) != identity:
            with ExitStack() as failing:
                failing.callback(container.close)
                if container.stamp() != part.stamp:
                    raise OSError("it is not the one in the manifest")
                failing.pop_all()
            self._stamped[part.name] = identity
        return container

    def _reader(self, part: Part, line: Line, ragged: Sequence[str] | None) -> closing[PartReader]:
        path = self.path / part.name
        return closing(PartReader(partial(self._open, part), str(path), part, line, ragged))

    def scan(
        self, part: Part, line: Line, footprint: int, ragged: Sequence[str] | None = None
    ) -> Iterator[Batch]:
        """The file is closed between pieces, so that the runs of a merge cost no descriptors."""
        predict_scanning(part, line, ragged)
        with self._reader(part, line, ragged) as reader:
            for piece in reader.scan(footprint):
                reader.close()
                yield piece

    def scan_all(
        self, parts: Sequence[Part], line: Line, footprint: int, ragged: Sequence[str] | None = None
    ) -> Iterator[Batch]:
        """One part after another."""
        for part in parts:
            predict_scanning(part, line, ragged)
            with self._reader(part, line, ragged) as reader:
                yield from reader.scan(footprint)

    def select(
        self,
        parts: Iterable[Part],
        wanted: dict[str, Array],
        line: Line,
        footprint: int,
        ragged: Sequence[str] | None = None,
    ) -> Iterator[Batch]:
        """The records that match a row of `wanted`, whose fields begin the parts' order."""
        keys = distinct(sortable(list(wanted.values())))
        leading = distinct(next(iter(wanted.values())))
        for part in parts:
            if leading.searchsorted(part.span[0]) < leading.searchsorted(part.span[1], "right"):
                with self._reader(part, line, ragged) as reader:
                    yield from reader.select(list(wanted), keys, footprint)

    def check_fences(self, parts: Iterable[Part], line: Line) -> None:
        """Read the one array that a scan has no use for."""
        for part in parts:
            with self._reader(part, line, []) as reader:
                reader.fences()

    def temporary_file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self.path if self.path.exists() else self.path.parent)

    def remove(self, parts: Iterable[Part]) -> None:
        for part in parts:
            remove_path(self.path / part.name)
            self._stamped.pop(part.name, None)


@contextmanager
def scratch_folder(output: PathLike | None, store_format: str) -> Iterator[PartFolder]:
    """Beside the output if that is a file, since the system's temporary folder may be memory."""
    beside = output is not None and not is_stream(output)
    parent = Path(output or "").resolve().parent if beside else Path(tempfile.gettempdir())
    path = parent / f".streamclust-{secrets.token_hex(8)}"  # made only if a part is written
    try:
        yield PartFolder(path, store_format)
    finally:
        remove_path(path)
