"""`experiment`: the paper's Tables 2 to 5 for the user's own data."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any, Unpack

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
from streamclust.api.splitting import write_split
from streamclust.api.trials import Trials
from streamclust.errors import UsageError
from streamclust.readers.records import Records
from streamclust.results.paper_tables import paper_tables, trials_table
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.files import PathLike, is_stream, write_output
from streamclust.runtime.sizes import KIB, parse_size
from streamclust.store.containers import FORMATS
from streamclust.store.folder import scratch_folder
from streamclust.store.manifest import MANIFEST
from streamclust.store.writer import REJECTED

TABLE, JSON = "experiment.tsv", "experiment.json"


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
    sources = [input_of(inputs, options, measure)]
    sources += [] if test is None else [input_of(test, {**options, "ids": None}, measure)]
    folder, suffix = _prepared_folder(output), "tsv" if measure == "distance" else "fa"
    halves = folder / f"split-train.{suffix}", folder / f"split-test.{suffix}"
    protected = [path for source in sources for path in source.paths] + ([labels] if labels else [])
    outputs = [*halves, *(folder / name for name in (REJECTED, TABLE, JSON))]
    command = Command(options, protected, outputs)

    with ExitStack() as stack:
        accountant = Accountant(DEFAULT_BLOCK_SIZE)
        line, readers = accountant.line("split", "", ""), list[Records]()
        for source in sources:
            if readers:
                source.follow(sources[0].parameters())
            opened = source.open(command.cap, accountant, line, halves[0])
            readers.append(stack.enter_context(opened))
        criterion = sources[0].criterion(measure, settings[0])
        # Loaded now, so that no method's time includes it.
        comparer = command.comparer(criterion, 10 * readers[0].expected_size() ** 2)
        context = stack.enter_context(command.running(accountant, store_format, comparer, readers))
        split = write_split(readers, halves, seed, context)

    fits = context.plan.holds(split.train_bytes, split.train)
    buffers = buffers or [None, *([max(split.train_bytes * 2 // 5, 1)] if fits else [])]
    sweep = product(blocks or [_block_for(split.train_bytes)], buffers)
    labelling: dict[str, Any] = {}
    if labels:
        labelling = {"labels": labels, "truth": labels, "label_column": label_column}
        labelling["label_encoding"] = label_encoding or options.get("encoding")
    options["engine"] = comparer.measure.engine
    with scratch_folder(folder / TABLE, store_format) as store:
        trials = Trials(
            halves, store.path, store_format, command.cap, criterion, options, labelling
        )
        rows = [row for block, size in sweep for row in trials.run(settings, block, size)]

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


def _prepared_folder(output: PathLike) -> Path:
    if (folder := Path(output)).joinpath(MANIFEST).exists():
        raise UsageError(f"{folder} holds a store; give the experiment a folder of its own")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _block_for(size: int) -> int:
    """Small enough that whole blocks do not blur the counts."""
    return min(max(1 << (size // 1024).bit_length(), 256), 64 * KIB)
