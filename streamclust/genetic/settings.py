"""What a method is asked to do."""

from dataclasses import dataclass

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
