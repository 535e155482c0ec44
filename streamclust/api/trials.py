"""Training and testing each classifier on an experiment's split."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from streamclust.api.classification import classify, nnc
from streamclust.api.clustering import cluster
from streamclust.api.options import (
    Matching,
)
from streamclust.leaders.classifier import METHODS
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.criterion import Criterion
from streamclust.results.paper_tables import Trial
from streamclust.runtime import system
from streamclust.runtime.memory import Cap
from streamclust.store.folder import remove_path

_ROWS_AS_WRITTEN = {"header": True, "id_column": 1, "decimal": "point"}


@dataclass
class Trials:
    halves: tuple[Path, Path]
    store: Path  # made and removed for each trial
    store_format: str
    cap: Cap
    criterion: Criterion
    options: Mapping[str, Any]  # the experiment's, with its engine settled
    labelling: Mapping[str, Any]

    def _resources(self, buffer: int | None) -> dict[str, Any]:
        """What earlier calls left loaded in a host counts against the cap."""
        memory = self.cap.size - max(system.host_memory() - self.cap.baseline, 0)
        names = self.options.keys() & {"threads", "engine", "progress"}
        given = {name: self.options[name] for name in names}
        return given | {"buffer": buffer, "memory": memory if self.cap.chosen else None}

    @property
    def _reading(self) -> dict[str, Any]:
        scheme = self.criterion.scheme
        return (
            {"alphabet": scheme.alphabet} if isinstance(scheme, ScoringScheme) else _ROWS_AS_WRITTEN
        )

    def _comparing(self, thresholds: float | list[float]) -> dict[str, Any]:
        given = {
            name: self.options[name] for name in self.options.keys() & Matching.__annotations__
        }
        scheme = {n: value for n, value in asdict(self.criterion.scheme).items() if n != "width"}
        return given | scheme | self._reading | {self.criterion.measure: thresholds}

    def run(
        self, settings: list[list[float]], block: int | None, buffer: int | None
    ) -> Iterator[dict[str, Any]]:
        """A row for NNC, and for each other method with each of the settings that it can take."""
        train, test = self.halves
        loosest = (max if self.criterion.measure == "distance" else min)(s[0] for s in settings)
        options = self._resources(buffer) | self._comparing(loosest)
        tested = nnc(train, test, os.devnull, block_size=block, **options, **self.labelling)
        yield Trial("nnc", [], buffer, None, tested.stats).row()
        done = set()
        for thresholds, (name, method) in product(settings, METHODS.items()):
            levels = thresholds[: method.levels]
            if len(levels) >= (method.levels or 2) and (name, *levels) not in done:
                done.add((name, *levels))
                yield self._trial(name, levels, block, buffer).row()

    def _trial(
        self, method: str, levels: list[float], block: int | None, buffer: int | None
    ) -> Trial:
        train, test = self.halves
        options = self._resources(buffer) | self._comparing(levels)
        options |= {"store_format": self.store_format, "block_size": block}
        keep = "deepest" if METHODS[method].members else "prototypes"
        trained = cluster(train, self.store, keep=keep, **options)
        options = self._resources(buffer) | self._reading
        tested = classify(trained, test, os.devnull, method=method, **options, **self.labelling)
        remove_path(self.store)
        return Trial(method, levels, buffer, trained.stats, tested.stats)
