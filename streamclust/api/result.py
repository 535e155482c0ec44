"""`open`: a finished store, to look at and to export."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from streamclust.api.command import Command
from streamclust.api.options import Resources, Size, check_choice
from streamclust.arrays import Array
from streamclust.errors import UsageError
from streamclust.leaders.stored import StoredClusters
from streamclust.packing import unpack
from streamclust.results import tsv
from streamclust.results.exports import EXPORTS, check_format, indexed_fasta, whole_table
from streamclust.results.extent import Extent, one_level
from streamclust.results.notebook import notebook_html
from streamclust.results.summary import clustering_summary, counted
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.context import Context
from streamclust.runtime.files import (
    PathLike,
    check_output,
    is_compressed,
    is_stream,
    open_output,
    write_output,
)
from streamclust.runtime.sizes import format_size
from streamclust.store.folder import PartFolder, scratch_folder
from streamclust.store.manifest import FORMAT_VERSION, Manifest, is_kmeans
from streamclust.store.runs import Sorter
from streamclust.store.writer import open_finished, own_paths

RECORDS = ("leaders", "all")


class Record(NamedTuple):
    id: str
    header: str
    residues: str


class Row(NamedTuple):
    id: str
    values: Array


class Clustering:
    """A finished store. Its figures are at hand; records are streamed when they are asked for."""

    def __init__(self, path: PathLike, was_finished: bool = True) -> None:
        self.path = Path(path)
        self.was_finished = was_finished  # before the call that returned this
        self._manifest = open_finished(self.path)
        self.parameters: dict[str, Any] = self._manifest.parameters
        self.stats: dict[str, Any] = self._manifest.stats or {}
        self.records: int = self.stats["records"]
        self.rejected: int = self.stats["rejected"]
        self.clusters: list[int] = self.stats["clusters"]

    def __repr__(self) -> str:
        return f"<Clustering {self.path}: {self.records} records, clusters {self.clusters}>"

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def _repr_html_(self) -> str:
        return notebook_html(self.summary(), islice(self.assignments(), 5))

    def to_pandas(self) -> Any:
        """clusters.tsv as a DataFrame, indexed by ID, all in memory."""
        import pandas

        return pandas.concat(map(pandas.DataFrame, self.stretches())).set_index("id")

    def summary(self) -> str:
        """What `streamclust cluster` prints when it ends."""
        return clustering_summary(self.parameters, self.stats)

    def info(self) -> str:
        """What `streamclust info` prints."""
        manifest = self._manifest
        head = (
            f"{self.path}: {manifest.store_format}, format version {FORMAT_VERSION}, "
            f"{counted(len(list(manifest.parts())), 'part')}, blocks of "
            f"{format_size(manifest.block_size)}, --keep {self.parameters['keep']}"
        )
        return "\n".join([head, f"made from {', '.join(manifest.inputs)}", self.summary()])

    def stretches(self, *, memory: Size | None = None) -> Iterator[dict[str, list[Any]]]:
        """clusters.tsv, some thousand rows at a time, with a list for each column."""
        with self._reading(memory) as store:
            yield from map(tsv.typed, tsv.read_columns(whole_table(store)))

    def assignments(self, *, memory: Size | None = None) -> Iterator[dict[str, Any]]:
        """The rows of clusters.tsv, in input order, with numbers as numbers."""
        for columns in self.stretches(memory=memory):
            for row in zip(*columns.values(), strict=True):
                yield dict(zip(columns, row, strict=True))

    def leaders(
        self, level: int | None = None, *, memory: Size | None = None
    ) -> Iterator[Record | Row]:
        """A level's leaders, or the centres of k-means, in the order of their clusters' numbers."""
        return self._records(self._extent(level, True, None), memory)

    def members(
        self, cluster: int, level: int | None = None, *, memory: Size | None = None
    ) -> Iterator[Record | Row]:
        """One cluster's records, its leader first."""
        return self._records(self._extent(level, False, cluster), memory)

    def export(
        self,
        output: PathLike,
        *,
        format: str,
        level: int | None = None,
        records: str | None = None,
        cluster: int | None = None,
        index: bool = False,
        memory: Size | None = None,
    ) -> None:
        """Write "tsv", "pairs", "clstr", "fasta" or "centres", as `streamclust export` does."""
        check_choice(format, EXPORTS, "--format")
        check_format(format, self.path, self.parameters)
        if records == "leaders" and is_kmeans(self.parameters):
            raise UsageError("k-means has no leaders; --format centres gives its centres")
        check_choice(records, RECORDS, "--records")
        if index and (format != "fasta" or is_stream(output) or is_compressed(output)):
            raise UsageError("--index needs --format fasta, and a plain file to write")
        for path in [output, *[f"{output}.fai"] * index]:
            check_output(path, [*own_paths(self.path), *self._manifest.inputs])
        leaders_only = records == "leaders" if records else format == "fasta"
        if format in ("tsv", "fasta") and (level, leaders_only, cluster) == (None, False, None):
            extent = Extent.everything(len(self.clusters))
        else:
            extent = self._extent(level, leaders_only, cluster)
        with self._reading(memory, output) as store:
            if index:
                with open_output(f"{output}.fai", store.line) as fai:
                    write_output(output, indexed_fasta(store, extent, fai), store.line)
                os.utime(f"{output}.fai")  # readers distrust an index older than its file
            else:
                write_output(output, EXPORTS[format](store, extent), store.line)

    def _extent(self, level: int | None, leaders_only: bool, cluster: int | None) -> Extent:
        level = one_level(self.path, len(self.clusters), level)
        count = self.clusters[level - 1]
        if cluster is not None and not 0 <= cluster < count:
            raise UsageError(f"there is no cluster {cluster}: level {level} has 0 to {count - 1}")
        return Extent(range(level, level + 1), leaders_only, cluster)

    def _records(self, extent: Extent, memory: Size | None) -> Iterator[Record | Row]:
        with self._reading(memory) as store:
            for piece in extent.records(store, ["header", "data"]):
                ids, data = map(bytes.decode, piece.ids()), piece.ragged["data"]
                if width := self.parameters.get("width"):
                    yield from (
                        Row(name, unpack(data[n : n + 1], width)[0]) for n, name in enumerate(ids)
                    )
                else:
                    texts = (map(bytes.decode, column.tolist()) for column in piece.ragged.values())
                    yield from map(Record, ids, *texts)

    def _reading(
        self, memory: Size | None, output: PathLike | None = None
    ) -> AbstractContextManager[StoredClusters]:
        return reading_store(self.path, self._manifest, memory, output)


@contextmanager
def reading_store(
    path: Path, manifest: Manifest, memory: Size | None, output: PathLike | None
) -> Iterator[StoredClusters]:
    """As a command of its own."""
    command = Command(Resources(memory=memory, threads=1))
    with (
        command.running(Accountant(manifest.block_size), manifest.store_format) as context,
        stored_clusters(path, manifest, context, output) as clusters,
    ):
        yield clusters


@contextmanager
def stored_clusters(
    path: Path, manifest: Manifest, context: Context, output: PathLike | None
) -> Iterator[StoredClusters]:
    """Any temporary files go beside `output`."""
    line = context.accountant.line("store", "store", "read it back")
    with scratch_folder(output, manifest.store_format) as scratch:
        parts = PartFolder(path, manifest.store_format)
        yield StoredClusters(path, manifest, parts, Sorter(scratch, context.plan), line)


def open(store: PathLike) -> Clustering:
    """Open a finished store."""
    return Clustering(store)
