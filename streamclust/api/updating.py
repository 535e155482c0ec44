"""`update`: more records for a finished leader store."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Unpack

from streamclust.api.clustering import finish_store
from streamclust.api.inputs import input_of
from streamclust.api.job import Job
from streamclust.api.options import (
    Distributing,
    Inputs,
    Layout,
    Reading,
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
from streamclust.store.manifest import Manifest
from streamclust.store.writer import REJECTED, Claim, claim_store, open_finished, own_paths


class UpdateOptions(Resources, Distributing, Reading, Layout, total=False):
    alphabet: str | None


def update(
    store: PathLike | Clustering,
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
    path = store.path if isinstance(store, Clustering) else Path(store)
    target, parameters = Path(output or path), open_finished(path).parameters
    if "k" in parameters:
        raise UsageError(f"{path} was made by kmeans, and has no leaders to add to; try classify")
    in_place = target.resolve() == path.resolve()
    if not in_place and any(
        target.resolve().is_relative_to(own.resolve()) for own in own_paths(path)
    ):
        raise UsageError(f"the output {target} is among the parts of {path}")
    source = input_of(inputs, options, parameters["measure"])
    job = Job(options, [*source.paths, *own_paths(path), *own_paths(target)])

    with claim_store(target, source.paths, may_be_finished=False) as claim, ExitStack() as stack:
        old, job.beside = open_finished(path), claim.work
        accountant, criterion = (
            Accountant(old.block_size),
            Criterion.from_parameters(old.parameters),
        )
        source.follow(old.parameters, old)
        line = accountant.line("update", "b_n", "read the input")
        records: Records = stack.enter_context(source.open(job.cap, accountant, line, claim.work))
        source.check(criterion)
        size = records.expected_size()
        comparer = job.comparer(criterion, len(old.levels) * size * (size + old.levels[0].nbytes))
        context = stack.enter_context(
            job.running(accountant, old.store_format, comparer, [records])
        )
        clusters = stack.enter_context(stored_clusters(path, old, context, claim.work))
        additions, rejections = (
            Additions(clusters, context),
            stack.enter_context(clusters.sorter.scratch.temporary_file()),
        )
        with context.progress.stage("reading", records.expected_count):
            digest = additions.read(records, rejections)

        is_repeat = any(each["digest"] == digest for each in old.updates)
        if is_repeat and not in_place:
            raise StoreError(f"{path} has already been updated with these records")
        asked = {"digest": digest, "existing": existing, "before": old.levels[0].records}
        heir = heir_of(old, records.names, asked)
        if was_finished := is_repeat or _is_done(claim.existing, heir):
            manifest = old if is_repeat else claim.existing
        else:
            if existing != "keep":
                additions.leave_out_known()
            if existing == "error" and additions.skipped:
                raise InputError(
                    f"{additions.skipped:,} of the new records have IDs that {path} has, such as "
                    f"{additions.first_skipped()}; --existing skip leaves them out, and "
                    "--existing keep adds them again"
                )
            claim, manifest = _starting_point(claim, heir, in_place, force)
            writer = stack.enter_context(claim.write(manifest, accountant.metadata()))
            if manifest is heir:
                carrying = accountant.line("update", "old parts", "those that cannot be linked")
                inherit(writer, clusters.parts, old, records.is_double, carrying)
            with rejections_table(writer, accountant) as table:
                _join_rejections(path, rejections, table)
            additions.state = manifest.levels[0]
            counts = {
                "rejected": (old.stats or {})["rejected"] + records.rejected,
                "added": additions.added,
                "skipped": additions.skipped,
            }
            finish_store(
                writer, additions, comparer, context, job, lambda: counts | records.figures()
            )
    job.save_stats(manifest and manifest.stats)
    return Clustering(target, was_finished)


def _lineage(manifest: Manifest) -> list[Any]:
    return [manifest.parameters, manifest.input_digest, manifest.updates]


def _is_done(found: Manifest | None, heir: Manifest) -> bool:
    return found is not None and found.finished and _lineage(found) == _lineage(heir)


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
