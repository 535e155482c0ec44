"""`update`: more records for a finished leader store."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Unpack

from streamclust.api.clustering import finish_store
from streamclust.api.command import Command
from streamclust.api.inputs import Input, input_of
from streamclust.api.options import (
    Distributing,
    Inputs,
    LayoutOptions,
    ReadingOptions,
    Resources,
    check_choice,
    check_keywords,
)
from streamclust.api.result import Clustering, stored_clusters
from streamclust.api.storing import rejections_table
from streamclust.errors import InputError, StoreError, UsageError
from streamclust.leaders.additions import EXISTING, Additions
from streamclust.measures.criterion import Criterion
from streamclust.readers.records import Records
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.files import STANDARD_STREAM, PathLike
from streamclust.store.inheritance import heir_of, inherit
from streamclust.store.manifest import Manifest, is_kmeans
from streamclust.store.writer import REJECTED, Claim, claim_store, open_finished, own_paths


class UpdateOptions(Resources, Distributing, ReadingOptions, LayoutOptions, total=False):
    alphabet: str | None


def update(
    store: PathLike,
    inputs: Inputs,
    output: PathLike | None = None,
    *,
    existing: str = "error",
    force: bool = False,
    **options: Unpack[UpdateOptions],
) -> Clustering:
    """Add records to a store, or to a new one at `output` that shares its parts.

    No old record changes its clusters. The keywords are the options of `streamclust update`.
    Repeating a call resumes it, and adds nothing twice.
    """
    check_keywords(options, UpdateOptions)
    check_choice(existing, EXISTING, "--existing")
    if output == STANDARD_STREAM:
        raise UsageError("a store is a folder, and cannot go to standard output")
    path = Path(store)
    target, parameters = Path(output or path), open_finished(path).parameters
    if is_kmeans(parameters):
        raise UsageError(f"{path} was made by kmeans, and has no leaders to add to; try classify")
    in_place = target.resolve() == path.resolve()
    if not in_place and any(
        target.resolve().is_relative_to(own.resolve()) for own in own_paths(path)
    ):
        raise UsageError(f"the output {target} is among the parts of {path}")
    source = input_of(inputs, options, parameters["measure"])
    command = Command(options, [*source.paths, *own_paths(path), *own_paths(target)])

    with claim_store(target, source.paths, may_be_finished=False) as claim, ExitStack() as stack:
        command.beside = claim.work
        run = _Update(path, claim, command, source, stack)
        manifest, was_finished = run.add(existing, in_place, force)
    command.save_stats(manifest.stats)
    return Clustering(target, was_finished)


class _Update:
    """Making it opens the input, loads the code and plans the memory; `stack` closes all that."""

    def __init__(
        self, path: Path, claim: Claim, command: Command, source: Input, stack: ExitStack
    ) -> None:
        self._path, self._claim, self._command, self._stack = path, claim, command, stack
        self._old = old = open_finished(path)
        accountant = Accountant(old.block_size)
        criterion = Criterion.from_parameters(old.parameters)
        source.follow(old.parameters, old)
        line = accountant.line("update", "b_n", "read the input")
        self._records: Records = stack.enter_context(
            source.open(command.cap, accountant, line, claim.work)
        )
        source.check(criterion)
        size = self._records.expected_size()
        self._comparer = command.comparer(
            criterion, len(old.levels) * size * (size + old.levels[0].nbytes)
        )
        running = command.running(accountant, old.store_format, self._comparer, [self._records])
        self._context = stack.enter_context(running)
        self._clusters = stack.enter_context(stored_clusters(path, old, self._context, claim.work))
        self._additions = Additions(self._clusters, self._context)
        self._rejections = stack.enter_context(self._clusters.sorter.scratch.temporary_file())

    def add(self, existing: str, in_place: bool, force: bool) -> tuple[Manifest, bool]:
        """The finished manifest, and whether it was finished already."""
        old, found = self._old, self._claim.existing
        with self._context.progress.stage("reading", self._records.expected_count):
            digest = self._additions.read(self._records, self._rejections)
        if any(each["digest"] == digest for each in old.updates):
            if not in_place:
                raise StoreError(f"{self._path} has already been updated with these records")
            return old, True
        asked = {"digest": digest, "existing": existing, "before": old.levels[0].records}
        heir = heir_of(old, self._records.names, asked)
        if found and found.finished and _lineage(found) == _lineage(heir):
            return found, True
        self._sift(existing)
        claim, manifest = _starting_point(self._claim, heir, in_place, force)
        self._build(claim, manifest, is_fresh=manifest is heir)
        return manifest, False

    def _sift(self, existing: str) -> None:
        if existing != "keep":
            self._additions.leave_out_known()
        if self._additions.skipped and not self._records.has_ids:
            raise InputError(
                f"the new rows have no IDs, and {self._path} has some of the numbers that they "
                f"would get, such as {self._additions.first_skipped()}; give them IDs, or add "
                "them all the same with --existing keep"
            )
        if existing == "error" and (count := self._additions.skipped):
            raise InputError(
                f"{count:,} of the new records have IDs that {self._path} has, such as "
                f"{self._additions.first_skipped()}; --existing skip leaves them out, and "
                "--existing keep adds them again"
            )

    def _build(self, claim: Claim, manifest: Manifest, is_fresh: bool) -> None:
        accountant, additions, records = self._context.accountant, self._additions, self._records
        writer = self._stack.enter_context(claim.write(manifest, accountant.metadata()))
        if is_fresh:
            line = accountant.line("update", "old parts", "those that cannot be linked")
            inherit(writer, self._clusters.parts, self._old, records.is_double, line)
        with rejections_table(writer, accountant) as table:
            _join_rejections(self._path, self._rejections, table)
            if open_finished(self._path) != self._old:  # only the store being written is locked
                raise StoreError(f"{self._path} changed while it was being read; run this again")
        additions.state = manifest.levels[0]
        figures = records.figures() | {
            "rejected": (self._old.stats or {})["rejected"] + records.rejected,
            "added": additions.added,
            "skipped": additions.skipped,
        }
        finish_store(writer, additions, self._comparer, self._context, self._command, figures.copy)


def _lineage(manifest: Manifest) -> list[Any]:
    return [manifest.parameters, manifest.input_digest, manifest.updates]


def _starting_point(
    claim: Claim, heir: Manifest, in_place: bool, force: bool
) -> tuple[Claim, Manifest]:
    """Where to write, and the manifest to carry on from."""
    path, found = claim.path, claim.existing
    if found and (in_place or (force and _lineage(found) != _lineage(heir))):
        claim = claim.replacement()
    if not claim.existing:
        return claim, heir
    if _lineage(claim.existing) == _lineage(heir):
        return claim, claim.existing
    if force:
        return claim, heir
    if not in_place:
        raise StoreError(
            f"{path} holds another store; choose another output, or replace it with --force"
        )
    raise StoreError(
        f"{path} has an unfinished update from other records or with another --existing "
        f"({claim.existing.inputs[-1]}); run that again, or drop it with --force"
    )


def _join_rejections(old: Path, new: IO[bytes], table: IO[bytes]) -> None:
    if (old / REJECTED).exists():
        with (old / REJECTED).open("rb") as earlier:
            earlier.readline()
            shutil.copyfileobj(earlier, table)
    new.seek(0)
    shutil.copyfileobj(new, table)
