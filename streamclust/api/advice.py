"""`thresholds`: what to pass as --score."""

import os
import shlex
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any, Unpack, cast

import numpy as np

from streamclust.api.job import Job
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Inputs,
    Matching,
    Reading,
    Resources,
    Scoring,
    check_keywords,
    flags_of,
)
from streamclust.api.sequences import SequenceInput, criterion_of
from streamclust.batch import Array, Batch
from streamclust.errors import InputError, UsageError
from streamclust.leaders.sample import all_pairs, draw_sample
from streamclust.leaders.search import Search
from streamclust.leaders.thresholds import above_background, advise, between_classes
from streamclust.readers.labels import Labels
from streamclust.readers.source import Source
from streamclust.results.summary import thresholds_summary
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.files import PathLike
from streamclust.runtime.sizes import KIB
from streamclust.store.folder import scratch_folder
from streamclust.store.id_table import IdTable

_BYTES_PER_PAIR = 12  # the table of scores, and two selections from it
_BYTES_PER_RECORD = 2 * KIB  # on average: it bounds the time that a sample of giants takes


class ThresholdsOptions(Resources, Reading, Scoring, total=False):
    pass


@dataclass(frozen=True)
class Suggestion:
    score: list[float]  # to pass to `cluster`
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
    if sample < 3 or seed < 0:
        raise UsageError("--sample must be at least 3, and --seed at least 0")
    source = SequenceInput(inputs, options)
    tables = [] if labels is None else [Source(labels, label_encoding or options.get("encoding"))]
    job = Job(options, [*source.paths, *(each.path for each in tables)])
    accountant = Accountant(DEFAULT_BLOCK_SIZE)
    with ExitStack() as stack:
        line = accountant.line("sampling", "b_n", "read the input")
        records = stack.enter_context(source.open(job.cap, accountant, line, None))
        criterion = criterion_of("score", [], cast(Matching, options), records)
        comparer = job.comparer(criterion, records.expected_residues() ** 2)
        measure, table = comparer.measure, _BYTES_PER_PAIR * sample**2
        context = stack.enter_context(
            job.running(accountant, "hdf5", comparer, [records, *tables], table)
        )
        with context.progress.stage("sampling", records.expected_count):
            pieces = context.progress.counting(records.read(None))
            drawn = draw_sample(pieces, sample, _BYTES_PER_RECORD * sample, seed)
        classes = None
        if tables:
            joining = accountant.line("labels", "labels", "read them, and join them by ID")
            rows = IdTable(
                stack.enter_context(scratch_folder(None, "hdf5")), context.plan.share, joining
            )
            drawn, classes = _labelled(drawn, Labels(tables[0], label_column, rows, joining))
        if len(drawn) < 3:
            raise InputError("choosing thresholds takes at least 3 records")
        search, order = Search(measure, context), np.arange(len(drawn))
        side = measure.prepare(drawn.ragged["data"], order, 0 * order)
        with context.progress.stage("comparing", lambda: len(order) ** 2):
            scores = all_pairs(search, side)
            first = (
                above_background(scores) if classes is None else between_classes(scores, classes)
            )
            levels = advise(search, side, scores, first, records.count)
        stats = {
            "records": records.count,
            "rejected": records.rejected,
            "sample": len(drawn),
            "classes": None if classes is None else len(set(classes)),
            "levels": [level._asdict() for level in levels],
            **asdict(criterion.scheme),
            "comparisons": len(drawn) * (len(drawn) - 1) // 2 + search.pairs,
            **job.figures(context, measure, 1),
        }
    job.save_stats(stats)
    score = [level.threshold for level in levels]
    names = (*Scoring.__annotations__, *Reading.__annotations__)
    kept = {
        n: v for n, v in options.items() if n in names and isinstance(v, str | int | os.PathLike)
    }
    flags = flags_of({"score": score, **kept})
    command = [
        "streamclust",
        "cluster",
        *(os.fspath(s.path) for s in records.sources),
        "-o",
        "clusters",
    ]
    return Suggestion(score, shlex.join([*command, *flags]), stats)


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
