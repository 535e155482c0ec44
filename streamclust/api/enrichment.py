"""`enrich`: which categories each cluster is rich in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from streamclust.api.command import Command
from streamclust.api.options import Running, check_keywords
from streamclust.api.result import stored_clusters
from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.leaders.levels import NUMBER, leader_field
from streamclust.leaders.stored import StoredClusters
from streamclust.readers.annotations import Annotations
from streamclust.readers.source import Source
from streamclust.results.clusters_table import ids_for_headers, with_leader_ids
from streamclust.results.enrichment import SIGNIFICANT, Enricher
from streamclust.results.extent import one_level
from streamclust.results.summary import counted
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.files import PathLike, write_output
from streamclust.store.id_table import IdTable, in_hash_order
from streamclust.store.manifest import is_kmeans
from streamclust.store.runs import Sorter
from streamclust.store.writer import open_finished, own_paths


@dataclass(frozen=True)
class Enrichment:
    output: PathLike
    stats: dict[str, Any]

    def summary(self) -> str:
        """What `streamclust enrich` prints."""
        stats = self.stats
        return (
            f"{stats['annotated']:,} of {counted(stats['records'], 'record')} have a category; "
            f"{stats['significant']:,} of {counted(stats['tests'], 'test')} give q < {SIGNIFICANT}"
        )


def enrich(
    store: PathLike,
    annotations: PathLike,
    output: PathLike,
    *,
    level: int | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    **options: Unpack[Running],
) -> Enrichment:
    """Test each cluster for each category of `annotations`, and write a table to `output`.

    The keywords are the options of `streamclust enrich`.
    """
    check_keywords(options, Running)
    path = Path(store)
    manifest = open_finished(path)
    level = one_level(path, len(manifest.levels), level)
    source, accountant = Source(annotations, encoding), Accountant(manifest.block_size)
    command = Command(options, [annotations, *own_paths(path), *manifest.inputs], [output])
    with command.running(accountant, manifest.store_format, None, [source]) as context:
        # Several sorts overlap at a time, beside the annotations.
        plan, line = replace(context.plan, share=context.plan.share // 2), accountant.line
        with stored_clusters(path, manifest, replace(context, plan=plan), output) as clusters:
            sorter = Sorter(clusters.sorter.scratch, plan)
            joining = line("enrich", "joins", "join and sort")
            table = IdTable(sorter.scratch, plan.share // 2, joining)
            reading = line("enrich", "annotations", "read them")
            known = Annotations(source, label_column, table, reading, 2 * plan.share)
            table.merge_runs(sorter)
            state = manifest.levels[level - 1]
            enricher = Enricher(known, sorter, joining, state.records, state.clusters)
            write_output(
                output,
                enricher.table(_genes(clusters, level)),
                line("tables", "tables", "write the result"),
            )
        stats = {
            "records": state.records,
            "annotated": enricher.annotated,
            "tests": enricher.tests,
            "significant": enricher.significant,
            **command.figures(context, "vector", 2),
        }
    command.save_stats(stats)
    return Enrichment(output, stats)


def _genes(store: StoredClusters, level: int) -> Iterator[tuple[list[bytes], Array]]:
    """IDs with the numbers of their clusters."""
    pieces, field = ids_for_headers(store.members(level, None, ["header"])), leader_field(level)
    if not is_kmeans(store.manifest.parameters):
        pieces = store.sorter.sort(pieces, [field, NUMBER], store.line) if level > 1 else pieces
        pieces, field = with_leader_ids(pieces, level), f"cluster_{level}"
    genes = (Batch({field: piece.fields[field]}, {"id": piece.ragged["id"]}) for piece in pieces)
    for batch in in_hash_order(genes, "id", store.sorter, store.line):
        yield batch.ragged["id"].tolist(), batch.fields[field]
