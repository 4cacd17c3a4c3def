"""The trees against scikit-learn's own. The contract suite holds them exactly to their plain twins."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featsieve.data.columns.design import Design
from featsieve.spec import Spec
from featsieve.steps import finish
from tests.engine import twins
from tests.engine.samples import generated, score, table_of

FOLDS, CV = KFold(2, shuffle=True, random_state=0), {"kind": "shuffled", "folds": 2}
SHALLOW = {"max_depth": 3, "min_samples_leaf": 30}


def shallow(name, classes):
    """Leaves so large that no two splits tie."""
    if name == "tree":
        return {"name": name, **SHALLOW}, (DecisionTreeClassifier if classes else DecisionTreeRegressor)(**SHALLOW)
    kind = GradientBoostingClassifier if classes else GradientBoostingRegressor
    return {"name": name, "n_estimators": 20, **SHALLOW}, kind(n_estimators=20, **SHALLOW)


@pytest.mark.parametrize("name", ["tree", "gradient_boosting"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_without_ties_scores_and_importances_equal_scikit_learns(name, classes):
    (X, y), (criterion, theirs) = generated(600, 5, classes), shallow(name, classes)
    table, scoring = table_of(X, y), "neg_brier_score" if classes else "r2"
    expected = cross_val_score(theirs, X, y, cv=FOLDS, scoring=scoring).mean()
    assert score(table, {**criterion, "cv": CV, "scoring": scoring}, range(5)) == pytest.approx(expected, rel=1e-6)
    scorer = Spec.model_validate({"criterion": criterion}).criterion.resolve(table.info).prepare(Design.of(table))
    assert finish(scorer.importances(np.arange(5))) == pytest.approx(theirs.fit(X, y).feature_importances_, abs=1e-6)


@pytest.mark.parametrize("name", twins.TREES)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_mean_over_twenty_seeds_is_scikit_learns_within_its_noise(name, classes):
    X, y = generated(200, 6, classes)
    X[:, 0] = X[:, 0].round()
    table, scoring, ours, theirs = table_of(X, y), "neg_brier_score" if classes else "r2", [], []
    for seed in range(20):
        criterion = {"name": name, "seed": seed, **({} if name == "tree" else {"n_estimators": 10})}
        ours.append(score(table, {**criterion, "cv": CV, "scoring": scoring}, range(6)))
        model = twins.estimator(criterion) if classes else twins.regressor(criterion)
        theirs.append(cross_val_score(model, X, y, cv=FOLDS, scoring=scoring).mean())
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=3 * np.std(theirs) * (2 / 20) ** 0.5 + 1e-3)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_tall_table_with_many_distinct_values_equals_scikit_learn(classes):
    (X, y), (criterion, theirs) = generated(20_000, 3, classes), shallow("tree", classes)
    expected = cross_val_score(theirs, X, y, cv=FOLDS).mean()
    assert score(table_of(X, y), {**criterion, "cv": CV}, range(3)) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("name", twins.TREES)
def test_neither_the_order_of_the_columns_nor_a_wild_cell_changes_a_score(name):
    X, y = generated()
    expected = score(table_of(X, y), name, range(8))
    X[X[:, 0].argmax(), 0] = 1e15
    assert score(table_of(X[:, ::-1], y), name, range(8)) == pytest.approx(expected, abs=0.009)
