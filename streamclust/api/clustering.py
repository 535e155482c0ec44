"""`cluster`: from FASTA files to a finished store."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Unpack

from streamclust.api.job import Job
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Inputs,
    Matching,
    Reading,
    Resources,
    Size,
    Thresholds,
    block_size_of,
    check_choice,
    check_keywords,
    chosen_measure,
    flags_of,
    thresholds_of,
)
from streamclust.api.result import Clustering
from streamclust.api.sequences import SequenceInput, criterion_of
from streamclust.errors import StoreError, UsageError
from streamclust.leaders.hierarchy import KEEP, Hierarchy
from streamclust.leaders.intake import ORDERS, Intake, OtherInputError
from streamclust.leaders.search import Search
from streamclust.measures.criterion import Comparer
from streamclust.readers.records import REJECTIONS_HEADER, Records
from streamclust.results.clusters_table import assignments, clusters_table
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.context import Context
from streamclust.runtime.files import STANDARD_STREAM, PathLike, open_output, write_output
from streamclust.runtime.sizes import blocks_in
from streamclust.store.containers import FORMATS
from streamclust.store.manifest import Level, Manifest
from streamclust.store.runs import SCRATCH
from streamclust.store.writer import CLUSTERS, REJECTED, Claim, StoreWriter, claim_store, own_paths


class ClusterOptions(Resources, Reading, Matching, total=False):
    pass


def cluster(
    inputs: Inputs,
    output: PathLike,
    *,
    score: Thresholds | None = None,
    identity: Thresholds | None = None,
    order: str | None = None,
    keep: str = "deepest",
    store_format: str | None = None,
    block_size: Size | None = None,
    force: bool = False,
    **options: Unpack[ClusterOptions],
) -> Clustering:
    """Cluster FASTA files into the store `output`, a level for each `score` or `identity`.

    The keywords are the options of `streamclust cluster`. Repeating a call resumes it, or returns
    its result if it had finished. `memory` bounds what the call adds to this process.
    """
    check_keywords(options, ClusterOptions)
    check_choice(keep, KEEP, "--keep")
    check_choice(store_format, FORMATS, "--store-format")
    if output == STANDARD_STREAM:
        raise UsageError("a store is a folder, and cannot go to standard output")
    check_choice(order, ORDERS, "--order")
    path, (measure, given) = Path(output), chosen_measure(score, identity)
    thresholds, order = (
        thresholds_of(measure, given),
        order or ("input" if measure == "score" else "length"),
    )
    block_size = block_size_of(block_size)
    source = SequenceInput(inputs, options)
    job = Job(options, [*source.paths, *own_paths(path)])

    with claim_store(path) as claim, ExitStack() as stack:
        if claim.existing and not force:
            store_format = store_format or claim.existing.store_format
            block_size = block_size or claim.existing.block_size
        accountant = Accountant(block_size or DEFAULT_BLOCK_SIZE)
        line = accountant.line("level 1", "b_n", "read the input")
        records = stack.enter_context(source.open(job.cap, accountant, line, path))
        criterion = criterion_of(measure, thresholds, options, records)
        manifest = Manifest(
            store_format or ("zarr" if path.suffix == ".zarr" else "hdf5"),
            accountant.block_size,
            criterion.parameters() | {"order": order, "keep": keep},
            [Level() for _ in thresholds],
            [source.name for source in records.sources],
        )
        claim, manifest = _starting_point(claim, manifest, records, force)
        if was_finished := manifest.finished:
            Intake(records, None, path, manifest).check()
        else:
            cells = len(thresholds) * records.expected_residues() ** 2 / 2
            comparer = job.comparer(criterion, cells)
            running = job.running(accountant, manifest.store_format, comparer, [records])
            context = stack.enter_context(running)
            store = stack.enter_context(claim.write(manifest, accountant.metadata()))
            _fill(store, records, comparer, context, job)
    job.save_stats(manifest.stats)
    result = Clustering(path, was_finished and (path / CLUSTERS).exists())
    if not (path / CLUSTERS).exists():
        result._restore_table(options.get("memory"))
    return result


def _differences(old: Manifest, new: Manifest) -> list[str]:
    """The old store's options that the new command does not share, as flags."""

    def options(manifest: Manifest) -> dict[str, object]:
        given = manifest.parameters.copy()
        given[given.pop("measure")] = given.pop("thresholds")
        return given | {
            "store_format": manifest.store_format,
            "block_size": f"{manifest.block_size}B",
        }

    asked = options(new)
    return flags_of(
        {name: value for name, value in options(old).items() if asked.get(name) != value}
    )


def _starting_point(
    claim: Claim, fresh: Manifest, records: Records, force: bool
) -> tuple[Claim, Manifest]:
    """Where to write, and the manifest to carry on from."""
    if not claim.existing:
        return claim, fresh
    if not force:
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
    if old.finished or _differences(old, fresh) or not records.can_be_reread:
        return False
    with closing(records.again(Line(old.block_size))) as again:
        try:
            Intake(again, None, Path(), old).check()
        except OtherInputError:
            return False
    return True


def _fill(
    store: StoreWriter, records: Records, comparer: Comparer, context: Context, job: Job
) -> None:
    manifest, search, drafts = (
        store.manifest,
        Search(comparer.measure, context),
        store.path / SCRATCH,
    )
    resumed = manifest.levels[0].records > 0
    line = context.accountant.line("tables", "tables", f"write {CLUSTERS} and {REJECTED}")
    with open_output(store.path / REJECTED, line, drafts) as rejections:
        rejections.write(REJECTIONS_HEADER)
        intake = Intake(records, rejections, store.path, manifest)
        parameters = manifest.parameters
        hierarchy = Hierarchy(
            store, intake, search, comparer.seeders, parameters["thresholds"], parameters["keep"]
        )
        hierarchy.build()
    line.predict(blocks_in((store.path / REJECTED).stat().st_size, line.block_size))
    with context.progress.stage("tables", lambda: 2 * records.count):
        write_output(store.path / CLUSTERS, _table(hierarchy, context), line, drafts)
    manifest.stats = {
        "records": records.count,
        "rejected": records.rejected,
        "clusters": [level.clusters for level in manifest.levels],
        "alone": [level.alone for level in manifest.levels],
        "comparisons": sum(level.comparisons for level in manifest.levels),
        "passes": len(manifest.levels) if hierarchy.case == 2 else 1,
        "resumed": resumed,
        **job.figures(context, search.measure, hierarchy.case),
    }
    store.commit()


def _table(hierarchy: Hierarchy, context: Context) -> Iterator[bytes]:
    manifest, digest = hierarchy.store.manifest, hashlib.sha256()
    depth, line = len(manifest.levels), context.accountant.line
    reading = line("tables", "tables", "read IDs and clusters")
    sorting = line("tables", "tables", "sort them into input order")
    deepest = context.progress.counting(hierarchy.records_of(depth, reading, sorting, ["header"]))
    rows = context.progress.counting(assignments(deepest, depth, hierarchy.sorter, sorting))
    for text in clusters_table(rows, range(1, depth + 1), manifest.parameters["measure"]):
        digest.update(text)
        yield text
    manifest.table_digest = digest.hexdigest()
