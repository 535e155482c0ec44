"""`cluster`: from sequences or rows to a finished store."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Unpack

from streamclust.api.command import Command
from streamclust.api.inputs import input_of
from streamclust.api.options import (
    Inputs,
    Matching,
    ReadingOptions,
    RowOptions,
    Storing,
    Thresholds,
    check_choice,
    check_keywords,
    chosen_measure,
    thresholds_of,
)
from streamclust.api.result import Clustering
from streamclust.api.storing import StoreBuilder, rejections_table, write_clusters_table
from streamclust.errors import UsageError
from streamclust.leaders.hierarchy import Hierarchy
from streamclust.leaders.intake import ORDERS, Feed, Intake
from streamclust.leaders.search import Search
from streamclust.measures.criterion import Comparer, Criterion
from streamclust.readers.records import Records
from streamclust.results.clusters_table import assignments, clusters_table
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.context import Context
from streamclust.runtime.files import PathLike
from streamclust.store.manifest import Manifest
from streamclust.store.writer import StoreWriter


class ClusterOptions(Storing, ReadingOptions, Matching, RowOptions, total=False):
    pass


def cluster(
    inputs: Inputs,
    output: PathLike,
    *,
    score: Thresholds | None = None,
    identity: Thresholds | None = None,
    distance: Thresholds | None = None,
    order: str | None = None,
    **options: Unpack[ClusterOptions],
) -> Clustering:
    """Cluster into the store `output`, a level for each `score`, `identity` or `distance`.

    The keywords are the options of `streamclust cluster`. Repeating a call resumes it, or returns
    its result if it had finished. `memory` bounds what the call adds to this process.
    """
    check_keywords(options, ClusterOptions)
    check_choice(order, ORDERS, "--order")
    measure, given = chosen_measure(score=score, identity=identity, distance=distance)
    thresholds = thresholds_of(measure, given)
    if measure == "distance" and order == "length":
        raise UsageError("--order length is for sequences, not matrices")
    source = input_of(inputs, options, measure)
    builder = StoreBuilder(source, output, options)

    def parameters() -> dict[str, Any]:
        usual = "length" if measure == "identity" else "input"
        return source.criterion(measure, thresholds).parameters() | {"order": order or usual}

    def fill(
        records: Records,
        accountant: Accountant,
        manifest: Manifest,
        store: Callable[[], StoreWriter],
    ) -> None:
        cells = len(thresholds) * records.expected_size() ** 2 / 2
        comparer = builder.command.comparer(Criterion.from_parameters(manifest.parameters), cells)
        running = builder.command.running(accountant, manifest.store_format, comparer, [records])
        with running as context, ExitStack() as reading:
            writer = store()
            rejections = reading.enter_context(rejections_table(writer, accountant))

            def figures() -> dict[str, Any]:
                reading.close()
                return {"rejected": records.rejected} | records.figures()

            intake = Intake(records, rejections, writer.path, manifest)
            finish_store(writer, intake, comparer, context, builder.command, figures)

    return builder.build(len(thresholds), parameters, fill)


def finish_store(
    store: StoreWriter,
    feed: Feed,
    comparer: Comparer,
    context: Context,
    command: Command,
    input_figures: Callable[[], dict[str, Any]],
) -> None:
    """Build the levels from wherever they stand, and write clusters.tsv.

    `input_figures` is called once the input has been read, and before the last commit.
    """
    manifest, search = store.manifest, Search(comparer, context)
    first, parameters = manifest.levels[0], manifest.parameters
    resumed = first.records > first.old_records
    hierarchy = Hierarchy(
        store, feed, search, comparer.seeders, parameters["thresholds"], parameters["keep"]
    )
    hierarchy.build()
    figures = input_figures()
    with context.progress.stage("tables", lambda: 2 * first.records):
        write_clusters_table(store, _table(hierarchy, context), context.accountant)
    manifest.stats = {
        "records": first.records,
        **figures,
        "clusters": [level.clusters for level in manifest.levels],
        "alone": [level.alone for level in manifest.levels],
        "comparisons": sum(level.comparisons for level in manifest.levels),
        "passes": len(manifest.levels) if hierarchy.case == 2 else 1,
        "resumed": resumed,
        **command.figures(context, search.measure.engine, hierarchy.case),
    }
    store.commit()


def _table(hierarchy: Hierarchy, context: Context) -> Iterator[bytes]:
    manifest = hierarchy.store.manifest
    depth, line = len(manifest.levels), context.accountant.line
    reading = line("tables", "tables", "read IDs and clusters")
    sorting = line("tables", "tables", "sort them into input order")
    deepest = context.progress.counting(hierarchy.records_of(depth, reading, sorting, ["header"]))
    rows = context.progress.counting(assignments(deepest, depth, hierarchy.sorter, sorting))
    return clusters_table(rows, range(1, depth + 1), manifest.parameters["measure"])
