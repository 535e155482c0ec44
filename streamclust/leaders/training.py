"""What queries are classified against: a store, or files as they are."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import IO

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import RECORD_OVERHEAD, Batch
from streamclust.leaders.candidates import Candidates, LeaderPath, in_parts
from streamclust.leaders.classifier import Method
from streamclust.leaders.levels import NUMBER, leader_field
from streamclust.readers.records import Records
from streamclust.runtime.accountant import Line
from streamclust.runtime.context import Context
from streamclust.store.folder import PartFolder
from streamclust.store.manifest import Manifest
from streamclust.store.part import Part

PHASE = "testing"


def _again(context: Context) -> Line:
    return context.accountant.line(PHASE, "further scans", "one for each further buffer of queries")


def _footprint(parts: list[Part]) -> int:
    return sum(part.nbytes + RECORD_OVERHEAD * part.rows for part in parts)


class StoredTraining:
    def __init__(
        self, parts: PartFolder, manifest: Manifest, method: Method, context: Context
    ) -> None:
        self._parts, self._levels, self._context = parts, manifest.levels, context
        self._method, self.rejected = method, 0
        self._descent = len(self._levels) if method.levels is None else method.levels
        self.depth = self._descent or len(self._levels)
        self.steps = [*self._prototype_steps(), *([self._member_step()] if method.members else [])]

    def _step(self, parts: list[Part], line: Line, stays: bool) -> Candidates:
        plan = self._context.plan
        read = in_parts(self._parts, parts, plan.piece)
        return Candidates(read, line, _again(self._context), (lambda *_: True) if stays else None)

    def _prototype_steps(self) -> list[Candidates]:
        term = "b_LS" if self._descent > 1 else "b_L"
        line = self._context.accountant.line(PHASE, term, "read the prototypes")
        steps, room = [], self._context.plan.share
        for level in self._levels[: self._descent]:
            room -= _footprint(level.prototypes)
            steps.append(self._step(level.prototypes, line, room >= 0))
        return steps

    def _member_step(self) -> Candidates:
        runs, paper_line = self._levels[-1].runs, self._context.accountant.paper_line
        if not self._descent:
            return self._step(
                runs, paper_line(PHASE, "b_n", "read the training records"), self.case == 1
            )
        term = "b_SLb" if self._descent > 1 else "b_Lb"
        return self._step(runs, paper_line(PHASE, term, "read the selected members"), False)

    @property
    def case(self) -> int:
        size, records = self._levels[0].nbytes, self._levels[0].records
        return 1 if self._context.plan.holds(size, records) else 2

    def pairs_per_query(self) -> float:
        """If all clusters of a level were alike."""
        counts = [1, *(level.clusters for level in self._levels[: self._descent])]
        counts += [self._levels[0].records] * self._method.members
        return sum(below / above for above, below in pairwise(counts))

    def cluster_numbers(self, path: LeaderPath) -> list[Array]:
        """Per level, the rank of each query's leader: how many leaders arrived before it."""
        line = self._context.accountant.line(PHASE, "cluster numbers", "read the prototypes' index")
        numbers = []
        for level, state in enumerate(self._levels[: len(path)], 1):
            leaders, which = np.unique(path[leader_field(level)], return_inverse=True)
            ranks = np.zeros(len(leaders), np.int64)
            for piece in self._parts.scan_all(state.prototypes, line, self._context.plan.piece, []):
                ranks += np.sort(piece.fields[NUMBER]).searchsorted(leaders)
            numbers.append(ranks[which])
        return numbers


class RawTraining:
    depth = 0

    def __init__(
        self,
        records: Records,
        rejections: IO[bytes],
        scratch: PartFolder,
        context: Context,
        line: Line,
    ) -> None:
        """`line` is the one that `records` is being read on."""
        self._records, self._rejections = records, rejections
        self._scratch, self._context = scratch, context
        self._spool: list[Part] = []
        self._again = _again(context)
        self.steps = [Candidates(self._read, line, self._again, context.plan.holds)]

    def _read(self, _: LeaderPath, line: Line, last: bool) -> Iterator[Batch]:
        first = line is not self._again
        if first and not last and not self._records.can_be_reread:
            line = self._context.accountant.line(PHASE, "spool", "keep a copy of the piped records")
            self._spool = [self._scratch.spool(self._records.read(self._rejections), NUMBER, line)]
        if self._spool:
            yield from self._scratch.scan_all(self._spool, line, self._context.plan.piece)
        elif first:
            yield from self._records.read(self._rejections)
        else:
            with closing(self._records.again(line)) as again:
                yield from again.read(None)

    @property
    def rejected(self) -> int:
        return self._records.rejected

    @property
    def case(self) -> int:
        return 1 if self._context.plan.holds(self._records.nbytes, self._records.count) else 2

    def pairs_per_query(self) -> float:
        return self._records.expected_count()

    def cluster_numbers(self, path: LeaderPath) -> list[Array]:
        return []
