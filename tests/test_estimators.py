import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import streamclust
from streamclust import GeneticKMeans, LeadersSubleaders, NearestPrototypeClassifier
from streamclust.synthetic import Families
from tests import plain_rows as plain


@parametrize_with_checks([GeneticKMeans(), LeadersSubleaders(), NearestPrototypeClassifier()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_kmeans_is_the_function_s():
    rows = plain.blobs(200, 4)
    pipeline = clone(make_pipeline(StandardScaler(), GeneticKMeans(5, random_state=3))).fit(rows)
    expected = streamclust.kmeans(StandardScaler().fit_transform(rows), k=5, seed=3)
    np.testing.assert_array_equal(pipeline.predict(rows), expected.labels)
    assert pipeline[-1].inertia_ == expected.twcv == pytest.approx(-pipeline.score(rows))


def test_leaders_are_the_plain_loop_s():
    rows = plain.blobs(200, 4)
    fitted = pickle.loads(pickle.dumps(LeadersSubleaders([2, 0.8]).fit(rows)))
    expected = plain.leaders_of(plain.distances(rows, rows), [2, 0.8])
    np.testing.assert_array_equal(fitted.leader_indices_.T, expected)
    assert fitted.labels_.tolist() == plain.by_first_row(expected[0])
    nearest = plain.distances(rows, rows[np.unique(expected[0])]).argmin(axis=1)
    np.testing.assert_array_equal(fitted.predict(rows), nearest)


@pytest.mark.parametrize("options", [{"min_alignment_score": [200, 400]}, {"identity": 0.5}])
def test_sequences_are_classified_in_cross_validation(options):
    proteins = list(Families(4).proteins(120))
    samples, classes = [p.residues for p in proteins], [str(p.family) for p in proteins]
    assert (
        cross_val_score(NearestPrototypeClassifier(**options), samples, classes, cv=3).min() > 0.9
    )


def test_a_sample_that_cannot_be_used_is_an_error():
    with pytest.raises(ValueError, match="sample 1 cannot be used: its values are all the same"):
        LeadersSubleaders(0.5, metric="correlation").fit([[1, 2, 3], [2, 2, 2]])
