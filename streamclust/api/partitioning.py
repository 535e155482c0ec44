"""`kmeans`: from matrices to K clusters, in a store or in memory."""

import operator
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Unpack, cast

import numpy as np

from streamclust.api.command import Command
from streamclust.api.inputs import input_of
from streamclust.api.kmeans_result import Held, KMeansResult
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Inputs,
    LayoutOptions,
    Storing,
    Transforming,
    block_size_of,
    check_choice,
    check_keywords,
)
from streamclust.api.storing import StoreBuilder, rejections_table, write_clusters_table
from streamclust.batch import Batch
from streamclust.errors import UsageError
from streamclust.genetic.settings import GENETIC, METHOD_NAMES, Settings
from streamclust.leaders.intake import Intake
from streamclust.measures.engines import require_compiler
from streamclust.measures.kernel_cache import compile_apart
from streamclust.readers.matrices.rows import Rows
from streamclust.readers.records import Records
from streamclust.results.rows_tables import kmeans_table
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.context import Context
from streamclust.runtime.files import PathLike
from streamclust.runtime.memory import Cap
from streamclust.runtime.sizes import MIB
from streamclust.store.folder import PartFolder, scratch_folder
from streamclust.store.manifest import Manifest
from streamclust.store.writer import StoreWriter

if TYPE_CHECKING:
    from streamclust.genetic.outcome import Outcome

MOST_CLUSTERS = 65_535

_REHEARSAL = "streamclust.genetic.rehearsal"


class KMeansOptions(Storing, LayoutOptions, Transforming, total=False):
    encoding: str | None


def kmeans(
    inputs: Inputs,
    output: PathLike | None = None,
    *,
    k: int | str | Sequence[int],
    method: str = "memetic",
    seed: int = 0,
    population: int | None = None,
    generations: int | None = None,
    mutation: float | None = None,
    bounds: bool = True,
    **options: Unpack[KMeansOptions],
) -> KMeansResult:
    """Split the rows of matrices into `k` clusters; of several `k`, keep the best by silhouette.

    An input is a path, or a NumPy, h5py or Zarr array. With no `output` the result is kept in
    memory only. The keywords are the options of `streamclust kmeans`.
    """
    check_keywords(options, KMeansOptions)
    counts = _counts(k)
    settings = Settings(
        max(counts),
        operator.index(seed),
        population and operator.index(population),
        generations and operator.index(generations),
        mutation and float(mutation),
        bounds,
    )
    _check(method, settings)
    source = input_of(inputs, options, "distance")

    def parameters() -> dict[str, Any]:
        chosen = {
            name: value
            for name, value in asdict(settings).items()
            if name not in ("clusters", "bounds")
        }
        usual = source.criterion("distance", []).parameters() | {"order": "input"}
        return usual | {"k": counts, "method": method, **chosen}

    if output is None:
        command = Command(options, source.paths)
        _load_kernels(method, counts, command.cap)
        accountant = Accountant(block_size_of(options.get("block_size")) or DEFAULT_BLOCK_SIZE)
        with source.open(
            command.cap, accountant, accountant.line("level 1", "b_n", "read the input"), None
        ) as rows:
            result = _Run(command, method, settings, counts, cast(Rows, rows)).in_memory(
                accountant, parameters() | source.parameters()
            )
        command.save_stats(result.stats)
        return result

    builder = StoreBuilder(source, output, options)
    _load_kernels(method, counts, builder.command.cap)

    def fill(
        rows: Records, accountant: Accountant, manifest: Manifest, store: Callable[[], StoreWriter]
    ) -> None:
        run = _Run(builder.command, method, settings, counts, cast(Rows, rows))
        with run.planned(accountant, manifest.store_format) as context:
            run.into(store(), context)

    store = builder.build(1, parameters, fill)
    return KMeansResult(store.parameters, store.stats, store)


def _counts(k: Any) -> list[int]:
    try:
        given = map(int, k.split(",")) if isinstance(k, str) else map(operator.index, np.ravel(k))
        counts = sorted(set(given))
    except (ValueError, TypeError):
        counts = []
    if not counts or not 1 <= counts[0] <= counts[-1] <= MOST_CLUSTERS:
        raise UsageError(
            f"-k needs numbers from 1 to {MOST_CLUSTERS:,}, as in -k 10 or -k 5,10,20, not {k!r}"
        )
    return counts


def _check(method: str, settings: Settings) -> None:
    check_choice(method, METHOD_NAMES, "--method")
    if settings.seed < 0:
        raise UsageError("--seed must be at least 0")
    if settings.generations is not None and not 1 <= settings.generations <= 100_000:
        raise UsageError("--generations must be from 1 to 100,000")
    if settings.population is not None and not 1 <= settings.population <= 100_000:
        raise UsageError("--population must be from 1 to 100,000")
    if settings.population is not None and method not in (*GENETIC, "memetic"):
        raise UsageError(f"--method {method} has no --population")
    if settings.mutation is not None and method not in GENETIC:
        raise UsageError(f"--mutation is for --method {', '.join(GENETIC)}")
    if not 0 <= (settings.mutation or 0) <= 1:
        raise UsageError("--mutation is a probability, as in --mutation 0.0005")


def _load_kernels(method: str, counts: list[int], cap: Cap) -> None:
    """Before the input is opened, since compiling takes most of a small cap."""
    require_compiler(cap, _REHEARSAL, "k-means", 28)
    if _REHEARSAL not in sys.modules:
        compile_apart(_REHEARSAL, method, len(counts) > 1)
    from streamclust.genetic.rehearsal import rehearse

    rehearse(method, len(counts) > 1)


@dataclass
class _Run:
    command: Command
    method: str
    settings: Settings
    counts: list[int]
    rows: Rows

    @contextmanager
    def planned(self, accountant: Accountant, store_format: str) -> Iterator[Context]:
        from streamclust.genetic import methods

        several = len(self.counts) > 1
        needs = methods.needs_of(self.method, self.settings, len(self.rows.columns), several)
        # The reader is done by the time that the method starts.
        needs = replace(needs, fixed=max(needs.fixed, self.rows.memory))
        with self.command.running(accountant, store_format, reserved=needs) as context:
            yield context

    @contextmanager
    def _solved(
        self,
        pieces: Iterator[Batch],
        scratch: PartFolder,
        context: Context,
        store: StoreWriter | None = None,
    ) -> Iterator["Outcome"]:
        """Sets `self._stats` as it ends."""
        from streamclust.genetic.dataset import Dataset
        from streamclust.genetic.history import History
        from streamclust.genetic.methods import best_partition
        from streamclust.genetic.outcome import Outcome

        rows, data = self.rows, Dataset(len(self.rows.columns), scratch, context)
        with context.progress.stage("reading", rows.expected_count):
            data.load(context.progress.counting(pieces), self.settings.clusters + 1)
        history = History(context, store)
        partition = best_partition(self.method, data, self.settings, self.counts, history)
        with partition, context.progress.stage("tables", lambda: rows.count):
            yield (outcome := Outcome(partition))
        self._stats = {
            "records": rows.count,
            "rejected": rows.rejected,
            "clusters": [partition.clusters],
            "twcv": outcome.twcv,
            "passes": data.passes,
            **history.kept,
            "tried": history.tried,
            "resumed": history.resumed,
            **rows.figures(),
            **self.command.figures(context, "vector", data.case),
        }

    def into(self, store: StoreWriter, context: Context) -> None:
        manifest, accountant, [level] = store.manifest, context.accountant, store.manifest.levels

        def taken(rejections: IO[bytes]) -> Iterator[Batch]:
            yield from Intake(self.rows, rejections, store.path, manifest).all()
            level.records, level.nbytes = self.rows.count, self.rows.nbytes

        with ExitStack() as stack:
            pieces = taken(stack.enter_context(rejections_table(store, accountant)))
            outcome = stack.enter_context(self._solved(pieces, store.parts, context, store))
            records = outcome.stored(store)
            write_clusters_table(
                store, kmeans_table(context.progress.counting(records)), accountant
            )
        manifest.stats, manifest.progress, level.checkpoint = self._stats, {}, []
        store.commit()

    def in_memory(self, accountant: Accountant, parameters: dict[str, Any]) -> KMeansResult:
        with (
            self.planned(accountant, "hdf5") as context,
            scratch_folder(
                Path("work") if self.command.is_distributed else None, "hdf5"
            ) as scratch,
            tempfile.SpooledTemporaryFile(MIB) as rejections,
        ):
            # The result gets half of the room.
            context = replace(context, plan=replace(context.plan, room=context.plan.room // 2))

            def few() -> Iterator[Batch]:
                size = 0
                for piece in self.rows.read(rejections):
                    size += 2 * piece.ragged["header"].values.nbytes + 100 * len(piece)
                    if size + rejections.tell() > context.plan.room:
                        raise UsageError(
                            "the result would not fit in `memory`; give kmeans an output folder"
                        )
                    yield piece

            with self._solved(few(), scratch, context) as outcome:
                records = Batch.concatenate([piece.only(["header"]) for piece in outcome.records()])
                centres = outcome.centres
            rejections.seek(0)
            _, labels, distances = records.fields.values()
            held = Held(
                records.id_column(), labels, distances, centres, rejections.read().splitlines()
            )
            return KMeansResult(parameters, self._stats, held)
