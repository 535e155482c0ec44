"""`experiment`: the paper's Tables 2 to 5 for the user's own data."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from streamclust.api.classification import classify, nnc
from streamclust.api.clustering import cluster
from streamclust.api.command import Command
from streamclust.api.inputs import input_of
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Inputs,
    Matching,
    ReadingOptions,
    RowOptions,
    Running,
    Size,
    Thresholds,
    block_size_of,
    check_choice,
    check_keywords,
    chosen_measure,
    thresholds_of,
)
from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.errors import InputError, UsageError
from streamclust.leaders.classifier import METHODS
from streamclust.leaders.levels import NUMBER
from streamclust.readers.matrices.rows import Rows
from streamclust.readers.records import REJECTIONS_HEADER, Records
from streamclust.results.exports import fasta_text
from streamclust.results.paper_tables import Trial, paper_tables, trials_table
from streamclust.results.rows_tables import matrix_header, matrix_text
from streamclust.runtime import system
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.context import Context
from streamclust.runtime.files import PathLike, is_stream, open_output, write_output
from streamclust.runtime.sizes import KIB, parse_size
from streamclust.store.containers import FORMATS
from streamclust.store.folder import remove_path, scratch_folder

_FILES = REJECTED, TABLE, JSON = "rejected.tsv", "experiment.tsv", "experiment.json"
_ROWS_AS_WRITTEN = {"header": True, "id_column": 1, "decimal": "point"}


class ExperimentOptions(Running, ReadingOptions, Matching, RowOptions, total=False):
    pass


@dataclass(frozen=True)
class Experiment:
    """One row for each method and setting, as in experiment.tsv."""

    path: Path
    stats: dict[str, Any]

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.stats["rows"])

    def summary(self) -> str:
        """What `streamclust experiment` prints."""
        return paper_tables(self.stats)


class _Split(NamedTuple):
    train: int
    test: int
    rejected: int
    train_bytes: int


def experiment(
    inputs: Inputs,
    output: PathLike,
    *,
    score: Thresholds | Sequence[Thresholds] | None = None,
    identity: Thresholds | Sequence[Thresholds] | None = None,
    distance: Thresholds | Sequence[Thresholds] | None = None,
    buffer: Size | Sequence[Size] | None = None,
    block_size: Size | Sequence[Size] | None = None,
    test: Inputs | None = None,
    labels: PathLike | None = None,
    label_column: str | None = None,
    label_encoding: str | None = None,
    seed: int = 0,
    store_format: str = "hdf5",
    **options: Unpack[ExperimentOptions],
) -> Experiment:
    """Train and test all five methods, for every combination of the swept values.

    `score=[100, 300]` is one setting, and `score=[[100, 300], [200, 400]]` two. The keywords are
    the options of `streamclust experiment`.
    """
    check_keywords(options, ExperimentOptions)
    check_choice(store_format, FORMATS, "--store-format")
    measure, given = chosen_measure(score=score, identity=identity, distance=distance)
    settings = _settings(measure, given)
    buffers: list[int | None] = [parse_size(size, "--buffer") for size in _swept(buffer)]
    blocks = [block_size_of(size) for size in _swept(block_size)]
    if seed < 0:
        raise UsageError("--seed must be at least 0")
    if is_stream(output) or (labels is not None and is_stream(labels)):
        raise UsageError("experiment cannot use a pipe for its output folder or its labels")
    folder, encoding = Path(output), options.get("encoding")
    sources = [input_of(inputs, options, measure)]
    sources += [] if test is None else [input_of(test, {**options, "ids": None}, measure)]
    suffix = "tsv" if measure == "distance" else "fa"
    halves = folder / f"split-train.{suffix}", folder / f"split-test.{suffix}"
    _prepare_folder(folder)
    protected = [
        *(path for source in sources for path in source.paths),
        *([labels] if labels else []),
    ]
    command = Command(options, protected, [*halves, *(folder / name for name in _FILES)])

    with ExitStack() as stack:
        accountant = Accountant(DEFAULT_BLOCK_SIZE)
        line = accountant.line("split", "", "")
        readers: list[Records] = []
        for source in sources:
            if readers:
                source.follow(sources[0].parameters())
            readers.append(
                stack.enter_context(source.open(command.cap, accountant, line, halves[0]))
            )
        criterion = sources[0].criterion(measure, settings[0])
        # Loaded now, so that no method's time includes it.
        comparer = command.comparer(criterion, 10 * readers[0].expected_size() ** 2)
        context = stack.enter_context(command.running(accountant, store_format, comparer, readers))
        split = _write_split(readers, halves, seed, context)

    fits = context.plan.holds(split.train_bytes, split.train)
    buffers = buffers or [None, *([max(split.train_bytes * 2 // 5, 1)] if fits else [])]
    blocks = blocks or [_block_for(split.train_bytes)]
    shared = {
        "threads": options.get("threads"),
        "engine": comparer.measure.engine,
        "progress": options.get("progress", False),
    }
    labelling = (
        {
            "labels": labels,
            "truth": labels,
            "label_column": label_column,
            "label_encoding": label_encoding or encoding,
        }
        if labels
        else {}
    )
    scoring = {name: value for name, value in options.items() if name in Matching.__annotations__}
    scoring |= {name: value for name, value in asdict(criterion.scheme).items() if name != "width"}
    querying = _ROWS_AS_WRITTEN if measure == "distance" else {"alphabet": scoring["alphabet"]}
    with scratch_folder(folder / TABLE, store_format) as scratch:
        trials = _Trials(
            halves,
            scratch.path,
            command,
            store_format,
            shared,
            measure,
            scoring | querying,
            querying | labelling,
        )
        rows = [
            row for setting in product(blocks, buffers) for row in trials.run(settings, *setting)
        ]
    stats = {
        "seed": seed if test is None else None,
        **split._asdict(),
        "measure": measure,
        **asdict(criterion.scheme),
        "search": criterion.search,
        "rows": rows,
    }
    write_output(folder / TABLE, trials_table(rows), line)
    write_output(folder / JSON, [json.dumps(stats, indent=2).encode(), b"\n"], line)
    command.save_stats(stats)
    return Experiment(folder, stats)


def _swept(values: Size | Sequence[Size] | None) -> Sequence[Size]:
    return [values] if isinstance(values, str | int) else values or []


def _settings(measure: str, given: Any) -> list[list[float]]:
    several = isinstance(given, list | tuple) and all(
        isinstance(s, str | list | tuple) for s in given
    )
    return [
        thresholds_of(measure, setting) for setting in (given if several and given else [given])
    ]


def _prepare_folder(folder: Path) -> None:
    if (folder / "manifest.json").exists():
        raise UsageError(f"{folder} holds a store; give the experiment a folder of its own")
    folder.mkdir(parents=True, exist_ok=True)


def _block_for(size: int) -> int:
    """Small enough that whole blocks do not blur the counts."""
    return min(max(1 << (size // 1024).bit_length(), 256), 64 * KIB)


def _held_out(numbers: Array, seed: int) -> Array:
    """One of every four consecutive records, so that a file sorted by class is split evenly."""
    mixed = (numbers // 4).astype(np.uint64) + np.random.default_rng(seed).integers(
        2**63, dtype=np.uint64
    )
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed = (mixed ^ mixed >> 31) * multiplier
    chosen: Array = (mixed >> 62).astype(np.int64) == numbers % 4
    return chosen


def _write_split(
    readers: Sequence[Records], halves: tuple[Path, Path], seed: int, context: Context
) -> _Split:
    """Rows are written after their transforms."""
    counts, train_bytes, first = [0, 0], 0, readers[0]
    with ExitStack() as stack:
        paths = (*halves, halves[0].with_name(REJECTED))
        *files, rejections = (stack.enter_context(open_output(path, Line(1))) for path in paths)
        rejections.write(REJECTIONS_HEADER)
        for file in files:
            file.write(matrix_header("id", first.columns.names) if isinstance(first, Rows) else b"")

        def text(piece: Batch) -> Iterable[bytes]:
            if isinstance(first, Rows):
                ids = [b'"%s"' % name.replace(b'"', b'""') for name in piece.ids()]
                return matrix_text(ids, piece.ragged["data"], len(first.columns))
            return [fasta_text(piece)]

        def divided(pieces: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
            for piece in pieces:
                held_out = _held_out(piece.fields[NUMBER], seed) & (len(readers) == 1)
                yield 0, piece[np.flatnonzero(~held_out)]
                yield 1, piece[np.flatnonzero(held_out)]
            for reader in readers[1:]:
                yield from ((1, piece) for piece in reader.read(rejections))

        with context.progress.stage("splitting", first.expected_count):
            for half, piece in divided(context.progress.counting(first.read(rejections))):
                files[half].writelines(text(piece))
                counts[half] += len(piece)
                train_bytes += piece.nbytes * (half == 0)
        if not all(counts):
            raise InputError("a split into training and test records takes at least 4")
    return _Split(counts[0], counts[1], sum(r.rejected for r in readers), train_bytes)


@dataclass
class _Trials:
    halves: tuple[Path, Path]
    store: Path
    command: Command
    store_format: str
    shared: dict[str, Any]
    measure: str
    scoring: dict[str, Any]
    testing: dict[str, Any]

    def _resources(self, buffer: int | None) -> dict[str, Any]:
        """What earlier calls left loaded in a host counts against the cap."""
        cap = self.command.cap
        memory = cap.size - max(system.host_memory() - cap.baseline, 0)
        return {"buffer": buffer, "memory": memory if cap.chosen else None, **self.shared}

    def run(
        self, settings: list[list[float]], block: int | None, buffer: int | None
    ) -> Iterator[dict[str, Any]]:
        train, test = self.halves
        options = self._resources(buffer) | self.scoring | self.testing
        options[self.measure] = (max if self.measure == "distance" else min)(
            each[0] for each in settings
        )
        tested = nnc(train, test, os.devnull, block_size=block, **options)
        yield Trial("nnc", [], buffer, None, tested.stats).row()
        done = set()
        for thresholds, (name, method) in product(settings, METHODS.items()):
            levels = thresholds[: method.levels]
            if len(levels) < (method.levels or 2) or (name, *levels) in done:
                continue
            done.add((name, *levels))
            keep = "deepest" if method.members else "prototypes"
            options = self._resources(buffer) | self.scoring | {"store_format": self.store_format}
            options[self.measure] = levels
            trained = cluster(train, self.store, keep=keep, block_size=block, **options)
            options = self._resources(buffer) | self.testing
            tested = classify(trained, test, os.devnull, method=name, **options)
            remove_path(self.store)
            yield Trial(name, levels, buffer, trained.stats, tested.stats).row()
