"""Scores on the bundled data sets, so that a clone without the public data still notices a change in J."""

import pytest
from sklearn.datasets import load_breast_cancer, load_wine

from tests.engine.samples import score, table_of

PINNED = [
    ("scatter", 2.463276107, 6.597499874),
    ("divergence", 9.527255374, 28.64059487),
    ("mahalanobis", 4.909235687, 17.38510697),
    ("bhattacharyya", 0.7044767994, 2.351126711),
    ("jeffries_matusita", 0.7278350566, 1.170124082),
    ("knn", 0.9596025462, 0.9385714286),
    ("lda", 0.9525384257, 0.9273015873),
    ("naive_bayes", 0.9578481602, 0.9382539683),
    ("logistic", 0.9578326347, 0.9326984127),
    ("svm", 0.970128862, 0.9441269841),
]


@pytest.mark.parametrize(("criterion", "on_wdbc", "on_wine"), PINNED)
def test_scores_on_the_bundled_sets(criterion, on_wdbc, on_wine):
    wdbc, wine = table_of(*load_breast_cancer(return_X_y=True)), table_of(*load_wine(return_X_y=True))
    assert score(wdbc, criterion, [1, 7, 20, 27]) == pytest.approx(on_wdbc, rel=1e-8)
    assert score(wine, criterion, [0, 6, 9]) == pytest.approx(on_wine, rel=1e-8)
