"""Numeric targets: the scorings, the folds, least squares and its proofs."""

from itertools import groupby

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsieve.errors import SpecError
from tests.engine import twins
from tests.engine.samples import generated, public, reference_cases, run, score, table_of

FOLDS = KFold(5, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    "scoring", ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_scorings_equal_scikit_learns(scoring, weighted):
    (X, y), criterion = generated(classes=0), {"name": "linear", "scoring": scoring}
    weights = np.random.default_rng(0).random(120) if weighted else None
    assert score(table_of(X, y, weights=weights), criterion, range(8)) == pytest.approx(
        twins.twin_score(criterion, X, y, weights=weights)
    )


@pytest.mark.parametrize("name", ["knn", "linear"])
@pytest.mark.parametrize(
    "cv", [{}, *({"kind": kind} for kind in ("shuffled", "time", "predefined", "leave_one_out"))], ids=str
)
def test_kinds_of_folds_equal_scikit_learns(name, cv):
    (X, y), groups, criterion = generated(96, 4, 0), np.arange(96) // 7, {"name": name, "cv": cv}
    assert score(table_of(X, y, groups), criterion, range(4)) == pytest.approx(
        twins.twin_score(criterion, X, y, groups)
    )


@pytest.mark.parametrize("alpha", [0, 3])
@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("shape", [(120, 8), (30, 60)], ids=["collinear", "wider-than-tall"])
def test_linear_equals_scikit_learn_where_the_columns_are_singular(alpha, scale, shape):
    X, y = generated(*shape, classes=0)
    X[:, 1], X[:, 2] = X[:, 0], X[:, 3] - X[:, 4]
    criterion = {"name": "linear", "alpha": alpha, "scale": scale}
    assert score(table_of(X, y), criterion, range(shape[1])) == pytest.approx(twins.twin_score(criterion, X, y))


def test_least_squares_is_r_squared_with_collinear_columns_too():
    X, y = generated(classes=0)
    X[:, 1], X[:, 2] = X[:, 0], X[:, 3] - X[:, 4]
    assert score(table_of(X, y), "least_squares", range(8)) == pytest.approx(LinearRegression().fit(X, y).score(X, y))


@pytest.mark.parametrize("name", ["linear", "knn"])
def test_forward_selection_picks_what_scikit_learn_picks(name):
    X, y = generated(150, 10, 0)
    theirs = SequentialFeatureSelector(
        make_pipeline(StandardScaler(), twins.regressor({"name": name})), n_features_to_select=4, cv=FOLDS
    )
    assert (
        run(table_of(X, y), criterion=name, search="sfs", size=4).indices
        == theirs.fit(X, y).get_support(indices=True).tolist()
    )


@pytest.mark.parametrize("rule", ["bic", "aic"])
def test_an_information_criterion_picks_the_size(rule):
    result = run(table_of(*generated(80, 14, 0, seed=3)), criterion="least_squares", choose=rule)
    price = np.log(80) if rule == "bic" else 2
    expected = min(result.by_size, key=lambda each: 80 * np.log(1 - each.score) + price * len(each.indices))
    assert (result.indices, result.guarantee) == (expected.indices, "optimal")
    assert 1 < len(result.indices) < 14


def test_bic_finds_a_few_features_among_more_than_there_are_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 200))
    table = table_of(X, X[:, [5, 50, 150]].sum(axis=1) + random.normal(size=50) / 3)
    assert run(table, criterion="least_squares", choose="bic", search="sfs").indices == [5, 50, 150]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"criterion": "least_squares"}, "set `choose` to bic"),
        ({"criterion": "linear", "choose": "bic"}, "needs the criterion least_squares"),
        ({"criterion": {"name": "knn", "scoring": "accuracy"}}, "does not suit regression"),
        ({"criterion": {"name": "tree", "class_weight": "balanced"}}, "the target is a number"),
        ({"criterion": {"name": "knn", "cv": {"kind": "stratified"}}}, "use shuffled"),
        ({"criterion": "knn", "validation": {"classifier": "lda"}}, "lda cannot predict numbers"),
    ],
)
def test_what_cannot_run_on_numbers_is_refused(spec, words):
    with pytest.raises(SpecError, match=words):
        run(table_of(*generated(classes=0)), **spec)


def test_validation_gives_the_errors_in_the_targets_units():
    X, y = generated(classes=0)
    found = run(table_of(X, y), criterion="least_squares", size=8, validation={"folds": 5}).validation
    errors = cross_val_predict(LinearRegression(), X, y, cv=FOLDS) - y
    assert (found.classifier, found.scoring, found.confusion) == ("linear", "r2", [])
    assert (found.errors.root_mean_squared, found.errors.mean_absolute) == pytest.approx(
        ((errors**2).mean() ** 0.5, abs(errors).mean())
    )
    assert sorted(np.subtract(found.errors.predicted, found.errors.true)) == pytest.approx(sorted(errors), abs=1e-4)


def test_on_pure_noise_validation_finds_no_fit():
    random = np.random.default_rng(0)
    result = run(
        table_of(random.normal(size=(100, 300)), random.normal(size=100)),
        criterion="linear",
        search="sfs",
        size=8,
        validation=True,
    )
    assert result.validation.score < 0 < 0.3 < result.score


def test_the_recorded_optima_are_proved():
    for name, own in groupby(reference_cases("regression_optima"), lambda case: case["data"]):
        cases = list(own)
        result = run(public(name, "regression"), criterion="least_squares", size={"max": len(cases)})
        assert result.guarantee == "optimal"
        assert [(each.indices, each.score) for each in result.by_size] == [
            (case["indices"], pytest.approx(case["r2"])) for case in cases
        ]


def test_the_textbook_examples():
    hitters = run(public("hitters", "regression"), criterion="least_squares", choose="bic")
    assert hitters.features == ["AtBat", "Hits", "Walks", "CRBI", "DivisionW", "PutOuts"]
    prostate = public("prostate", "regression")
    train, test = (table_of(prostate.values.T[rows], prostate.labels[rows]) for rows in (slice(67), slice(67, None)))
    result = run(train, test, criterion="least_squares", size=2, validation={"dataset": "test"})
    assert (result.indices, result.validation.errors.root_mean_squared**2) == ([0, 1], pytest.approx(0.492, abs=5e-4))
