"""A run's record of its generations, which it commits now and then so that it can be resumed."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from streamclust.batch import Batch
from streamclust.runtime.context import Context
from streamclust.store.part import Part
from streamclust.store.writer import StoreWriter

Strings = Callable[[], Iterable[Batch]]  # of labels, with a rising field "string"


class Snapshot(NamedTuple):
    """All that a method needs to go on after a generation."""

    strings: Strings
    state: dict[str, Any]


class History:
    """`generations` are those of the K in hand; `tried` and `kept` those that are done."""

    def __init__(self, context: Context, store: StoreWriter | None) -> None:
        self._context, self._store, self._last = context, store, time.perf_counter()
        self._line = context.accountant.line("k-means", "checkpoints", "the labels, at a commit")
        saved = store.manifest.progress if store else {}
        self.generations: list[dict[str, Any]] = saved.get("generations", [])
        self.tried: list[dict[str, float]] = saved.get("tried", [])
        self.kept: dict[str, Any] = saved.get("kept", {})
        self.state: dict[str, Any] = saved.get("state", {})
        self.resumed = bool(saved)
        self._kept_strings: Strings | None = None  # if they are still to be saved

    @property
    def _parts(self) -> list[Part]:
        """The strings of the K in hand, and after them any that are kept."""
        return self._store.manifest.levels[0].checkpoint if self._store else []

    def saved_strings(self, kept: bool = False) -> Iterator[Batch]:
        assert self._store
        parts = self._parts[kept : kept + 1]
        return self._store.parts.scan_all(parts, self._line, self._context.plan.piece)

    def count(self, operator: str) -> int:
        return sum(generation["operator"] == operator for generation in self.generations)

    def expect(self, generations: int) -> None:
        self._context.progress.expect(generations)

    def begin(self) -> None:
        self._last = time.perf_counter()

    def add(self, twcv: float, operator: str, snapshot: Snapshot | None) -> None:
        """A method's last generation has no snapshot: going on from it would add another."""
        seconds = round(time.perf_counter() - self._last, 6)
        self.generations.append({"twcv": twcv, "seconds": seconds, "operator": operator})
        self._context.progress.advance(1)
        if self._store and snapshot:
            self._store.commit_if_due(lambda: self._save(snapshot))
        self.begin()

    def finish(self, count: int, kept: Strings | None) -> None:
        """The K in hand is done. `kept` gives its labels if it is the best so far."""
        if kept:
            self.kept, self._kept_strings = {"k": count, "generations": self.generations}, kept
        self.generations = []

    def _save(self, snapshot: Snapshot) -> None:
        assert self._store
        manifest, write = self._store.manifest, self._store.parts.write
        name = f"prototypes/level-1/checkpoint-{len(self.tried)}-{len(self.generations)}"
        fresh = [write(name, snapshot.strings(), "string", self._line)]
        if self._kept_strings:
            fresh.append(write(f"{name}-kept", self._kept_strings(), "string", self._line))
        self._parts[: len(fresh)], self._kept_strings = fresh, None
        names = ("generations", "tried", "kept")
        manifest.progress = {name: getattr(self, name) for name in names} | {
            "state": snapshot.state
        }
