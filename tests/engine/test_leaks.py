"""Estimates that would be wrong, and features that would be lost, on the tables that people really have."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from featsieve.data.rows.copies import copies_in
from tests.engine.samples import generated, run, score, table_of
from tests.engine.twins import twin_score

KNN = {"criterion": "knn", "search": "sfs", "size": 3, "validation": True}


def noise(rows=150, features=6, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, features)), random.permutation(np.arange(rows) % 2)


@pytest.mark.parametrize("grouped", [False, True])
def test_copied_rows_are_not_scored_as_predictions(grouped):
    X, y = noise()
    rows = np.random.default_rng(0).permutation(np.arange(150).repeat(4))
    result = run(table_of(X[rows], y[rows], np.arange(600) if grouped else None), **KNN)
    assert result.score < 0.65
    assert result.validation.score == pytest.approx(0.5, abs=0.1)
    assert "450 rows are copies of others. No fold parts them." in result.warnings


def test_an_oversampled_class_is_not_either():
    X, _ = noise(240)
    rows = np.concatenate([np.arange(200), np.random.default_rng(0).integers(200, 240, 200)])
    assert run(table_of(X[rows], rows >= 200), **KNN).validation.score == pytest.approx(0.5, abs=0.12)


def test_folds_that_the_user_names_stay_scikit_learns_but_validation_does_not():
    X, y = (np.concatenate([each] * 5) for each in noise())
    criterion = {"name": "knn", "neighbors": 1, "cv": {"kind": "stratified"}}
    result = run(table_of(X, y), **{**KNN, "criterion": criterion})
    assert result.score == pytest.approx(twin_score(criterion, X[:, result.indices], y))
    assert result.validation.score < 0.62 < 0.95 < result.score


@pytest.mark.parametrize(
    ("features", "levels", "rows"), [(4, 2, 300), (1, 2, 100), (12, 2, 2000), (3, 12, 500), (1, 400, 500)]
)
def test_rows_that_are_equal_because_few_are_possible_are_not_copies(features, levels, rows):
    random = np.random.default_rng(0)
    hidden = random.normal(size=(rows, 1))
    X = (np.clip((hidden + random.normal(size=(rows, features))) / 5 + 0.5, 0, 0.999) * levels).astype(int)
    assert copies_in(table_of(X, hidden[:, 0] > 0)) is None
    if features == 4:
        assert copies_in(table_of(np.hstack([X, 1 - X]), hidden[:, 0] > 0)) is None


def test_random_walks_are_at_chance_in_time_order_however_the_rows_are_stored():
    walks = np.random.default_rng(1).normal(size=(600, 7)).cumsum(axis=0)
    y, stored = np.arange(600) // 20 % 2, np.random.default_rng(0).permutation(600)
    table = table_of(walks[stored], y[stored])
    assert run(table, **KNN).validation.score > 0.8
    ordered = replace(table, info=table.info.model_copy(update={"row_order": "day"}), order=stored * 1.0)
    assert run(ordered, **KNN).validation.score == pytest.approx(0.5, abs=0.15)
    assert score(ordered, "knn", [0, 1]) == pytest.approx(
        twin_score({"name": "knn", "cv": {"kind": "time"}}, walks[:, :2], y)
    )


def branches(classes):
    """Two text columns of 200 even levels, of which one matters, and a weak number."""
    random = np.random.default_rng(0)
    branch, other = random.integers(200, size=(2, 3000))
    signal = 2 * random.normal(size=200)[branch] + random.normal(size=3000)
    frame = (
        pd.DataFrame({"branch": branch, "other": other}).astype(str).assign(weak=signal + 8 * random.normal(size=3000))
    )
    return frame, pd.qcut(signal, classes, labels=False) if classes else signal


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_many_levels_are_target_encoded_within_the_training_rows(classes):
    frame, y = branches(classes)
    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0)
    model = make_pipeline(
        TargetEncoder(cv=folds),
        StandardScaler(),
        LogisticRegression(tol=1e-10, max_iter=999) if classes else LinearRegression(),
    )
    criterion = {"name": "logistic", "scoring": "neg_log_loss"} if classes else {"name": "linear", "scoring": "r2"}
    expected = cross_val_score(model, frame[["branch"]], y, cv=folds, scoring=criterion["scoring"]).mean()
    assert score(table_of(frame, y), criterion, [0]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "criterion",
    ["scatter", {"name": "tree", "scoring": "roc_auc"}, {"name": "logistic", "scoring": "roc_auc"}],
    ids=str,
)
def test_many_levels_keep_their_signal_and_are_worth_nothing_without_one(criterion):
    ranked = run(table_of(*branches(2)), criterion=criterion, search="exhaustive", size=1, top=3).top
    scores = {each.features[0]: each.score for each in ranked}
    assert scores["branch"] > 0.75
    assert scores["other"] == pytest.approx(0 if criterion == "scatter" else 0.5, abs=0.04)


@pytest.mark.parametrize("criterion", ["scatter", "logistic", "knn"])
def test_a_gap_that_carries_the_signal_is_seen(criterion):
    X, y = noise(600, 3)
    X[:, 0] += y / 2
    X[np.random.default_rng(1).random(600) < np.where(y, 0.7, 0.1), 2] = np.nan
    assert run(table_of(X, y), criterion=criterion, search="exhaustive", size=1).indices == [2]


def on_test_set(train, test, criterion="lda"):
    return run(
        table_of(*train), table_of(*test), criterion=criterion, search="sfs", size=3, validation={"dataset": "test"}
    )


def test_rows_that_a_test_set_shares_are_left_out_and_counted():
    X, y = noise(300)
    shared = on_test_set((X[:200], y[:200]), (X[120:], y[120:]), "tree")
    assert shared.validation.score == on_test_set((X[:200], y[:200]), (X[200:], y[200:]), "tree").validation.score
    assert (shared.validation.shared_rows, shared.validation.rows) == (80, 100)
    same = on_test_set((X, y), (X, y))
    assert same.validation is None
    assert any("300 of the test set's 300 rows are copies" in warning for warning in same.warnings)


def test_a_test_sets_labels_may_have_a_final_dot_one_class_or_a_new_one():
    X, y = generated(300)
    labels = np.array(["no", "yes"], object)[y]
    train, clean = (X[:200], labels[:200]), on_test_set((X[:200], labels[:200]), (X[200:], labels[200:])).validation
    dotted = on_test_set(train, (X[200:], labels[200:] + "."))
    assert dotted.validation == clean
    assert any("'yes.' as 'yes'" in warning for warning in dotted.warnings)
    for scoring in ("accuracy", "roc_auc"):
        one = on_test_set(
            train, (X[200:][y[200:] == 1], labels[200:][y[200:] == 1]), {"name": "lda", "scoring": scoring}
        )
        assert (one.validation.scoring, one.validation.score) == ("accuracy", one.validation.recall["yes"])
    more = on_test_set(train, (np.vstack([X[200:], X[:3] + 1]), np.append(labels[200:], ["maybe"] * 3)))
    assert more.validation.score == pytest.approx(clean.score * 100 / 103)
    assert any(warning.startswith("3 test rows are of a class") for warning in more.warnings)


def test_a_job_is_not_warned_of_a_column_that_it_excludes():
    X, y = noise()
    X[0, 2] = 1e9
    spec = {"criterion": "lda", "search": "sfs", "size": 1}
    assert any("'f2'" in warning for warning in run(table_of(X, y), **spec).warnings)
    assert not any("'f2'" in warning for warning in run(table_of(X, y), exclude=[2], **spec).warnings)
