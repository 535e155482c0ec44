"""The traceback-free alignment against a plain one."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

from streamclust.batch import Ragged
from streamclust.measures.aligner import Aligner
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.identity import IdentityMeasure
from streamclust.measures.seeder import Seeder
from tests import plain_identity
from tests.plain_loops import Scorer
from tests.samples import random_protein, related_proteins


def compare(pairs, by_identity=True, band_for=None, gaps=(None, None), **conditions):
    scheme = ScoringScheme.of("protein", None, *gaps, "identity")
    aligner = Aligner(scheme, 100_000, by_identity, **conditions)
    measure, rows = IdentityMeasure(scheme, aligner, 100_000), np.arange(len(pairs))
    a, b = (
        measure.prepare(Ragged.of([s.encode() for s in side]), rows, rows)
        for side in zip(*pairs, strict=True)
    )
    band = [Seeder(measure, aligner, band_for, 100_000).banding] if band_for else []
    return aligner.compare(a, rows, b, rows, *band).tolist()


def random_pairs(seed, letters):
    generator = random.Random(seed)
    families = (related_proteins(generator, 4, 70, letters) for _ in range(25))
    return [tuple(generator.sample(family, 2)) for family in families]


@pytest.mark.parametrize("coverage", [0, 0.6, 0.9])
@pytest.mark.parametrize("letters", ["ACDEFGHIKLMNPQRSTVWYXUO", "LIV", "AS"])
def test_identity_is_the_most_among_the_best_alignments(coverage, letters):
    pairs = random_pairs(str(coverage), letters)
    expected = [plain_identity.identity(*pair, coverage, min_score=30) for pair in pairs]
    found = compare(pairs, coverage=coverage, min_score=30)
    assert [f if f >= 0 else None for f in found] == [e and float(e) for e in expected]


@pytest.mark.parametrize("gaps", [(12, 1), (2, 1), (10_000, 100)])
def test_scores_are_pyopal_s(gaps):
    pairs, scorer = random_pairs(1, "ACDEFGHIKLMNPQRSTVWY"), Scorer("BLOSUM62", *gaps)
    expected = [scorer.scores(a, scorer.database([b]))[0] for a, b in pairs]
    assert compare(pairs, by_identity=False, gaps=gaps) == expected


def test_a_band_follows_long_gaps_and_long_sequences():
    generator = random.Random(0)
    titin = random_protein(generator, 35_000)
    short = titin[:300]
    pairs = [
        (titin[:9000] + titin[9200:30_000], titin),
        (short[:100] + short[180:], short),
        (short[:150] + "W" * 20 + short[150:], short),
        (titin[20_000:20_040], titin),
    ]
    assert compare(pairs, band_for=0.9) == [1, 1, 300 / 320, 1]
    assert compare(pairs[:1], band_for=0.9, coverage=0.85) == [1]
    assert compare(pairs[:1], band_for=0.9, coverage=0.86)[0] < 0


def test_narrower_vectors():
    script = """
from tests.measures.test_aligner import *
test_identity_is_the_most_among_the_best_alignments(0.6, "LIV")
test_a_band_follows_long_gaps_and_long_sequences()
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
