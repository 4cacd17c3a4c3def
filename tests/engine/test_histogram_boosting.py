"""The histogram booster, against a plain twin and against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

from featsieve.steps import finish
from featsieve.targets import Classes, Numbers
from featsieve.trees.histogram_boosting import BinnedColumns, Booster, BoostingSettings
from tests.engine.samples import generated, score, table_of


def best_split(X, rows, gradients, hessians, least, penalty):
    def worth(part):
        return gradients[part].sum() ** 2 / (hessians[part].sum() + penalty)

    best = (0, None, None)
    for column, cells in enumerate(X.T):
        for cut in np.unique(cells):
            left, right = rows & (cells <= cut), rows & (cells > cut)
            if min(hessians[left].sum(), hessians[right].sum()) >= least:
                best = max(best, (worth(left) + worth(right) - worth(rows), column, cut), key=lambda each: each[0])
    return best


def plain_boosting(X, wanted, weights, classifies, settings):
    """The fitted values of the training rows, as rows x outputs, and each column's gain."""
    weights = weights / weights.mean()
    start = weights @ wanted / len(X)
    if classifies:
        start = np.log(start / (1 - start) if len(start) == 1 else start)
    fitted, gains = np.tile(start, (len(X), 1)), np.zeros(X.shape[1])
    for drawn in np.random.default_rng(settings.seed).normal(size=(settings.trees, wanted.shape[1])):
        sketch = (drawn - drawn.mean()) / drawn.std() if len(drawn) > 1 else np.ones(1)
        answers = fitted
        if classifies:
            answers = expit(fitted) if len(start) == 1 else softmax(fitted, axis=1)
        gradients = weights[:, None] * (wanted - answers)
        hessians = weights[:, None] * (answers * (1 - answers) if classifies else 1)
        a_row = hessians.sum() / len(X)
        limits = (settings.least_leaf_rows - 0.5) * a_row, settings.least_leaf_rows / 2 * a_row
        leaves = [np.ones(len(X), bool)]
        while len(leaves) < settings.leaves:
            splits = [best_split(X, rows, gradients @ sketch, hessians.sum(axis=1), *limits) for rows in leaves]
            leaf = int(np.argmax([split[0] for split in splits]))
            gain, column, cut = splits[leaf]
            if not gain:
                break
            gains[column] += gain
            rows = leaves.pop(leaf)
            leaves += [rows & (X[:, column] <= cut), rows & (X[:, column] > cut)]
        for rows in leaves:
            fitted[rows] += settings.learning_rate * gradients[rows].sum(0) / (hessians[rows].sum(0) + limits[1])
    return fitted, gains


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_it_equals_its_plain_twin(classes):
    X, y = generated(151, 5, classes)
    X = np.floor(X.argsort(axis=0).argsort(axis=0) / 19)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    target = Classes(tuple("abcd"[:classes])) if classes else Numbers()
    settings = BoostingSettings(trees=6, learning_rate=0.3, leaves=5, least_leaf_rows=8, seed=3)
    booster = Booster(BinnedColumns(X.T.copy(), X.T.copy(), 16), y, target, weights)
    predicted, gains = finish(booster.fit(np.arange(5), settings))
    fitted, plain_gains = plain_boosting(X, target.as_outputs(y).T, weights, bool(classes), settings)
    assert pytest.approx(fitted, abs=1e-9) == predicted.T
    assert gains / gains.sum() == pytest.approx(plain_gains / plain_gains.sum(), abs=1e-4)


def test_bins_are_of_even_count_and_keep_a_rare_value_apart():
    smooth, rare = np.arange(320.0), 1.0 * (np.arange(320) == 7)
    binned = BinnedColumns(np.array([smooth, rare]), np.array([[-5, 9.6, 1e9], [0.2, 0.7, 3]]), 32)
    [(places, codes, test_codes)] = binned.blocks(np.arange(2), 1)
    codes, test_codes = codes[:, places.argsort()], test_codes[:, places.argsort()]
    assert np.bincount(codes[:, 0]).tolist() == [10] * 32
    assert codes[:, 1].tolist() == rare.tolist()
    assert test_codes.T.tolist() == [[0, 1, 31], [0, 1, 1]]


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_its_score_is_near_scikit_learns(classes):
    X, y = generated(600, 8, classes)
    kind, folds = (
        (HistGradientBoostingClassifier, StratifiedKFold) if classes else (HistGradientBoostingRegressor, KFold)
    )
    theirs = kind(max_iter=40, max_leaf_nodes=16, min_samples_leaf=10, max_bins=32)
    expected = cross_val_score(theirs, X, y, cv=folds(5, shuffle=True, random_state=0)).mean()
    criterion = {"name": "histogram_boosting", "n_estimators": 40}
    assert score(table_of(X, y), criterion, range(8)) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("features", [8, 300])
def test_the_order_of_the_columns_changes_nothing(features):
    X, y = generated(120, features, 0)
    scores = [score(table_of(own, y), "histogram_boosting", range(features)) for own in (X, X[:, ::-1])]
    assert scores[0] == scores[1]
