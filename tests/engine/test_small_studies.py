"""Estimates from few rows, few units or few of a class."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict

from featsieve.errors import SearchError
from tests.engine.samples import generated, run, table_of
from tests.engine.test_structure import in_time


def given(*subset):
    return {"search": {"name": "given", "subsets": [list(subset)]}}


def codes(result):
    return {finding.code for finding in result.findings}


def test_small_folds_are_pooled():
    X, y = generated(12, 3, classes=0)
    found = run(table_of(X, y), criterion="linear", **given(0, 1), validation={"folds": 5}).validation
    predicted = cross_val_predict(LinearRegression(), X[:, :2], y, cv=KFold(5, shuffle=True, random_state=0))
    assert (found.pooled, found.score) == (True, pytest.approx(r2_score(y, predicted)))
    assert found.baseline == pytest.approx(0)


def test_a_balanced_study_has_a_baseline_of_one_half():
    patients = np.arange(128) // 8
    X = np.random.default_rng(0).normal(size=(16, 4))[patients] + np.random.default_rng(1).normal(size=(128, 4)) / 3
    result = run(table_of(X, patients % 2, patients), criterion="knn", search="sfs", size=2, validation=True)
    assert result.validation.baseline == pytest.approx(0.5, abs=0.02)
    assert "chance" in codes(result)


def test_two_positives_that_are_never_found_score_one_half():
    X, _ = generated(500, 3)
    found = run(table_of(X, np.arange(500) % 250 == 7), criterion="knn", **given(0, 1), validation=True).validation
    assert (found.scoring, found.score, found.recall["True"]) == ("balanced_accuracy", 0.5, 0)


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "roc_auc"])
def test_a_stray_label_changes_little(scoring):
    X, y = generated(400, 4)
    spec = {"criterion": {"name": "lda", "scoring": scoring}, **given(0, 1, 2), "validation": True}
    clean = run(table_of(X, y), **spec).validation
    found = run(table_of(np.vstack([X, X.mean(axis=0)]), np.append(y, 2)), **spec).validation
    assert found.scoring == clean.scoring
    assert found.interval == pytest.approx(clean.interval, abs=0.03)


def test_the_included_features_are_scored_alone():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    table = table_of(X, X[:, 0] + X[:, 1] + random.normal(size=300))
    spec = {"criterion": "linear", "validation": True}
    alone = run(table, **given(0), **spec).validation
    adds, idle = (run(table, **given(0, other), include=[0], **spec) for other in (1, 2))
    assert (alone.included_only, adds.validation.included_only) == (None, pytest.approx(alone.score))
    assert adds.validation.beyond_included.gain == pytest.approx(adds.validation.score - alone.score)
    assert (adds.validation.beyond_included.clear, idle.validation.beyond_included.clear) == (True, False)


def test_j_pools_its_folds_where_one_has_no_score():
    X, _ = generated(160, 3)
    patients = np.arange(160) // 20
    X[:, 0] += 100 * (patients < 3)
    result = run(table_of(X, patients < 3, patients), criterion={"name": "lda", "scoring": "roc_auc"}, **given(0))
    assert result.score == 1


def test_when_nothing_can_be_scored_the_message_names_the_fold_the_class_and_the_way_out():
    X, _ = generated()
    table = in_time(table_of(X, np.where(np.arange(120) < 90, "sound", "worn")), np.arange(120))
    with pytest.raises(SearchError, match=r"fold 5 of 5 have none of class 'sound'.*`cv\.kind`"):
        run(table, criterion={"name": "lda", "scoring": "roc_auc"}, **given(0))


def test_weights_that_are_mostly_zero_leave_j_and_the_estimate_to_the_other_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    counts = np.arange(200) % 17 == 0
    y = np.where(counts, 3 * X[:, 0], 0) + random.normal(size=200) / 10
    result = run(table_of(X, y, weights=1.0 * counts), criterion="linear", **given(0), validation=True)
    assert (result.validation.rows, result.validation.pooled) == (12, True)
    assert min(result.score, result.validation.score) > 0.9


def test_a_few_errors_in_one_fold_do_not_make_a_good_score_chance():
    y = 1 * (np.arange(72) % 3 == 0)
    X = (10.0 * y + np.random.default_rng(0).normal(size=72))[:, None]
    _, test = next(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    X[test[:2]] = 10 - X[test[:2]]
    result = run(table_of(X, y), criterion={"name": "lda", "scoring": "accuracy"}, **given(0), validation={"folds": 5})
    assert result.validation.score == pytest.approx(1 - 2 / 15 / 5)
    assert result.validation.interval[0] > 0.75
