"""A store's clusters in the forms that other tools read."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from streamclust.batch import Batch
from streamclust.errors import UsageError
from streamclust.leaders.levels import NUMBER
from streamclust.leaders.stored import StoredClusters
from streamclust.results import tsv
from streamclust.results.clstr import clstr_text
from streamclust.results.clusters_table import (
    assignments,
    clusters_table,
    ids_for_headers,
    with_leader_ids,
)
from streamclust.results.extent import Extent
from streamclust.results.rows_tables import kmeans_table, matrix_header, matrix_text
from streamclust.store.manifest import is_kmeans
from streamclust.store.writer import CLUSTERS

FASTA_WIDTH = 60


@contextmanager
def sound_table(store: StoredClusters) -> Iterator[IO[bytes] | None]:
    """clusters.tsv, if it is as it was written."""
    if not (store.path / CLUSTERS).exists():
        yield None
        return
    with (store.path / CLUSTERS).open("rb") as file:
        is_sound = hashlib.file_digest(file, "sha256").hexdigest() == store.manifest.table_digest
        file.seek(0)
        yield file if is_sound else None


def _tsv(store: StoredClusters, extent: Extent) -> Iterator[bytes]:
    whole = Extent.everything(store.depth)
    if extent == whole:
        with sound_table(store) as file:
            if file:
                yield from iter(partial(file.read, tsv.ROWS_AT_ONCE), b"")
                return
    if is_kmeans(store.manifest.parameters):
        members = Extent([1], False, extent.cluster).records(store, ["header"])
        yield from kmeans_table(store.sorter.sort(members, [NUMBER], store.line))
        return
    rows = assignments(whole.records(store, ["header"]), store.depth, store.sorter, store.line)
    measure = store.manifest.parameters["measure"]
    yield from clusters_table(map(extent.among, rows), extent.levels, measure)


def whole_table(store: StoredClusters) -> Iterator[bytes]:
    """clusters.tsv, rebuilt from the parts if it is missing or altered."""
    return _tsv(store, Extent.everything(store.depth))


def _pairs(store: StoredClusters, extent: Extent) -> Iterator[bytes]:
    [level] = extent.levels
    for piece in with_leader_ids(ids_for_headers(extent.records(store, ["header"])), level):
        yield tsv.rows([piece.ragged[name] for name in (f"leader_id_{level}", "id")])


def _clstr(store: StoredClusters, extent: Extent) -> Iterator[bytes]:
    records = extent.records(store, ["header", "data"])
    return clstr_text(store, records, extent.levels[0], extent.cluster or 0)


def _centres(store: StoredClusters, extent: Extent) -> Iterator[bytes]:
    """The centres of k-means, or the leaders' rows."""
    columns, numbers = store.manifest.parameters["columns"]["names"], count(extent.cluster or 0)
    yield matrix_header("cluster", columns)
    for piece in replace(extent, leaders_only=True).records(store, ["data"]):
        ids = [b"%d" % number for number in islice(numbers, len(piece))]
        yield from matrix_text(ids, piece.ragged["data"], len(columns))


def fasta_text(records: Batch) -> bytes:
    lines = []
    for header, residues in zip(*(c.tolist() for c in records.ragged.values()), strict=True):
        lines.append(b">" + header)
        lines += [residues[at : at + FASTA_WIDTH] for at in range(0, len(residues), FASTA_WIDTH)]
    return b"\n".join([*lines, b""])


def _fasta(store: StoredClusters, extent: Extent) -> Iterator[bytes]:
    return map(fasta_text, extent.records(store, ["header", "data"]))


def indexed_fasta(store: StoredClusters, extent: Extent, index: IO[bytes]) -> Iterator[bytes]:
    """FASTA, while the rows of its .fai go to `index`."""
    written = 0
    for piece in extent.records(store, ["header", "data"]):
        lengths = piece.ragged["data"].lengths
        bodies = lengths - (-lengths // FASTA_WIDTH)  # with their line ends
        ends = written + np.cumsum(len(b">\n") + piece.ragged["header"].lengths + bodies)
        widths = lengths.clip(max=FASTA_WIDTH)
        index.write(tsv.rows([piece.ids(), lengths, ends - bodies, widths, widths + 1]))
        written = int(ends[-1])
        yield fasta_text(piece)


EXPORTS: dict[str, Callable[[StoredClusters, Extent], Iterator[bytes]]] = {
    "tsv": _tsv,
    "pairs": _pairs,
    "clstr": _clstr,
    "fasta": _fasta,
    "centres": _centres,
}


def check_format(name: str, path: Path, parameters: Mapping[str, Any]) -> None:
    made_by = "kmeans" if is_kmeans(parameters) else f"--{parameters['measure']}"
    offered = {
        "--score": ("tsv", "pairs", "fasta"),
        "--identity": ("tsv", "pairs", "clstr", "fasta"),
        "--distance": ("tsv", "pairs", "centres"),
        "kmeans": ("tsv", "centres"),
    }[made_by]
    if name not in offered:
        raise UsageError(
            f"{path} was made with {made_by}, so it has no {name}; it has {', '.join(offered)}"
        )
