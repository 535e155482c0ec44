"""`classify` and `nnc`: each query's nearest training record."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Unpack

from streamclust.api.command import Command
from streamclust.api.inputs import Input, input_of
from streamclust.api.options import (
    DEFAULT_BLOCK_SIZE,
    Distributing,
    Inputs,
    Labelling,
    LayoutOptions,
    Matching,
    ReadingOptions,
    Resources,
    RowOptions,
    Size,
    block_size_of,
    check_choice,
    check_keywords,
    chosen_measure,
    thresholds_of,
)
from streamclust.batch import Batch
from streamclust.errors import UsageError
from streamclust.leaders.classifier import METHODS, Classifier
from streamclust.leaders.search import Search
from streamclust.leaders.training import PHASE, RawTraining, StoredTraining
from streamclust.measures.criterion import Criterion
from streamclust.readers.labels import Labels
from streamclust.readers.records import REJECTIONS_HEADER, Records
from streamclust.readers.source import Source
from streamclust.results.evaluation import Evaluation
from streamclust.results.matches_table import MatchesTable, matched
from streamclust.results.summary import classification_summary
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.files import PathLike, check_output, is_stream, write_output
from streamclust.store.folder import PartFolder, scratch_folder
from streamclust.store.manifest import is_kmeans
from streamclust.store.runs import Sorter
from streamclust.store.writer import open_finished, own_paths

Training = StoredTraining | RawTraining


class ClassifyOptions(
    Resources, Distributing, ReadingOptions, LayoutOptions, Labelling, total=False
):
    alphabet: str | None


class NncOptions(
    Resources, Distributing, ReadingOptions, Labelling, Matching, RowOptions, total=False
):
    pass


@dataclass(frozen=True)
class Classification:
    """What `classify` or `nnc` wrote, and its figures."""

    output: PathLike
    stats: dict[str, Any]

    @property
    def accuracy(self) -> float | None:
        """From 0 to 1, over the queries that have a true label."""
        return self.stats.get("accuracy")

    def summary(self) -> str:
        """What the command prints when it ends."""
        where = "above" if is_stream(self.output) else _rejections_path(self.output)
        return classification_summary(self.stats, where)


def classify(
    store: PathLike,
    queries: Inputs,
    output: PathLike,
    *,
    method: str | None = None,
    **options: Unpack[ClassifyOptions],
) -> Classification:
    """Find each query's nearest record in a store, and write a table of them to `output`.

    The keywords are the options of `streamclust classify`.
    """
    check_keywords(options, ClassifyOptions)
    check_choice(method, METHODS, "--method")
    path = Path(store)
    manifest = open_finished(path)
    if is_kmeans(manifest.parameters):
        if method not in (None, "leader"):
            raise UsageError(
                f"{path} was made by kmeans, so queries go to its nearest centre; drop --method"
            )
        method = "leader"
    has_members = manifest.parameters["keep"] != "prototypes"
    method = method or ("nnc" if has_members else "subleader")
    if METHODS[method].members and not has_members:
        raise UsageError(f"--method {method} needs members; {path} was made with --keep prototypes")
    criterion = Criterion.from_parameters(manifest.parameters)
    asked = input_of(queries, options, criterion.measure)
    with _Testing(asked, output, options, manifest.block_size, own_paths(path)) as testing:
        testing.open_queries(manifest.parameters, criterion)
        search = testing.start(criterion, manifest.levels[0].nbytes, manifest.store_format)
        parts = PartFolder(path, manifest.store_format)
        training = StoredTraining(parts, manifest, METHODS[method], search.context)
        return testing.run(method, training, search, next(iter(criterion.thresholds), None))


def nnc(
    train: Inputs,
    queries: Inputs,
    output: PathLike,
    *,
    score: float | str | None = None,
    identity: float | str | None = None,
    distance: float | str | None = None,
    block_size: Size | None = None,
    **options: Unpack[NncOptions],
) -> Classification:
    """Find each query's nearest record in `train`, with no store, and write a table to `output`.

    The keywords are the options of `streamclust nnc`. `ids` selects among the queries.
    """
    check_keywords(options, NncOptions)
    measures = {"score": score, "identity": identity, "distance": distance}
    has_threshold = any(value is not None for value in measures.values())
    chosen, given = chosen_measure(**measures) if has_threshold else (None, 0)
    source = input_of(train, {**options, "ids": None}, chosen)
    measure = chosen or source.measure
    thresholds = thresholds_of(measure, given)
    if thresholds[1:]:
        raise UsageError(f"nnc has no levels, so --{measure} takes one value")
    block_size = block_size_of(block_size) or DEFAULT_BLOCK_SIZE
    with _Testing(
        input_of(queries, options, measure), output, options, block_size, source.paths
    ) as testing:
        line = testing.accountant.line(PHASE, "b_n", "read the training records")
        records: Records = testing.enter_context(
            source.open(testing.command.cap, testing.accountant, line, output)
        )
        criterion = source.criterion(measure, thresholds)
        testing.open_queries(source.parameters(), criterion)
        search = testing.start(criterion, records.expected_size(), "hdf5", records)
        training = RawTraining(records, testing.rejections, testing.scratch, search.context, line)
        return testing.run("nnc", training, search, thresholds[0] if has_threshold else None)


def _rejections_path(output: PathLike) -> str:
    return f"{output}.rejected.tsv"


@contextmanager
def _rejections(output: PathLike, scratch: PartFolder) -> Iterator[IO[bytes]]:
    """A table beside the output, if there is anything to list; or else on standard error."""
    with scratch.temporary_file() as table:
        table.write(REJECTIONS_HEADER)
        yield table
        any_rejected, path = table.tell() > len(REJECTIONS_HEADER), Path(_rejections_path(output))
        table.seek(0)
        if is_stream(output):
            if any_rejected:
                shutil.copyfileobj(table, sys.stderr.buffer)
        elif any_rejected:
            write_output(path, table, Line(1))
        else:
            path.unlink(missing_ok=True)


class _Testing(ExitStack):
    """The paper's testing phase, whatever holds the training records."""

    def __init__(
        self,
        queries: Input,
        output: PathLike,
        options: ClassifyOptions | NncOptions,
        block_size: int,
        training_paths: list[PathLike] | list[Path],
    ) -> None:
        super().__init__()
        self._input, self._output, self._options = queries, output, options
        tables = [
            path for path in (options.get("labels"), options.get("truth")) if path is not None
        ]
        if options.get("labels") is None and (tables or options.get("label_column")):
            raise UsageError(
                "--truth and --label-column need --labels, the training records' labels"
            )
        self.command = Command(options, [*self._input.paths, *training_paths, *tables], [output])
        if not is_stream(output):
            check_output(_rejections_path(output), [*self._input.paths, *training_paths, *tables])
        encoding = options.get("label_encoding") or options.get("encoding")
        self._tables = [Source(path, encoding) for path in tables]
        self.accountant = Accountant(block_size)

    def open_queries(self, parameters: dict[str, Any], criterion: Criterion) -> None:
        """They must be like the training records."""
        self._input.follow(parameters)
        line = self.accountant.line(PHASE, "b_m", "read the queries")
        opened = self._input.open(self.command.cap, self.accountant, line, self._output)
        self.queries: Records = self.enter_context(opened)
        self._input.check(criterion)

    def start(
        self, criterion: Criterion, training_size: float, store_format: str, *inputs: Records
    ) -> Search:
        comparer = self.command.comparer(criterion, training_size * self.queries.expected_size())
        self._seeder = next(iter(comparer.seeders), None)  # the first level's finds the most
        readers: list[Records | Source] = [self.queries, *inputs, *self._tables]
        running = self.command.running(self.accountant, store_format, comparer, readers)
        context = self.enter_context(running)
        self.scratch = self.enter_context(scratch_folder(self._output, store_format))
        self.rejections = self.enter_context(_rejections(self._output, self.scratch))
        return Search(comparer, context)

    def run(
        self, method: str, training: Training, search: Search, threshold: float | None
    ) -> Classification:
        context, plan = search.context, search.context.plan
        table = self._table(search, threshold)
        classifier = Classifier(search, self._seeder, training.steps, training.depth)
        batches, scans = plan.batches(self.queries.read(self.rejections)), 0

        def rows() -> Iterator[Batch]:
            nonlocal scans
            for batch in batches:
                scans += 1
                matches = classifier.classify(batch, batches.exhausted)
                yield from matched(batch, matches, training.cluster_numbers(matches.path))
                del batch, matches

        def work() -> float:
            return self.queries.expected_count() * training.pairs_per_query()

        with context.progress.stage(method, work, "" if self._seeder else search.measure.advice):
            line = self.accountant.line("tables", "tables", "write the result")
            write_output(self._output, table.text(rows(), training.depth), line)
        stats: dict[str, Any] = {
            "method": method,
            "measure": search.measure.name,
            "records": self.queries.count,
            "rejected": self.queries.rejected + training.rejected,
            "comparisons": search.pairs,
            "passes": scans,
        }
        stats |= {"threshold": threshold, "passing": table.passing} if threshold is not None else {}
        stats |= {"without_label": table.without_label} if table.labels else {}
        stats |= table.truth[1].figures() if table.truth else {}
        stats |= self.queries.figures() | self.command.figures(
            context, search.measure.engine, training.case
        )
        self.command.save_stats(stats)
        return Classification(self._output, stats)

    def _table(self, search: Search, threshold: float | None) -> MatchesTable:
        plan, column = search.context.plan, self._options.get("label_column")
        reading = self.accountant.line("labels", "labels", "read the tables")
        joining = self.accountant.line("labels", "labels", "join them by ID")
        # A join's sorts overlap each other and the search.
        sorter = Sorter(self.scratch, replace(plan, share=plan.share // 4))
        tables: list[Labels] = []
        for source in self._tables:
            if tables and source.name == self._tables[0].name:
                tables.append(tables[0])
            else:
                labels = Labels(sorter, plan.share // 8, joining)
                tables.append(
                    labels.read(source, column, reading, search.measure.name == "distance")
                )
        truth = (tables[1], Evaluation(sorter, joining)) if tables[1:] else None
        return MatchesTable(search.measure, threshold, tables[0] if tables else None, truth)
