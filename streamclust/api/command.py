"""One command's run: its cap, its accountant, its threads, and the figures at its end."""

import json
import operator
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from streamclust.api.options import Running, Size, check_choice, optional_size
from streamclust.errors import UsageError
from streamclust.measures.criterion import Comparer, Criterion, load_comparer
from streamclust.measures.engines import ENGINES
from streamclust.readers.records import Records
from streamclust.readers.source import Source
from streamclust.runtime import system
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.context import Context
from streamclust.runtime.dask_executor import DaskExecutor, connect
from streamclust.runtime.executor import Executor
from streamclust.runtime.files import (
    STANDARD_STREAM,
    PathLike,
    check_output,
    is_stream,
    write_output,
)
from streamclust.runtime.memory import Cap, Needs, plan_memory
from streamclust.runtime.progress import Progress
from streamclust.store.containers import load_container

_NOTHING = Needs()


class Command:
    def __init__(
        self,
        options: Running,
        protected: Sequence[PathLike] = (),
        outputs: Sequence[PathLike] = (),
    ) -> None:
        """`protected` is what the command reads or keeps, and no output may replace."""
        self._started = time.perf_counter()
        self._buffer = optional_size(cast(Size | None, options.get("buffer")), "--buffer")
        threads = options.get("threads")
        self._threads, self._stats = threads and operator.index(threads), options.get("stats")
        self._engine, self._progress = options.get("engine", "auto"), options.get("progress", False)
        check_choice(self._engine, ENGINES, "--engine")
        if list(protected).count(STANDARD_STREAM) > 1:
            raise UsageError("standard input can be read only once")
        if self._stats == STANDARD_STREAM and STANDARD_STREAM in outputs:
            raise UsageError("the result and --stats cannot both go to standard output")
        for output in outputs:
            check_output(output, protected)
        check_output(self._stats, [*protected, *outputs])
        if self._threads is not None and self._threads < 1:
            raise UsageError("--threads must be at least 1")
        self._scheduler = cast(str | None, options.get("scheduler"))
        self._client = options.get("client")
        if self._scheduler and self._client is not None:
            raise UsageError("give either `scheduler` or `client`")
        self.is_distributed = bool(self._scheduler) or self._client is not None
        # Files for Dask workers go beside this.
        self.beside = next((Path(output) for output in outputs if not is_stream(output)), Path("-"))
        self.cap = Cap.of(optional_size(options.get("memory"), "--memory"))

    def comparer(self, criterion: Criterion, cells: float) -> Comparer:
        return load_comparer(criterion, self.cap, self._engine, cells)

    @contextmanager
    def running(
        self,
        accountant: Accountant,
        store_format: str,
        comparer: Comparer | None = None,
        inputs: Sequence[Records | Source] = (),
        reserved: Needs = _NOTHING,
    ) -> Iterator[Context]:
        load_container(store_format)
        progress = Progress(self._progress)
        needs = reserved + Needs(fixed=sum(reader.memory for reader in inputs))
        needs += comparer.needs if comparer else Needs()
        with ExitStack() as stack:
            client = connect(self._scheduler, self._client, stack) if self.is_distributed else None
            plan = plan_memory(self.cap, needs, accountant.block_size, self._buffer, self._threads)
            plan = replace(plan, working_memory=comparer.working_memory) if comparer else plan
            if client is None:
                executor = stack.enter_context(closing(Executor(plan.threads)))
            else:
                executor = DaskExecutor(
                    plan.threads, client, self.beside.resolve().parent, accountant, 3 * plan.share
                )
                stack.enter_context(closing(executor)).check_workers()
            accountant.code_was_loaded()
            yield Context(plan, accountant, executor, progress)

    def figures(self, context: Context, engine: str, case: int) -> dict[str, Any]:
        return {
            "seconds": round(time.perf_counter() - self._started, 3),
            "peak_memory": system.peak_memory(),
            "memory": self.cap.size,
            "buffer": context.plan.buffer,
            "threads": context.plan.threads,
            **({"workers": context.executor.slots} if self.is_distributed else {}),
            "engine": engine,
            "io": context.accountant.report(case),
        }

    def save_stats(self, stats: object) -> None:
        if self._stats is not None:
            write_output(self._stats, [json.dumps(stats, indent=2).encode(), b"\n"], Line(1))
