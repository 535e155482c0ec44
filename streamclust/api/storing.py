"""What the commands that make a store share: where to start, and what to leave in it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

from streamclust.api.command import Command
from streamclust.api.inputs import Input
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Storing,
    block_size_of,
    check_choice,
    flags_of,
)
from streamclust.api.result import Clustering, reading_store
from streamclust.errors import StoreError, UsageError
from streamclust.leaders.hierarchy import KEEP
from streamclust.leaders.intake import Intake, OtherInputError
from streamclust.readers.records import REJECTIONS_HEADER, Records
from streamclust.results.exports import whole_table
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.files import STANDARD_STREAM, PathLike, open_output, write_output
from streamclust.runtime.sizes import blocks_in
from streamclust.store.containers import FORMATS
from streamclust.store.folder import SCRATCH
from streamclust.store.manifest import Level, Manifest
from streamclust.store.writer import CLUSTERS, REJECTED, Claim, StoreWriter, claim_store, own_paths


class StoreBuilder:
    """Checks its options when it is made. `build` does the rest."""

    def __init__(self, source: Input, output: PathLike, options: Storing) -> None:
        self._keep, self._format = options.get("keep", "deepest"), options.get("store_format")
        check_choice(self._keep, KEEP, "--keep")
        check_choice(self._format, FORMATS, "--store-format")
        if output == STANDARD_STREAM:
            raise UsageError("a store is a folder, and cannot go to standard output")
        self._source, self._path, self._options = source, Path(output), options
        self._block_size = block_size_of(options.get("block_size"))
        self.command = Command(options, [*source.paths, *own_paths(self._path)])

    def build(
        self,
        levels: int,
        parameters: Callable[[], dict[str, Any]],
        fill: Callable[[Records, Accountant, Manifest, Callable[[], StoreWriter]], None],
    ) -> Clustering:
        """`parameters` is called once the input is open, and `fill` unless the store is finished.

        `fill` loads its code and plans its memory, and only then opens the store for writing.
        """
        path, force = self._path, self._options.get("force", False)
        store_format, block_size = self._format, self._block_size
        with claim_store(path, self._source.paths) as claim, ExitStack() as stack:
            self.command.beside = claim.work
            if claim.existing and not force:
                store_format = store_format or claim.existing.store_format
                block_size = block_size or claim.existing.block_size
            accountant = Accountant(block_size or DEFAULT_BLOCK_SIZE)
            line = accountant.line("level 1", "b_n", "read the input")
            records: Records = stack.enter_context(
                self._source.open(self.command.cap, accountant, line, claim.work)
            )
            manifest = Manifest(
                store_format or ("zarr" if path.suffix == ".zarr" else "hdf5"),
                accountant.block_size,
                parameters() | self._source.parameters() | {"keep": self._keep},
                [Level() for _ in range(levels)],
                records.names,
            )
            claim, manifest = _starting_point(claim, manifest, records, force)
            if was_finished := manifest.finished:
                Intake(records, None, path, manifest).check()
            else:
                writing = claim.write(manifest, accountant.metadata())
                fill(records, accountant, manifest, lambda: stack.enter_context(writing))
        self.command.save_stats(manifest.stats)
        if (path / CLUSTERS).exists():
            return Clustering(path, was_finished)
        with reading_store(path, manifest, self._options.get("memory"), path / CLUSTERS) as store:
            write_output(path / CLUSTERS, whole_table(store), store.line)
        return Clustering(path, was_finished=False)


def _tables_line(accountant: Accountant) -> Line:
    return accountant.line("tables", "tables", f"write {CLUSTERS} and {REJECTED}")


@contextmanager
def rejections_table(store: StoreWriter, accountant: Accountant) -> Iterator[IO[bytes]]:
    path, line = store.path / REJECTED, _tables_line(accountant)
    with open_output(path, line, store.path / SCRATCH) as rejections:
        rejections.write(REJECTIONS_HEADER)
        yield rejections
    line.predict(blocks_in(path.stat().st_size, line.block_size))


def write_clusters_table(store: StoreWriter, text: Iterable[bytes], accountant: Accountant) -> None:
    digest = hashlib.sha256()

    def digested() -> Iterator[bytes]:
        for chunk in text:
            digest.update(chunk)
            yield chunk

    write_output(store.path / CLUSTERS, digested(), _tables_line(accountant), store.path / SCRATCH)
    store.manifest.table_digest = digest.hexdigest()


def _differences(old: Manifest, new: Manifest) -> list[str]:
    """The old store's options that the new command does not share, in words."""

    def options(manifest: Manifest) -> dict[str, Any]:
        given = manifest.parameters.copy()
        measure, thresholds = given.pop("measure"), given.pop("thresholds")
        given |= {measure: thresholds} if thresholds else {}
        return given | {
            "store_format": manifest.store_format,
            "block_size": f"{manifest.block_size}B",
        }

    ours, asked = options(old), options(new)
    if kind := [
        name
        for name in ("score", "identity", "distance", "k")
        if name in ours.keys() - asked.keys()
    ]:
        return flags_of({kind[0]: ours[kind[0]]})
    differing = [
        name for name in ours if asked.get(name) != ours[name] and name not in ("width", "chosen")
    ]
    return [_in_words(name, ours[name]) for name in differing]


def _in_words(option: str, value: object) -> str:
    if option == "columns":
        return "other columns"
    is_unset = option in ("coverage", "na_values") and not value
    return " ".join(
        flags_of({option: None if is_unset else value}) or ["no", *flags_of({option: True})]
    )


def _starting_point(
    claim: Claim, fresh: Manifest, records: Records, force: bool
) -> tuple[Claim, Manifest]:
    """Where to write, and the manifest to carry on from."""
    if not claim.existing:
        return claim, fresh
    if not force:
        if claim.existing.updates and not claim.existing.finished:
            raise StoreError(
                f"{claim.path} is an unfinished update; run that again, or use --force"
            )
        if differences := _differences(claim.existing, fresh):
            raise StoreError(
                f"{claim.path} was made with {' '.join(differences)}; "
                "choose another output, or replace it with --force"
            )
        return claim, claim.existing
    if _can_resume(claim.existing, fresh, records):
        return claim, claim.existing
    claim = claim.replacement()
    resumes = claim.existing and _can_resume(claim.existing, fresh, records)
    return claim, claim.existing if claim.existing and resumes else fresh


def _can_resume(old: Manifest, fresh: Manifest, records: Records) -> bool:
    """--force must not fail on other input, so that is checked in a reading of its own."""
    if old.finished or old.updates or _differences(old, fresh) or not records.can_be_reread:
        return False
    with closing(records.again(Line(old.block_size))) as again:
        try:
            Intake(again, None, Path(), old).check()
        except OtherInputError:
            return False
    return True
