"""FGKA, IGKA and HGKA: one genetic algorithm, at three costs."""

import numpy as np

from streamclust.arrays import Array
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.history import History, Snapshot
from streamclust.genetic.partition import Partition
from streamclust.genetic.population import Population
from streamclust.genetic.settings import Settings

POPULATION, GENERATIONS, MUTATION = 50, 100, 0.0005
CONTEST_PERIOD = 15

_FIRST_CONTEST = 5  # the first steps from random strings say nothing about the later ones


def fitness(twcvs: Array, legality: Array, largest_twcv: float) -> Array:
    legal, values = legality == 1, 1.5 * largest_twcv - twcvs
    return np.where(legal, values, legality * (values[legal].min() if legal.any() else 1))


def select(fitnesses: Array, fractions: Array) -> tuple[Array, Array]:
    """Proportional selection, as copies to make: the chosen stay, and replace the unchosen."""
    wheel, strings = fitnesses.cumsum(), np.arange(len(fitnesses))
    chosen = wheel[:-1].searchsorted(fractions * wheel[-1], "right")
    times = np.bincount(chosen, minlength=len(strings))
    return strings.repeat((times - 1).clip(min=0)), strings[times == 0]


class _Schedule:
    """How many strings are recomputed from scratch in each generation: all in FGKA, none in IGKA.

    HGKA times both in one generation, each on half of the strings, and goes on with the faster.
    """

    def __init__(self, variant: str, strings: Population) -> None:
        self._strings, self._is_hybrid = strings, variant == "hgka" and strings.size > 1
        self._afresh = strings.size if variant == "fgka" else 0

    def afresh(self, generation: int) -> int:
        size, half, seconds = self._strings.size, self._strings.size // 2, self._strings.seconds
        if self._is_hybrid and self._afresh == half:
            self._afresh = 0 if seconds[True] / (size - half) < seconds[False] / half else size
        if self._is_hybrid and generation % CONTEST_PERIOD == _FIRST_CONTEST:
            self._afresh = half
            seconds.update({False: 0.0, True: 0.0})
        return self._afresh


def evolve(variant: str, data: Dataset, settings: Settings, history: History) -> Partition:
    size, generations = settings.population or POPULATION, settings.generations or GENERATIONS
    rate = MUTATION if settings.mutation is None else settings.mutation
    random = np.random.default_rng(settings.seed)
    best, largest = np.inf, 0.0
    history.expect(generations)
    with Population(
        data, size, settings.clusters, settings.bounds and variant != "fgka"
    ) as strings:

        def observe() -> Array:
            nonlocal best, largest
            twcvs, legality = strings.twcvs, strings.filled / settings.clusters
            largest, legal = max(largest, twcvs.max()), np.where(legality == 1, twcvs, np.inf)
            if legal.min() < best:
                best = legal.min()
                strings.keep(int(legal.argmin()))
            return fitness(twcvs, legality, largest)

        def record(operator: str) -> None:
            state: dict[str, object] = {
                "random": random.bit_generator.state,
                "largest": float(largest),
            }
            state |= {"best": float(best)} if best < np.inf else {}
            history.add(float(min(best, largest)), operator, Snapshot(strings.saved, state))

        if history.generations:
            strings.restore(history.saved_strings())
            best, largest = history.state.get("best", best), history.state["largest"]
            random.bit_generator.state = history.state["random"]
            fitnesses = observe()
        else:
            strings.randomise(random.integers(2**64, dtype=np.uint64))
            fitnesses = observe()
            record("random")
        schedule = _Schedule(variant, strings)
        for generation in range(len(history.generations) - 1, generations):
            afresh = schedule.afresh(generation)
            strings.copy(*select(fitnesses, random.random(size)))
            strings.mutate(rate, random.integers(2**64, dtype=np.uint64), afresh)
            strings.step(afresh)
            fitnesses = observe()
            record({0: "igka", size: "fgka"}.get(afresh, "both"))

        result = Partition(data, settings.clusters)
        result.adopt(strings, size if best < np.inf else int(strings.twcvs.argmin()))
    result.fill_empty_clusters()
    return result
