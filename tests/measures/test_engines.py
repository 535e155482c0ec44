"""Both engines against pyopal, pair by pair."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
from scoring_matrices import ScoringMatrix

from streamclust.batch import Ragged
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.pyopal_engine import PyopalEngine
from streamclust.measures.score import ScoreMeasure
from streamclust.measures.vector_engine import VectorEngine
from tests.plain_loops import Scorer
from tests.samples import random_protein, related_proteins

PROTEIN_MATRICES = [
    name
    for name in sorted(ScoringMatrix.BUILTIN_MATRICES)
    if (matrix := ScoringMatrix.from_name(name)).is_integer() and "L" in matrix.alphabet
]


def measure_for(engine, *scoring):
    scheme = ScoringScheme.of("protein", *scoring)
    return ScoreMeasure(scheme, engine(scheme, 50_000))


def side(measure, sequences, first_number=0):
    numbers = np.arange(len(sequences)) + first_number
    return measure.prepare(Ragged.of([s.encode() for s in sequences]), numbers, 0 * numbers)


def check_nearest(engine, records, candidates, scoring=("PAM250", 12, 2)):
    records, candidates = (sorted(s, key=len, reverse=True) for s in (records, candidates))
    measure, scorer = measure_for(engine, *scoring), Scorer(*scoring)
    sides = side(measure, records, len(candidates)), side(measure, candidates)
    best = measure.nearest(*sides, np.array([[0, len(records), 0, len(candidates)]]))
    database = scorer.database(map(scorer.clean, candidates))
    expected = [scorer.nearest(scorer.clean(record), database) for record in records]
    assert list(zip(best.numbers.tolist(), best.closeness.tolist(), strict=True)) == expected
    return best.closeness


@pytest.mark.parametrize("engine", [VectorEngine, PyopalEngine])
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (200, 1), (1, 200), (150, 20), (20, 150)])
@pytest.mark.parametrize("gaps", [(12, 2), (2, 1), (11, 10), (127, 1), (128, 100), (10_000, 3)])
def test_any_shape_and_gap_costs(engine, shape, gaps):
    generator = random.Random(str((shape, gaps)))
    for letters in ("ACDEFGHIKLMNPQRSTVWYBZXUOJ", "WC", "AW"):
        proteins = related_proteins(generator, sum(shape), 300, letters)
        generator.shuffle(proteins)
        check_nearest(engine, proteins[: shape[0]], proteins[shape[0] :], ("PAM250", *gaps))


def test_every_matrix_pairwise_and_against_self():
    generator = random.Random(1)
    assert len(PROTEIN_MATRICES) > 70
    for matrix in PROTEIN_MATRICES:
        proteins = related_proteins(generator, 70, 90, "ACDEFGHIKLMNPQRSTVWY" * 3 + "BZX")
        check_nearest(VectorEngine, proteins[2:], proteins[:2], (matrix, 5, 1))
        measure, scorer = measure_for(VectorEngine, matrix, 5, 1), Scorer(matrix, 5, 1)
        own = [scorer.scores(p, scorer.database([p]))[0] for p in map(scorer.clean, proteins)]
        assert measure.own(side(measure, proteins)).tolist() == own


def test_every_score_around_the_8_bit_limit():
    records = ["W" * 14 + "A" * alanines + tail for alanines in range(14) for tail in ("", "S")] * 4
    scores = check_nearest(VectorEngine, records, ["W" * 14 + "A" * 20])
    assert set(range(250, 260)) <= set(scores)


@pytest.mark.parametrize("engine", [VectorEngine, PyopalEngine])
def test_scores_past_16_bits_in_full_lanes_and_alone(engine):
    records = ["W" * length for length in (*range(1925, 1930), *range(3835, 3865))]
    scores = check_nearest(engine, records, ["W" * 3900])
    assert {17 * 1927, 17 * 1928, 65_535, 65_535 + 17} <= set(scores)


def test_sequences_too_long_for_a_tile():
    generator = random.Random(2)
    giant = random_protein(generator, 9000)
    pieces = [giant[start : start + 150] for start in range(0, 9000, 100)]
    check_nearest(VectorEngine, [*pieces, giant[:4000] + giant[4300:]], [giant, pieces[3]])


def test_more_pairs_than_a_tile_holds():
    peptides = related_proteins(random.Random(3), 1500, 12)
    check_nearest(VectorEngine, peptides[:1200], peptides[1200:])


@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+ssse3"), ("generic", "")])
def test_narrower_vectors(cpu, features):
    from streamclust.measures.kernels.vectors import VECTOR_BYTES

    if features and VECTOR_BYTES < 32:
        pytest.skip("this CPU has no AVX2")
    script = f"""
from streamclust.measures.kernels.vectors import VECTOR_BYTES
from tests.measures.test_engines import *
assert VECTOR_BYTES == {32 if features else 16}
for shape in (3, 2), (150, 20), (20, 150):
    test_any_shape_and_gap_costs(VectorEngine, shape, (3, 1))
check_nearest(VectorEngine, ["W" * 2000 + "AC" * 30 + "W" * 9], ["W" * 2100])
"""
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
