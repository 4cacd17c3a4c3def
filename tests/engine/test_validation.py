"""Held-out scores, and what the result says of each chosen feature."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit

from featsieve.errors import SpecError
from tests.engine.samples import MADELON_RELEVANT, generated, public, run, score, table_of


@pytest.mark.parametrize("kind", ["stratified", "group", "time", None])
def test_each_fold_repeats_the_selection_on_its_training_rows(kind):
    X, y = generated(240, classes=3)
    groups = np.arange(240) // 8 if kind == "group" else None
    criterion = {"name": "lda", "cv": {"kind": kind}, "scoring": "accuracy"} if kind else "scatter"
    spec = {"criterion": criterion, "search": "sfs", "size": 3}
    found = run(table_of(X, y, groups), validation={"folds": 4}, **spec).validation
    splitter = StratifiedGroupKFold if kind == "group" else StratifiedKFold
    outer = TimeSeriesSplit(4) if kind == "time" else splitter(4, shuffle=True, random_state=0)
    confusion, chosen = 0, np.zeros((4, 8))
    for place, (train, test) in enumerate(outer.split(X, y, groups)):
        inner = run(table_of(X[train], y[train], None if groups is None else groups[train]), **spec)
        model = LinearDiscriminantAnalysis().fit(X[train][:, inner.indices], y[train])
        predicted, fold = model.predict(X[test][:, inner.indices]), found.folds[place]
        assert (fold.features, fold.score) == (inner.features, pytest.approx(np.mean(predicted == y[test])))
        assert fold.all_features == pytest.approx(model.fit(X[train], y[train]).score(X[test], y[test]))
        confusion += confusion_matrix(y[test], predicted)
        chosen[place, inner.indices] = 1
    assert found.confusion == confusion.tolist()
    assert list(found.recall.values()) == pytest.approx(confusion.diagonal() / confusion.sum(axis=1))
    assert found.score == pytest.approx(np.mean([fold.score for fold in found.folds]))
    assert found.stability == pytest.approx(1 - chosen.var(axis=0, ddof=1).mean() / (3 / 8 * 5 / 8))
    assert found.frequency == {f"f{index}": share for index, share in enumerate(chosen.mean(axis=0)) if share}
    assert found.baseline == pytest.approx(1 / 3, abs=0.06)


def test_pure_noise_flatters_j_but_not_the_validation():
    X, y = np.random.default_rng(0).normal(size=(120, 1000)), np.arange(120) % 2
    result = run(table_of(X, y), criterion="lda", search="sfs", size=10, validation={"repeats": 2})
    assert result.score > 0.72
    assert result.validation.score == pytest.approx(0.5, abs=0.1)
    assert result.validation.stability == pytest.approx(0, abs=0.15)
    assert len(result.validation.folds) == 10


def test_a_test_set_is_matched_by_names_labels_and_categories():
    X, y = generated(300, 3, classes=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
        shape=np.array(["bar", "dot", "ring"])[(y + (X[:, 0] > 1)) % 3]
    )
    train, test = np.arange(300) < 200, (np.arange(300) >= 200) & (y > 0) & (frame["shape"] != "bar").to_numpy()
    test_table = table_of(frame[test][["shape", "c", "b", "a"]], y[test])
    spec = {"criterion": "lda", "search": "sfs", "size": 4, "validation": {"dataset": "test"}}
    found = run(table_of(frame[train], y[train]), test_table, **spec).validation
    encoded = pd.get_dummies(frame).to_numpy(float)
    expected = LinearDiscriminantAnalysis().fit(encoded[train], y[train]).score(encoded[test], y[test])
    assert (found.score, found.stability, found.recall["0"]) == (pytest.approx(expected), None, None)
    with pytest.raises(SpecError, match="no feature 'shape'"):
        run(table_of(frame[train], y[train]), table_of(frame[test][["a", "b", "c"]], y[test]), **spec)


def test_a_fold_that_cannot_run_costs_only_that_fold():
    X, y = generated()
    y[:25] = 0
    criterion = {"name": "lda", "cv": {"kind": "time"}}
    result = run(table_of(X, y), criterion=criterion, search="sfs", size=2, validation=True)
    assert len(result.validation.folds) == 4
    assert any("1 of 5 validation folds" in warning and "one class" in warning for warning in result.warnings)


def test_contributions_show_the_useless_and_the_redundant():
    X, y = generated(300, 12)
    X[:, 0] += 8 * y
    X[:, 11] = X[:, 0] * 2
    X[:, 5] = X[:, 3]
    table = table_of(X, y)
    result = run(table, criterion="scatter", search={"name": "given", "subsets": [[0, 3, 5]]}, include=[3])
    strong, copied, _ = result.contributions
    assert [each.feature for each in result.contributions] == ["f0", "f3", "f5"]
    assert strong.loss == pytest.approx(result.score - score(table, "scatter", [3, 5]))
    assert (strong.stand_ins[0].feature, strong.stand_ins[0].recovered) == ("f11", pytest.approx(1))
    assert copied.loss == pytest.approx(0, abs=1e-5)


def test_a_warning_says_when_a_smaller_subset_scores_as_well():
    X, y = generated()
    X[:, 2] += 100 * y
    result = run(table_of(X, y), criterion="lda", search="sfs", size=3)
    assert "A smaller subset scores as well: one of size 1 has J = 1." in result.warnings
    assert result.all_features_score == 1


def test_the_default_search_picks_only_relevant_features_of_madelon():
    assert set(run(public("madelon"), size=8).features) <= MADELON_RELEVANT
