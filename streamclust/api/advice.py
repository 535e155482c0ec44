"""`thresholds`: what to pass as --score or --distance."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np

from streamclust.api.command import Command
from streamclust.api.inputs import input_of
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Inputs,
    ReadingOptions,
    RowOptions,
    Running,
    Scoring,
    check_keywords,
    flags_of,
)
from streamclust.arrays import Array
from streamclust.batch import Batch
from streamclust.errors import InputError, UsageError
from streamclust.leaders.sample import FEWEST, all_pairs, draw_sample
from streamclust.leaders.search import Search
from streamclust.leaders.thresholds import advise
from streamclust.readers.labels import Labels
from streamclust.readers.records import Records
from streamclust.readers.source import Source
from streamclust.results.summary import thresholds_summary
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.files import PathLike
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import KIB
from streamclust.store.folder import scratch_folder
from streamclust.store.runs import Sorter

_BYTES_PER_PAIR = 12  # the table of scores, and two selections from it
_BYTES_PER_RECORD = 2 * KIB  # on average: it bounds the time that a sample of giants takes


class ThresholdsOptions(Running, ReadingOptions, Scoring, RowOptions, total=False):
    pass


@dataclass(frozen=True)
class Suggestion:
    """One of `score` and `distance` is to pass to `cluster`; the other is None."""

    score: list[float] | None
    distance: list[float] | None
    command: str
    stats: dict[str, Any]

    def summary(self) -> str:
        """What `streamclust thresholds` prints."""
        return f"{thresholds_summary(self.stats)}\n\n{self.command}"


def thresholds(
    inputs: Inputs,
    *,
    labels: PathLike | None = None,
    label_column: str | None = None,
    label_encoding: str | None = None,
    sample: int = 2000,
    seed: int = 0,
    **options: Unpack[ThresholdsOptions],
) -> Suggestion:
    """Suggest a threshold and a subthreshold from a sample, by its labels if there are any.

    The keywords are the options of `streamclust thresholds`.
    """
    check_keywords(options, ThresholdsOptions)
    if sample < FEWEST or seed < 0:
        raise UsageError(f"--sample must be at least {FEWEST}, and --seed at least 0")
    source = input_of(inputs, options, None)
    tables = [] if labels is None else [Source(labels, label_encoding or options.get("encoding"))]
    command = Command(options, [*source.paths, *(each.path for each in tables)])
    accountant = Accountant(DEFAULT_BLOCK_SIZE)
    with ExitStack() as stack:
        line = accountant.line("sampling", "b_n", "read the input")
        records: Records = stack.enter_context(source.open(command.cap, accountant, line, None))
        criterion = source.criterion(source.measure, [])
        room = _BYTES_PER_RECORD * sample
        comparer = command.comparer(criterion, min(records.expected_size(), room) ** 2)
        measure, table = comparer.measure, Needs(fixed=_BYTES_PER_PAIR * sample**2)
        context = stack.enter_context(
            command.running(accountant, "hdf5", comparer, [records, *tables], table)
        )
        with context.progress.stage("sampling", records.expected_count):
            pieces = context.progress.counting(records.read(None))
            drawn = draw_sample(pieces, sample, room, seed)
        classes = None
        if tables:
            joining = accountant.line("labels", "labels", "read them, and join them by ID")
            sorter = Sorter(stack.enter_context(scratch_folder(None, "hdf5")), context.plan)
            known = Labels(sorter, context.plan.share, joining)
            known.read(tables[0], label_column, joining, measure.name == "distance")
            drawn, classes = _labelled(drawn, known)
        if len(drawn) < FEWEST:
            raise InputError(f"choosing thresholds takes at least {FEWEST} records")
        search, order = Search(comparer, context), np.arange(len(drawn))
        side = measure.prepare(drawn.ragged["data"], order, 0 * order)
        with context.progress.stage("comparing", lambda: len(order) ** 2 / 2):
            scores = all_pairs(search, side)
        levels = advise(scores, measure.name == "distance", classes, records.count)
        stats = {
            "records": records.count,
            "rejected": records.rejected,
            "sample": len(drawn),
            "classes": None if classes is None else len(set(classes)),
            "levels": [level._asdict() for level in levels],
            "measure": measure.name,
            **asdict(criterion.scheme),
            **records.figures(),
            "comparisons": len(drawn) * (len(drawn) - 1) // 2,
            **command.figures(context, measure.engine, 1),
        }
    command.save_stats(stats)
    found = {measure.name: [level.threshold for level in levels]}
    pasted = _cluster_command(source.paths[: len(records.names)], found, options)
    return Suggestion(found.get("score"), found.get("distance"), pasted, stats)


def _cluster_command(
    inputs: Sequence[PathLike], found: dict[str, list[float]], options: Mapping[str, Any]
) -> str:
    """With the options that decide how records are read and compared."""
    names = (*Scoring.__annotations__, *ReadingOptions.__annotations__, *RowOptions.__annotations__)
    kept = {name: value for name, value in options.items() if name in names}
    if not isinstance(kept.get("ids"), str | os.PathLike):
        kept.pop("ids", None)
    flags = flags_of(found | kept) + ["--no-header"] * (options.get("header") is False)
    paths = [os.fspath(path) for path in inputs] or ["INPUT"]
    return shlex.join(["streamclust", "cluster", *paths, "-o", "clusters", *flags])


def _labelled(drawn: Batch, labels: Labels) -> tuple[Batch, Array]:
    """The records that have a label, and their classes as numbers."""
    names = np.array(labels.of(drawn.ids()), object)
    rows = np.flatnonzero(names != b"")
    distinct, classes = np.unique(names[rows], return_inverse=True)
    if not 1 < len(distinct) < len(rows):
        raise InputError(
            f"{len(rows):,} of {len(drawn):,} sampled records have a label, in {len(distinct):,} "
            "classes; it takes two classes, and two records of one"
        )
    return drawn[rows], classes
