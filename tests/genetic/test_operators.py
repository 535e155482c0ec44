"""Each operator against its formula."""

import numpy as np
import pytest

import streamclust
from streamclust.batch import Batch
from streamclust.genetic import paper
from streamclust.genetic.dataset import Dataset
from streamclust.genetic.population import Population
from streamclust.packing import pack_dense
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.context import Context
from streamclust.runtime.executor import Executor
from streamclust.runtime.memory import MemoryPlan
from streamclust.runtime.progress import Progress
from streamclust.store.folder import PartFolder
from tests import plain_rows as plain

ROWS = {
    "dense": plain.blobs(300, 5),
    "few rows": plain.blobs(14, 2),  # so that strings are illegal
    "sparse": plain.counts(200, 60) * np.random.default_rng(0).random((200, 60)),
    "long": plain.blobs(9000, 2),
    "offset": 1e7 + plain.blobs(300, 3),
}


def dataset(rows, folder, buffer):
    plan = MemoryPlan(1 << 20, buffer, 1, 1 << 26)
    context = Context(plan, Accountant(512), Executor(1), Progress(False))
    data = Dataset(rows.shape[1], PartFolder(folder / "parts", "hdf5"), context)
    data.load([Batch({"number": np.arange(len(rows))}, {"data": pack_dense(rows)})], 1)
    return data


def strings_of(population):
    blocks = list(population.data.blocks())
    return [
        np.concatenate([population.labels(string, block) for block in blocks])
        for string in range(population.size)
    ]


@pytest.mark.parametrize("afresh", [0, 2, 4])
@pytest.mark.parametrize("buffer", [1 << 20, 1 << 13])
@pytest.mark.parametrize("name", ROWS)
def test_every_operator_follows_its_formula(name, buffer, afresh, tmp_path):
    rows, k, illegal = ROWS[name], 9, 0
    with Population(dataset(rows, tmp_path, buffer), 4, k) as population:

        def check(expected):
            np.testing.assert_array_equal(strings_of(population), expected)
            assert population.filled.tolist() == [len(set(string)) for string in expected]
            assert population.twcvs == pytest.approx([plain.twcv(rows, s) for s in expected], 1e-7)
            return expected

        population.randomise(np.uint64(7))
        strings = check([plain.random_string(len(rows), k, 7, n) for n in range(4)])
        for turn, rate in enumerate([0.001, 0.02, 0.3, 1, 0.02, 0.001, 0.001]):
            population.mutate(rate, np.uint64(turn), afresh)
            strings = check(
                [plain.mutated(rows, s, k, rate, turn, n) for n, s in enumerate(strings)]
            )
            population.step(afresh)
            strings = check([plain.stepped(rows, string, k) for string in strings])
            population.copy(np.array([turn % 4]), np.array([(turn + 1) % 4]))
            strings[(turn + 1) % 4] = strings[turn % 4]
            illegal += sum(len(set(string)) < k for string in strings)
    assert illegal or name != "few rows"


def test_alleles_mutate_independently_at_the_rate():
    hits = np.zeros((300, 5000), bool)
    for string, row in enumerate(hits):
        row[[at for at, _ in plain.mutations(5000, 0.05, 1, string)]] = True
    assert hits.mean() == pytest.approx(0.05, rel=0.02)
    assert (hits[:, 1:] & hits[:, :-1]).mean() == pytest.approx(0.05**2, rel=0.06)


@pytest.mark.parametrize("legalities", [[1, 1, 1, 1], [1, 0.5, 1, 0.25], [0.5, 0.75, 0.5, 0.25]])
def test_fitness_and_selection(legalities):
    twcvs, random = np.array([4.0, 1.0, 9.0, 2.0]), np.random.default_rng(0)
    fitness = paper.fitness(twcvs, np.array(legalities), 10.0)
    assert fitness.tolist() == plain.fitnesses(twcvs, legalities, 10.0)
    drawn = []
    for fractions in random.random((3000, 4)):
        places, (sources, targets) = np.arange(4), paper.select(fitness, fractions)
        places[targets] = sources
        assert places.tolist() == plain.selected(fitness, fractions)
        drawn += places.tolist()
    assert np.bincount(drawn) / len(drawn) == pytest.approx(fitness / fitness.sum(), abs=0.015)


@pytest.mark.parametrize("method", ["fgka", "igka", "hgka"])
def test_the_whole_algorithm_is_the_plain_one(method):
    rows = plain.blobs(90, 2, centres=4)
    expected, illegal = plain.genetic_kmeans(rows, 8, 6, 22, 0.03, seed=3)
    options = {"population": 6, "generations": 22, "mutation": 0.03, "seed": 3}
    result = streamclust.kmeans(rows, k=8, method=method, **options)
    assert illegal
    assert result.labels.tolist() == plain.by_first_row(expected)
    operators = {generation["operator"] for generation in result.stats["generations"][1:]}
    assert "both" in operators if method == "hgka" else operators == {method}
