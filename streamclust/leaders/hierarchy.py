"""Leaders-Subleaders: one leader pass per level, each on the merged runs of the one above."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from streamclust.batch import Batch, skip
from streamclust.leaders.intake import Intake
from streamclust.leaders.leader_pass import LeaderPass
from streamclust.leaders.levels import run_key
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.runtime.accountant import Line
from streamclust.runtime.memory import Batches
from streamclust.store.part import predict_writing
from streamclust.store.runs import Sorter
from streamclust.store.writer import StoreWriter

KEEP = ("deepest", "all", "prototypes")

COMMIT_SECONDS = 5.0
COMMIT_SPACING = 20  # times as long as the last commit took, so that commits never cost much


@dataclass
class Hierarchy:
    store: StoreWriter
    intake: Intake
    search: Search
    thresholds: Sequence[float]
    keep: str

    def __post_init__(self) -> None:
        self._context, self._levels = self.search.context, self.store.manifest.levels
        self._plan, self._accountant = self._context.plan, self._context.accountant
        self.sorter = Sorter(self.store.parts, self._plan)
        self._in_memory: list[Batch] = []  # the paper's case 1: all records, between levels
        self._next_commit = time.monotonic() + COMMIT_SECONDS
        self.case = 2

    def build(self) -> None:
        """Carries on from wherever the manifest says that the store is."""
        pieces = self.intake.unplaced()
        for level, state in enumerate(self._levels, 1):
            if not state.finished:
                with self._context.progress.stage(f"level {level}"):
                    self._build_level(level, pieces if level == 1 else self._input_of(level))

    def _build_level(self, level: int, pieces: Iterator[Batch]) -> None:
        state = self._levels[level - 1]
        prototypes = Prototypes(self.store, level, self._context)
        threshold, expected = self.thresholds[level - 1], self._expected_records(level)
        leader_pass = LeaderPass(level, threshold, self.search, prototypes, state, expected)
        batches = Batches(pieces, self._plan.share, self._plan.buffer)
        for batch in batches:
            if level == 1:
                self.intake.took(batch)
                self.case = 1 if batches.exhausted and not state.records else 2
            batch = leader_pass.place(batch)
            if self.case == 2 or self._keeps_runs(level):
                self._write_run(level, batch)
            if self.case == 1:
                self._in_memory.append(batch[batch.order_by(run_key(level))])
            del batch
            if not batches.exhausted:
                self._commit_if_due(prototypes)
        prototypes.finish()
        state.finished = True
        if level > 1 and not self._keeps_runs(level - 1):
            self.store.release(self._levels[level - 2].runs)
        if state.runs:
            self._commit_if_due(prototypes)

    def _expected_records(self, level: int) -> Callable[[], int]:
        return self.intake.expected_count if level == 1 else lambda: self._levels[0].records

    def _keeps_runs(self, level: int) -> bool:
        return self.keep == "all" or level == len(self._levels)

    def _write_run(self, level: int, batch: Batch) -> None:
        runs, phase = self._levels[level - 1].runs, f"level {level}"
        if self.keep == "prototypes" and level == len(self._levels):
            folder, batch = "assignments", batch.only(["header"])
            line = self._accountant.line(phase, "assignments", "headers and clusters, no residues")
        else:
            folder = f"level-{level}"
            line = self._accountant.paper_line(phase, "b_n", f"write level {level}")
        pieces = batch.pieces(self._plan.piece, batch.order_by(run_key(level)))
        runs.append(
            self.store.parts.write(f"{folder}/run-{len(runs):05d}", pieces, run_key(level), line)
        )
        predict_writing(runs[-1:], line)

    def _input_of(self, level: int) -> Iterator[Batch]:
        phase = f"level {level}"
        line = self._accountant.paper_line(phase, "b_n", f"read level {level - 1}")
        rounds = self._accountant.line(phase, "merge rounds", "more runs than one merge can take")
        return skip(self.records_of(level - 1, line, rounds), self._levels[level - 1].records)

    def records_of(
        self, level: int, line: Line, rounds: Line, ragged: Sequence[str] | None = None
    ) -> Iterator[Batch]:
        """A finished level's records, cluster by cluster."""
        if self._in_memory:
            batch = self._in_memory.pop()
            return batch.only(ragged or batch.ragged).pieces(self._plan.piece)
        runs = self._levels[level - 1].runs
        return self.sorter.merge(self.store.parts, runs, run_key(level), line, rounds, ragged)

    def _commit_if_due(self, prototypes: Prototypes) -> None:
        start = time.monotonic()
        if start < self._next_commit:
            return
        prototypes.checkpoint()
        self.store.commit()
        now = time.monotonic()
        self._next_commit = now + max(COMMIT_SECONDS, COMMIT_SPACING * (now - start))
