"""The one writer of a store: claiming the folder, committing, and replacing an old store."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from streamclust.errors import StoreError, UsageError
from streamclust.runtime.accountant import Line
from streamclust.runtime.files import PathLike, is_stream, sync, write_output
from streamclust.store.folder import SCRATCH, PartFolder, remove_path
from streamclust.store.manifest import MANIFEST, Manifest, read_manifest
from streamclust.store.part import Part

TABLES = CLUSTERS, REJECTED = "clusters.tsv", "rejected.tsv"

COMMIT_SECONDS = 5.0
COMMIT_SPACING = 20  # times as long as the last commit took, so that commits never cost much

_LOCK, _REPLACEMENT, _WORK = ".lock", ".replacement", ".work"
_PART_FOLDERS = re.compile(rf"level-\d+|prototypes|assignments|{SCRATCH}")
_FIRST_FILES = re.compile(
    rf"{_LOCK}|{_WORK}|\.{MANIFEST}\.\d+\.tmp"
)  # made before there is a manifest


def own_paths(store: Path) -> list[Path]:
    """What belongs to the store; anything else in its folder is the user's, and is left alone."""
    folders = [path for path in store.glob("*") if _PART_FOLDERS.fullmatch(path.name)]
    return [*folders, *(store / name for name in (*TABLES, MANIFEST))]


def _complete_replacement(store: Path) -> bool:
    """Move a finished replacement in, the manifest last. Safe to repeat after a crash."""
    new = store / _REPLACEMENT
    if not _replacement_is_ready(store):
        return False
    for path in own_paths(new):
        if path.exists():
            if path.is_dir():
                remove_path(store / path.name)
            path.replace(store / path.name)
    sync(store)
    remove_path(new)
    return True


def _replacement_is_ready(store: Path) -> bool:
    new = store / _REPLACEMENT
    return (new / MANIFEST).exists() and read_manifest(new).finished


def _sweep(store: Path, manifest: Manifest) -> None:
    """Remove the parts that the manifest does not list."""
    listed = {store / part.name for part in manifest.parts()}
    ancestors = {folder for path in listed for folder in path.parents}

    def visit(path: Path) -> None:
        if path in ancestors:
            for child in list(path.iterdir()):
                visit(child)
        elif path not in listed:
            remove_path(path)

    for path in own_paths(store):
        if path.is_dir():
            visit(path)


def open_finished(store: Path) -> Manifest:
    if _replacement_is_ready(store):  # its writer is swapping it in, or died doing so
        with suppress(StoreError, OSError), claim_store(store):
            pass
    manifest = read_manifest(store)
    if not manifest.finished or _replacement_is_ready(store):
        raise StoreError(f"{store} is not finished; run its command again to resume it")
    return manifest


class StoreWriter:
    def __init__(self, path: Path, manifest: Manifest, line: Line) -> None:
        self.path, self.manifest, self._line = path, manifest, line
        self.parts = PartFolder(path, manifest.store_format)
        self._committed = {part.name: part for part in manifest.parts()}
        self._next_commit = time.monotonic() + COMMIT_SECONDS

    def commit_if_due(self, prepare: Callable[[], None]) -> None:
        """`prepare` saves what is only in memory."""
        if (start := time.monotonic()) >= self._next_commit:
            prepare()
            self.commit()
            now = time.monotonic()
            self._next_commit = now + max(COMMIT_SECONDS, COMMIT_SPACING * (now - start))

    def commit(self) -> None:
        """Make the manifest, as it now stands, the truth on disk, and drop what it has let go."""
        listed = {part.name: part for part in self.manifest.parts()}
        fresh = [self.path / name for name in listed.keys() - self._committed.keys()]
        for part in fresh:
            for path in (*part.rglob("*"), part):
                sync(path)
        for folder in {folder for part in fresh for folder in (part.parent, part.parent.parent)}:
            sync(folder)
        write_output(self.path / MANIFEST, [self.manifest.to_json()], self._line)
        sync(self.path)
        self.parts.remove(part for name, part in self._committed.items() if name not in listed)
        self._committed = listed

    def release(self, parts: list[Part]) -> None:
        """Empty one of the manifest's lists. Committed parts stay on disk until the next commit."""
        self.parts.remove(part for part in parts if part.name not in self._committed)
        parts.clear()


class Claim:
    """A locked store folder. `existing` is what it holds, if that is worth keeping."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.existing = self._worth_keeping(path)

    @property
    def work(self) -> Path:
        """Temporary files beside this path last as long as the lock, and no longer after a kill."""
        with suppress(OSError):  # a finished store may be read-only
            (self.path / _WORK).mkdir(exist_ok=True)
        return self.path / _WORK / "work"

    @staticmethod
    def _worth_keeping(path: Path) -> Manifest | None:
        manifest = read_manifest(path) if (path / MANIFEST).exists() else None
        return manifest if manifest and any(manifest.parts()) else None

    def replacement(self) -> "Claim":
        """Where to build a store that takes this one's place when it is finished."""
        (self.path / _REPLACEMENT).mkdir(exist_ok=True)
        return Claim(self.path / _REPLACEMENT)

    @contextmanager
    def write(self, manifest: Manifest, line: Line) -> Iterator[StoreWriter]:
        """On an error the store goes back to its last commit."""
        writer = StoreWriter(self.path, manifest, line)
        try:
            writer.commit()
            _sweep(self.path, manifest)
            (self.path / SCRATCH).mkdir()
            yield writer
        finally:
            self.tidy()

    def tidy(self) -> None:
        if _replacement_is_ready(self.path):  # some of its parts may have been moved in
            return
        for name in (MANIFEST, CLUSTERS):
            for draft in self.path.glob(f".{name}.*.tmp"):
                draft.unlink()
        if committed := self._worth_keeping(self.path):
            _sweep(self.path, committed)
        else:
            for path in own_paths(self.path):
                remove_path(path)
        if (self.path / _REPLACEMENT).exists() and not self._worth_keeping(
            self.path / _REPLACEMENT
        ):
            remove_path(self.path / _REPLACEMENT)


@contextmanager
def claim_store(
    path: Path, inputs: Iterable[PathLike] = (), may_be_finished: bool = True
) -> Iterator[Claim]:
    """Lock a store, an empty folder or a new one. If nothing gets committed, nothing is left."""
    owned = [own.resolve() for own in (*own_paths(path), path / _REPLACEMENT)]
    for source in inputs:
        if not is_stream(source) and any(map(Path(source).resolve().is_relative_to, owned)):
            raise UsageError(f"the store {path} would overwrite the input {source}")
    is_new = not path.exists()
    if not is_new and not path.is_dir():
        raise StoreError(f"{path} is a file; the store must be a folder")
    path.mkdir(parents=True, exist_ok=True)
    if (path / MANIFEST).exists():
        read_manifest(path)
    elif not all(map(_FIRST_FILES.fullmatch, os.listdir(path))):
        raise StoreError(f"{path} is neither a streamclust store nor empty; choose another folder")
    lock = filelock.FileLock(path / _LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise StoreError(f"{path} is being written by another streamclust; wait for it") from None
    except OSError:
        # A finished store that is read-only can still be recognised, and nobody can write to it.
        if not may_be_finished or os.access(path, os.W_OK) or not (path / MANIFEST).exists():
            raise
    try:
        _complete_replacement(path)
        claim = Claim(path)
        if lock.is_locked:  # clear up after a writer that was killed
            remove_path(path / _WORK)
            claim.tidy()
        yield claim
        _complete_replacement(path)
    finally:
        with suppress(OSError, StoreError):  # again, now that the command's files are closed
            remove_path(path / _WORK)
            Claim(path).tidy()
        if not (path / MANIFEST).exists():
            (path / _LOCK).unlink(missing_ok=True)
            if is_new:
                with suppress(OSError):
                    path.rmdir()
        lock.release()
