"""Plain files and pipes, counted in blocks; outputs appear whole or not at all."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from xopen import xopen

from streamclust.errors import UsageError
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import KIB, blocks_entered, blocks_in

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_STREAM = "-"
_COMPRESSIONS: dict[str, Literal["gz", "bz2", "xz", "zst"]] = {
    ".gz": "gz",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zst",
}


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Name this file in a system error, which has no name or only a temporary one."""
    try:
        yield
    except OSError as error:
        error.filename = os.fspath(path)
        raise


class CountedFile(io.RawIOBase):
    """A block counts when the bytes moved so far enter it."""

    def __init__(
        self, path: PathLike, mode: Literal["r", "w"], line: Line, shown_as: PathLike | None = None
    ) -> None:
        super().__init__()
        self._line, self._shown_as, self.moved = line, shown_as or path, 0
        if path == STANDARD_STREAM:
            stream = sys.stdin if mode == "r" else sys.stdout
            self._file = io.FileIO(stream.fileno(), mode, closefd=False)
        else:
            with blaming(self._shown_as):
                self._file = io.FileIO(path, mode)

    def _advance(self, size: int) -> int:
        before, self.moved = self.moved, self.moved + size
        return blocks_entered(before, size, self._line.block_size)

    def charge_to(self, line: Line) -> None:
        """What has been read so far, too."""
        self._line, size, self.moved = line, self.moved, 0
        line.count_read(self._advance(size), size)

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return self._file.readable()

    def writable(self) -> bool:
        return self._file.writable()

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer even from a slow pipe, so that a peek sees a whole magic number."""
        view, size = memoryview(buffer), 0
        while size < len(view) and (count := self._file.readinto(view[size:])):
            size += count
        self._line.count_read(self._advance(size), size)
        return size

    def write(self, data: Any) -> int:
        with blaming(self._shown_as):
            size = self._file.write(data)
        self._line.count_written(self._advance(size), size)
        return size

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_stream(path: PathLike) -> bool:
    """A pipe or a device: something to read or write once, and never to replace."""
    if path == STANDARD_STREAM or os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_compressed(output: PathLike) -> bool:
    return Path(output).suffix in _COMPRESSIONS


@contextmanager
def _published(path: PathLike, draft_folder: Path | None) -> Iterator[PathLike]:
    if is_stream(path):
        yield path
        return
    target = Path(path).resolve()
    draft = (draft_folder or target.parent) / f".{target.name}.{os.getpid()}.tmp"
    try:
        yield draft
        with blaming(path):
            sync(draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def open_output(
    path: PathLike, line: Line, draft_folder: Path | None = None
) -> Iterator[IO[bytes]]:
    """Write under a temporary name and rename at the end. The suffix chooses any compression."""
    with _published(path, draft_folder) as draft, ExitStack() as stack:
        counted = CountedFile(draft, "w", line, shown_as=path)
        file: IO[bytes] = stack.enter_context(io.BufferedWriter(counted, 64 * KIB))
        if compression := _COMPRESSIONS.get(Path(path).suffix):
            level = 1 if compression == "xz" else None  # its default takes 94 MB
            file = stack.enter_context(xopen(file, "wb", level, 0, format=compression))
        yield file


def check_output(path: PathLike | None, protected: Iterable[PathLike]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace what we read."""
    if path is None or is_stream(path):
        return
    target = Path(path).resolve()
    if target.is_dir():
        raise UsageError(f"{path} is a folder; the output must be a file")
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {target.parent}")
    for other in protected:
        if other != STANDARD_STREAM and target.is_relative_to(Path(other).resolve()):
            raise UsageError(f"the output {path} would overwrite {other}")


def write_output(
    path: PathLike, chunks: Iterable[bytes], line: Line, draft_folder: Path | None = None
) -> None:
    """The blocks are predicted from the length of the text, before any compression."""
    with open_output(path, line, draft_folder) as file:
        line.predict(blocks_in(sum(map(file.write, chunks)), line.block_size))
