"""A store's clusters in the forms that other tools read."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from streamclust.batch import Batch
from streamclust.errors import UsageError
from streamclust.leaders.levels import NUMBER, leader_rows
from streamclust.leaders.stored import StoredClusters
from streamclust.results import tsv
from streamclust.results.clstr import clstr_text
from streamclust.results.clusters_table import (
    assignments,
    clusters_table,
    ids_for_headers,
    with_leader_ids,
)
from streamclust.results.rows_tables import kmeans_table, matrix_header, matrix_text
from streamclust.store.writer import CLUSTERS

FASTA_WIDTH = 60


@dataclass(frozen=True)
class Selection:
    levels: Sequence[int]  # all of them, or the one that `leaders_only` and `cluster` refer to
    leaders_only: bool
    cluster: int | None

    def records(self, store: StoredClusters, ragged: Sequence[str]) -> Iterator[Batch]:
        if not self.leaders_only:
            pieces = store.members(self.levels[0], self.cluster, ragged)
        elif self.cluster is None:
            pieces = store.leaders(self.levels[0], ragged)
        else:
            pieces = iter([store.leader(self.levels[0], self.cluster, ragged)])
        for piece in pieces:
            yield from piece.pieces(tsv.ROWS_AT_ONCE)

    def among(self, rows: Batch) -> Batch:
        if self.leaders_only:
            rows = rows[leader_rows(rows, self.levels[0])]
        if self.cluster is not None:
            rows = rows[np.flatnonzero(rows.fields[f"cluster_{self.levels[0]}"] == self.cluster)]
        return rows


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


def _tsv(store: StoredClusters, selection: Selection) -> Iterator[bytes]:
    whole = Selection(range(1, store.depth + 1), False, None)
    if selection == whole:
        with sound_table(store) as file:
            if file:
                yield from iter(partial(file.read, tsv.ROWS_AT_ONCE), b"")
                return
    if "k" in store.manifest.parameters:
        members = Selection([1], False, selection.cluster).records(store, ["header"])
        yield from kmeans_table(store.sorter.sort(members, [NUMBER], store.line))
        return
    rows = assignments(whole.records(store, ["header"]), store.depth, store.sorter, store.line)
    measure = store.manifest.parameters["measure"]
    yield from clusters_table(map(selection.among, rows), selection.levels, measure)


def _pairs(store: StoredClusters, selection: Selection) -> Iterator[bytes]:
    [level] = selection.levels
    for piece in with_leader_ids(ids_for_headers(selection.records(store, ["header"])), level):
        yield tsv.rows([piece.ragged[name].tolist() for name in (f"leader_id_{level}", "id")])


def _clstr(store: StoredClusters, selection: Selection) -> Iterator[bytes]:
    records = selection.records(store, ["header", "data"])
    return clstr_text(store, records, selection.levels[0], selection.cluster or 0)


def _centres(store: StoredClusters, selection: Selection) -> Iterator[bytes]:
    """The centres of k-means, or the leaders' rows."""
    columns, numbers = store.manifest.parameters["columns"]["names"], count(selection.cluster or 0)
    yield matrix_header("cluster", columns)
    for piece in replace(selection, leaders_only=True).records(store, ["data"]):
        ids = [b"%d" % number for number in islice(numbers, len(piece))]
        yield from matrix_text(ids, piece.ragged["data"], len(columns))


def fasta_text(records: Batch) -> bytes:
    lines = []
    for header, residues in zip(*(c.tolist() for c in records.ragged.values()), strict=True):
        lines.append(b">" + header)
        lines += [residues[at : at + FASTA_WIDTH] for at in range(0, len(residues), FASTA_WIDTH)]
    return b"\n".join([*lines, b""])


def _fasta(store: StoredClusters, selection: Selection) -> Iterator[bytes]:
    return map(fasta_text, selection.records(store, ["header", "data"]))


def indexed_fasta(store: StoredClusters, selection: Selection, index: IO[bytes]) -> Iterator[bytes]:
    """FASTA, while the rows of its .fai go to `index`."""
    written = 0
    for piece in selection.records(store, ["header", "data"]):
        lengths = piece.ragged["data"].lengths
        bodies = lengths - (-lengths // FASTA_WIDTH)  # with their line ends
        ends = written + np.cumsum(len(b">\n") + piece.ragged["header"].lengths + bodies)
        widths = lengths.clip(max=FASTA_WIDTH)
        numbers = (column.tolist() for column in (lengths, ends - bodies, widths, widths + 1))
        index.write(tsv.rows([piece.ids(), *numbers]))
        written = int(ends[-1])
        yield fasta_text(piece)


EXPORTS: dict[str, Callable[[StoredClusters, Selection], Iterator[bytes]]] = {
    "tsv": _tsv,
    "pairs": _pairs,
    "clstr": _clstr,
    "fasta": _fasta,
    "centres": _centres,
}


def check_format(name: str, path: Path, parameters: Mapping[str, Any]) -> None:
    made_by = "kmeans" if "k" in parameters else f"--{parameters['measure']}"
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
