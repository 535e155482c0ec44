"""Leaders-Subleaders: one leader pass per level, each on the merged runs of the one above."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from streamclust.batch import Batch, skip
from streamclust.leaders.forecast import Forecast
from streamclust.leaders.intake import Feed
from streamclust.leaders.leader_pass import LeaderPass
from streamclust.leaders.length_order import longest_first
from streamclust.leaders.level_runs import write_run
from streamclust.leaders.levels import run_key
from streamclust.leaders.placers import ExactPlacer, Placer
from streamclust.leaders.prototypes import Prototypes
from streamclust.leaders.search import Search
from streamclust.runtime.accountant import Line
from streamclust.store.runs import Sorter
from streamclust.store.writer import StoreWriter

if TYPE_CHECKING:
    from streamclust.measures.seeder import Seeder

KEEP = ("deepest", "all", "prototypes")

_SORTING_WORK = 0.3  # of reading a record for the length sort, beside placing it by seeds


@dataclass
class Hierarchy:
    store: StoreWriter
    intake: Feed
    search: Search
    seeders: "Sequence[Seeder]"  # one for each level, or none for an exact search
    thresholds: Sequence[float]
    keep: str

    def __post_init__(self) -> None:
        self._context, self._levels = self.search.context, self.store.manifest.levels
        self._plan, self._accountant = self._context.plan, self._context.accountant
        self.sorter = Sorter(self.store.parts, self._plan)
        self._in_memory: list[Batch] = []  # the paper's case 1: all records, between levels
        self.case = 2

    def build(self) -> None:
        """Carries on from wherever the manifest says that the store is."""
        if self._levels[0].finished:
            self.intake.check()
        for level, state in enumerate(self._levels, 1):
            if not state.finished:
                pieces = self._input_of(level) if level > 1 else self.intake.unplaced(self._sorted)
                with self._stage(level):
                    self._build_level(level, pieces)

    def _sorted(self, pieces: Iterator[Batch]) -> Iterator[Batch]:
        line = self._accountant.line("level 1", "length sort", "longest first")
        return longest_first(
            self._context.progress.counting(pieces, _SORTING_WORK),
            self.sorter,
            line,
            self._levels[0].old_records,
        )

    def _stage(self, level: int) -> AbstractContextManager[None]:
        """Seeded search takes about as long for each record; an exact one has its forecast."""
        name, records = f"level {level}", self._expected_records(level)
        if not self.seeders:
            return self._context.progress.stage(name, advice=self.search.measure.advice)
        sorting = _SORTING_WORK if level == 1 and self.intake.by_length else 0
        done = self._levels[level - 1].records
        return self._context.progress.stage(name, lambda: records() * (1 + sorting) - done)

    def _placer(self, level: int, threshold: float) -> Placer:
        context, plan = self._context, self._plan
        if self.seeders:
            from streamclust.leaders.seeded import SeededPlacer

            prototypes = Prototypes(self.store, level, context, plan.piece)
            return SeededPlacer(self.search, level, threshold, prototypes, self.seeders[level - 1])
        state, records = self._levels[level - 1], self._expected_records(level)
        prototypes = Prototypes(self.store, level, context, plan.share)
        forecast = Forecast(context.progress, level, state, records)
        return ExactPlacer(self.search.above(threshold), level, threshold, prototypes, forecast)

    def _build_level(self, level: int, pieces: Iterator[Batch]) -> None:
        state, threshold = self._levels[level - 1], self.thresholds[level - 1]
        placer = self._placer(level, threshold)
        leader_pass = LeaderPass(level, threshold, self.search.measure, placer, state)
        prototypes, batches = placer.prototypes, self._plan.batches(pieces)
        for batch in batches:
            if level == 1:
                self.case = 1 if batches.exhausted and not state.records else 2
            batch = self._place(leader_pass, batch)
            if self.case == 2 or self._keeps_runs(level):
                self._write_run(level, batch, f"{len(state.runs):05d}")
            if self.case == 1:
                self._in_memory.append(batch[batch.order_by(run_key(level))])
            del batch
            if not batches.exhausted:
                self.store.commit_if_due(prototypes.checkpoint)
        prototypes.finish()
        state.finished = True
        if level > 1 and not self._keeps_runs(level - 1):
            self.store.release(self._levels[level - 2].runs)
        if state.runs:
            self.store.commit_if_due(prototypes.checkpoint)

    def _place(self, leader_pass: LeaderPass, batch: Batch) -> Batch:
        """A slow batch goes in stretches. A commit between them takes those so far as a run of
        their own, which lasts only if this process does not."""
        level, state = leader_pass.level, leader_pass.state
        runs, placed, done = len(state.runs), list[Batch](), 0

        def so_far() -> Batch:
            return Batch(Batch.concatenate(placed).fields, batch[:done].ragged)

        def save() -> None:
            line = self._accountant.line(f"level {level}", "checkpoints", "a batch that is slow")
            if level > 1 and not self._levels[level - 2].runs:  # it has never left memory
                self._write_run(level - 1, batch, "00000", line)
            self._write_run(level, so_far(), f"{runs:05d}-{state.records}", line)
            leader_pass.placer.prototypes.checkpoint()

        while done < len(batch):
            if done:
                self.store.commit_if_due(save)
                del state.runs[runs:]
            stretch = batch[done : done + leader_pass.placer.affordable(batch[done:], state)]
            if level == 1:
                self.intake.took(stretch)
            placed.append(leader_pass.place(stretch).only([]))
            done += len(stretch)
        return so_far()

    def _expected_records(self, level: int) -> Callable[[], int]:
        return self.intake.expected_count if level == 1 else lambda: self._levels[0].records

    def _keeps_runs(self, level: int) -> bool:
        return self.keep == "all" or level == len(self._levels)

    def _write_run(self, level: int, batch: Batch, serial: str, payer: Line | None = None) -> None:
        write_run(self.store, self._context, level, batch, serial, payer)

    def _input_of(self, level: int) -> Iterator[Batch]:
        phase = f"level {level}"
        line = self._accountant.paper_line(phase, "b_n", f"read level {level - 1}")
        rounds = self._accountant.line(phase, "merge rounds", "more runs than one merge can take")
        above, state = self._levels[level - 2 : level]
        pieces = self.records_of(level - 1, line, rounds, first_run=above.old_runs)
        return skip(pieces, state.records - state.old_records)

    def records_of(
        self,
        level: int,
        line: Line,
        rounds: Line,
        ragged: Sequence[str] | None = None,
        first_run: int = 0,
    ) -> Iterator[Batch]:
        """A finished level's records, cluster by cluster."""
        if self._in_memory:
            batch = self._in_memory.pop()
            return batch.only(ragged or batch.ragged).pieces(self._plan.piece)
        if not (runs := self._levels[level - 1].runs[first_run:]):
            return iter(())
        return self.sorter.merge(self.store.parts, runs, run_key(level), line, rounds, ragged)
