"""What a method is asked to do, and its record of each generation."""

import time
from dataclasses import dataclass
from typing import Any

from streamclust.runtime.progress import Progress

GENETIC = ("igka", "fgka", "hgka")
METHOD_NAMES = ("memetic", *GENETIC, "lloyd", "som")


@dataclass(frozen=True)
class Settings:
    clusters: int
    seed: int
    population: int | None  # None leaves it to the method
    generations: int | None
    mutation: float | None
    bounds: bool


class History:
    def __init__(self, progress: Progress) -> None:
        self.generations: list[dict[str, Any]] = []
        self._progress, self._last = progress, time.perf_counter()

    def expect(self, generations: int) -> None:
        self._progress.expect(generations)

    def add(self, twcv: float, operator: str) -> None:
        now = time.perf_counter()
        seconds, self._last = now - self._last, now
        self.generations.append({"twcv": twcv, "seconds": round(seconds, 6), "operator": operator})
        self._progress.advance(1)
