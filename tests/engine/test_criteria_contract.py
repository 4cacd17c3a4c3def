"""What holds for every criterion in the registry."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from featsieve.criteria import CRITERIA
from featsieve.data.columns.design import Design
from featsieve.errors import SpecError
from featsieve.spec import Spec
from featsieve.subsets.moves import NONE, Moves
from tests.engine.samples import generated, run, score, scores, table_of
from tests.engine.twins import SEPARATIONS, twin_score

TESTED_APART = ("auto", "cox", "histogram_boosting")
"""Their twins need more than scikit-learn, so other files test them."""
DEFAULTS = [
    {"name": name, **({"n_estimators": 3} if "n_estimators" in kind.model_fields else {})}
    for name, kind in CRITERIA.items()
    if name not in TESTED_APART
]
VARIANTS = [
    *({"name": "sample_distance", "metric": each} for each in ("manhattan", "chebyshev", "cosine", "mahalanobis")),
    {"name": "scatter", "ridge": 0.3},
    *({"name": name, "shrinkage": 0.3, "ridge": 0.1} for name in ("divergence", "bhattacharyya", "mahalanobis")),
    {"name": "knn", "neighbors": 1, "metric": "manhattan"},
    {"name": "knn", "neighbors": 12},
    {"name": "qda", "shrinkage": 0.4, "scoring": "neg_log_loss"},
    {"name": "lda", "scoring": "neg_log_loss"},
    {"name": "naive_bayes", "scoring": "neg_log_loss"},
    {"name": "logistic", "C": 20, "class_weight": {"1": 3}, "scoring": "neg_log_loss"},
    {"name": "svm", "kernel": "linear", "C": 0.5, "class_weight": "balanced"},
    {"name": "svm", "gamma": 0.7, "C": 5, "class_weight": {"0": 0.3}},
    {"name": "random_forest", "n_estimators": 4, "class_weight": "balanced", "seed": 9, "scoring": "neg_log_loss"},
    {"name": "linear", "alpha": 30, "scoring": "neg_mean_absolute_error"},
    {"name": "gradient_boosting", "n_estimators": 2, "min_samples_leaf": 9},
    {"name": "tree", "max_depth": 3, "class_weight": {"0": 2}, "seed": 4},
]


def label(criterion):
    return "-".join(str(value) for value in criterion.values())


def with_tasks(criteria):
    """Each criterion with each task that it serves."""
    cases = [
        pytest.param(criterion, task, id=f"{label(criterion)}-{task}")
        for criterion in criteria
        for task in CRITERIA[criterion["name"]].tasks
        if task == "classification" or "class_weight" not in criterion
    ]
    return pytest.mark.parametrize(("criterion", "task"), cases)


every_default, every_variant = with_tasks(DEFAULTS), with_tasks(DEFAULTS + VARIANTS)
# LightGBM has its own handling of gaps and categories.
every_encoded = with_tasks([each for each in DEFAULTS if each["name"] != "lightgbm"])


def sample(task, rows=120, features=8, classes=2, seed=0):
    return generated(rows, features, classes * (task == "classification"), seed)


def close_to(expected, criterion, rows=120, rel=1e-6):
    """An SVM stops within a tolerance, so a row on its boundary may go either way."""
    return pytest.approx(expected, rel=rel, abs=1.01 / rows if criterion["name"] == "svm" else 1e-12)


def prepared(criterion, table):
    return Spec.model_validate({"criterion": criterion}).criterion.resolve(table.info).prepare(Design.of(table))


@every_variant
@pytest.mark.parametrize(("classes", "scale"), [(2, "standard"), (4, "standard"), (3, "none")])
def test_equals_its_plain_twin(criterion, task, classes, scale):
    X, y = sample(task, classes=classes, seed=classes)
    criterion, subsets = {**criterion, "scale": scale}, [[3], [0, 2, 5], list(range(8))]
    expected = [twin_score(criterion, X[:, subset], y) for subset in subsets]
    assert scores(table_of(X, y), criterion, subsets) == close_to(expected, criterion)


@every_encoded
def test_imputes_medians_from_training_rows_only(criterion, task):
    X, y = sample(task, classes=3)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    assert score(table_of(X, y), criterion, range(6)) == close_to(twin_score(criterion, X[:, :6], y), criterion)


@every_encoded
def test_a_text_column_is_its_one_hot_columns_with_rare_levels_pooled(criterion, task):
    X, y = sample(task, rows=300, features=3)
    random = np.random.default_rng(2)
    colour = np.array(["blue", "green", "red", None], object)[
        ((y > np.mean(y)) + random.integers(4, size=300) * (X[:, 0] > -1)) % 4
    ]
    colour[:8] = [f"rare{row // 2}" for row in range(8)]
    frame = pd.DataFrame({"a": X[:, 0], "colour": colour, "b": X[:, 1]})
    pooled = pd.Series(colour).fillna("x-missing").str.replace(r"rare\d", "z-rare", regex=True)
    inverted = criterion["name"] in SEPARATIONS[:5]
    one_hot = pd.get_dummies(pooled, drop_first=inverted).to_numpy(float)
    twin = {**criterion, "shrinkage": 0.5} if inverted else criterion
    expected = twin_score(twin, np.column_stack([X[:, 0], one_hot, X[:, 1]]), y)
    assert score(table_of(frame, y), criterion, [0, 1, 2]) == close_to(expected, criterion, 300)


@every_variant
@pytest.mark.parametrize("scale", ["standard", "none"])
def test_every_path_gives_the_same_score(criterion, task, scale):
    X, y = sample(task, classes=3, features=12)
    scorer = prepared({**criterion, "scale": scale}, table_of(X * np.geomspace(0.05, 3, 12), y))
    base, outside = np.array([11, 1, 4, 7]), np.array([0, 2, 9, 10])
    several = Moves(base, np.array([[1, 11, 0, 3], [NONE, 4, NONE, 5], [7, NONE, 2, NONE], [NONE] * 4]), 2)
    for moves in (
        Moves.adding(base, outside),
        Moves.removing(base, base),
        Moves.swapping(base, base, outside),
        several,
    ):
        edited, fresh = scorer.score_moves(moves), scorer.score_moves(moves.afresh())
        served = ~np.isnan(edited)
        assert served.sum() >= 2
        tolerance = 0 if scorer.exact else 1e-4 if CRITERIA[criterion["name"]].iterative else 1e-9
        assert edited[served] == pytest.approx(fresh[served], rel=tolerance, abs=0)
        assert fresh.tolist() == [scorer.score_moves(Moves.listing([moves.subset(row)]))[0] for row in range(4)]


@every_variant
def test_the_padding_of_a_batch_changes_no_digit(criterion, task):
    scorer = prepared(criterion, table_of(*sample(task, rows=60, features=12)))
    subsets = np.arange(7) + np.arange(4)[:, None]
    padded = np.pad(subsets, ((0, 0), (0, 3)), constant_values=NONE)
    assert scorer.score_moves(Moves.fresh(padded)).tolist() == scorer.score_moves(Moves.fresh(subsets)).tolist()


@every_variant
def test_offset_and_scale_do_not_matter_under_standard_scaling(criterion, task):
    X, y = sample(task, classes=3)
    X = np.round(X * 2**10) / 2**10
    distorted = X * [1, 1e-12, 1, 1e9, 1e-150, 1, 1e150, 1] + [1e9, 0, -1e6, 0, 0, 0, 0, 0]
    expected = score(table_of(X, y), criterion, range(8))
    assert score(table_of(distorted, y), criterion, range(8)) == close_to(expected, criterion, rel=1e-5)


def singular(task, rows, features):
    """A copy, a sum of two others, a column constant in one class, and a constant column."""
    X, y = sample(task, rows, features, classes=3)
    X[:, 1], X[:, 2], X[:, 5] = X[:, 0], X[:, 3] + X[:, 4], 7
    X[y == y[0], 6] = 0.1
    return table_of(X, y)


@every_variant
@pytest.mark.parametrize("shape", [(90, 9), (18, 30)], ids=["collinear", "wider-than-tall"])
def test_is_finite_on_singular_data_and_monotone_where_it_claims(criterion, task, shape):
    table = singular(task, *shape)
    found = scores(table, criterion, [range(size) for size in (1, 2, 3, 5, 6, 7, 9, shape[1])])
    assert np.isfinite(np.array(found, float)).all()
    if Spec.model_validate({"criterion": criterion}).criterion.monotone:
        assert (np.diff(found) >= -1e-7 * max(found)).all()


@every_default
def test_a_search_returns_the_fresh_score_of_its_subset(criterion, task):
    table = singular(task, 90, 8)
    for search in ("sffs", "sbs"):
        result = run(table, criterion=criterion, search=search, size=3)
        assert result.score == score(table, criterion, result.indices)
        assert 5 not in result.indices


@every_default
def test_a_perfect_separator_wins(criterion, task):
    X, y = sample(task)
    X[:, 4] = y
    if criterion["name"] == "qda":
        X[:, 4] += np.random.default_rng(0).normal(size=len(y)) / 100
    assert run(table_of(X, y), criterion=criterion, search="sfs", size=1).indices == [4]


@every_default
def test_weighs_rows_as_scikit_learn_does_or_refuses_them(criterion, task):
    X, y = sample(task, classes=3, features=4)
    weights = np.random.default_rng(0).gamma(1, size=len(y)) * (np.arange(len(y)) % 9 > 0)
    table = table_of(X, y, weights=weights)
    if not CRITERIA[criterion["name"]].weighs_rows:
        with pytest.raises(SpecError, match=r"cannot weigh rows.*random_forest"):
            score(table, criterion, range(4))
        return
    if "class_weight" in CRITERIA[criterion["name"]].model_fields and task == "classification":
        criterion = {**criterion, "class_weight": "balanced"}
    assert score(table, criterion, range(4)) == close_to(twin_score(criterion, X, y, weights=weights), criterion, 40)


@every_default
def test_a_sparse_table_and_a_window_on_it_give_the_dense_tables_answer(criterion, task, monkeypatch):
    X, y = sample(task, rows=40, features=50)
    X[np.random.default_rng(0).random(X.shape) < 0.6] = 0
    spec = {"criterion": criterion, "search": "sfs", "size": 2}
    dense = run(table_of(X, y), **spec)
    monkeypatch.setattr("featsieve.criteria.base.PREPARED_BYTES", 0)
    sparse = run(table_of(csr_array(X), y), **spec)
    assert (sparse.indices, sparse.score) == (dense.indices, pytest.approx(dense.score, rel=1e-9))


@pytest.mark.parametrize("name", [name for name, kind in CRITERIA.items() if len(kind.tasks) == 1])
def test_the_other_task_is_refused_with_the_criteria_that_serve_it(name):
    other = "regression" if "classification" in CRITERIA[name].tasks else "classification"
    with pytest.raises(SpecError, match=r"cannot predict .*use one of auto, knn, .*random_forest"):
        score(table_of(*sample(other)), name, [0])
