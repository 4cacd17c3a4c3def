"""Scorings, kinds of folds, and the corners of the classifiers' own fast paths."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.samples import Samples
from featsieve.errors import SearchError, SpecError
from tests.engine.samples import generated, public, run, score, scores, table_of
from tests.engine.twins import knn_with_earlier_row_nearer, twin_score

FAST = ["knn", "lda", "qda", "naive_bayes", "logistic"]


@pytest.mark.parametrize("name", [*FAST, "tree"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "scoring",
    [
        "balanced_accuracy",
        "f1_macro",
        "matthews_corrcoef",
        "roc_auc",
        "average_precision",
        "neg_cost",
        "f1",
        "precision",
        "recall",
        "neg_brier_score",
    ],
)
def test_scorings_equal_scikit_learns(name, classes, scoring):
    X, y = generated(150, 4, classes)
    y[:25] = 0
    criterion = {"name": name, "scoring": scoring}
    if scoring == "neg_cost":
        criterion["cost_matrix"] = np.arange(classes**2).reshape(classes, classes).tolist()
    if scoring in ("average_precision", "f1", "precision", "recall"):
        criterion["positive_class"] = "0"
    assert score(table_of(X, y), criterion, range(4)) == pytest.approx(
        twin_score(criterion, X, y), rel=1e-8 if scoring == "neg_brier_score" else 1e-9
    )


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_svm_ranks_two_classes_by_its_margin(scoring):
    X, y = generated(150, 4)
    criterion = {"name": "svm", "scoring": scoring}
    assert score(table_of(X, y), criterion, range(4)) == pytest.approx(twin_score(criterion, X, y), abs=2e-3)


@pytest.mark.parametrize("name", FAST)
@pytest.mark.parametrize(
    "cv",
    [
        {},
        {"kind": "stratified", "folds": 3, "seed": 7},
        {"kind": "shuffled", "seed": 2},
        {"kind": "time"},
        {"kind": "predefined"},
        {"kind": "leave_one_out"},
    ],
    ids=str,
)
def test_kinds_of_folds_equal_scikit_learns(name, cv):
    X, y = generated(96, 4, 3)
    X[::7, 1] = np.nan
    groups, criterion = np.arange(96) // 12, {"name": name, "cv": cv}
    assert score(table_of(X, y, groups), criterion, range(4)) == pytest.approx(twin_score(criterion, X, y, groups))


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(20))
def test_stratified_folds_are_scikit_learns_row_for_row(seed):
    random = np.random.default_rng(seed)
    labels, folds = random.geometric(0.4, random.integers(40, 200)), int(random.integers(2, 11))
    ours = CrossValidation(kind="stratified", folds=folds, seed=seed).splits(
        Samples.of(table_of(labels[:, None], labels.astype(str)))
    )
    theirs = StratifiedKFold(folds, shuffle=True, random_state=seed).split(labels, labels)
    assert [[rows.tolist() for rows in split] for split in ours] == [
        [rows.tolist() for rows in split] for split in theirs
    ]


@pytest.mark.parametrize("name", [*FAST, "svm"])
def test_folds_too_large_to_keep_give_the_same_scores(name, monkeypatch):
    X, y = generated(classes=3)
    kept = run(table_of(X, y), criterion=name, search="sffs", size=3)
    monkeypatch.setattr("featsieve.criteria.base.PREPARED_BYTES", 0)
    assert run(table_of(X, y), criterion=name, search="sffs", size=3).by_size == kept.by_size


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("neighbors", [1, 4, 11])
def test_knn_prefers_the_earlier_row_and_the_first_class(metric, neighbors):
    random = np.random.default_rng(0)
    X, y = random.integers(6, size=(700, 5)).astype(float), random.integers(3, size=700)
    criterion = {"name": "knn", "neighbors": neighbors, "metric": metric, "cv": {"kind": "leave_one_out"}}
    subsets = [[0], [1, 2], [0, 1, 2, 3, 4]]
    expected = [knn_with_earlier_row_nearer(X[:, subset], y, neighbors, metric) for subset in subsets]
    assert scores(table_of(X, y), {**criterion, "scale": "none"}, subsets) == pytest.approx(expected)
    assert score(table_of(X, y), criterion, [0]) == pytest.approx(expected[0])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("cv", ["stratified", "leave_one_out"])
def test_knn_in_a_tree_finds_the_same_neighbours(metric, cv, monkeypatch):
    X, y = generated(700, 6, 3)
    X[:, :3] = X[:, :3].round()
    spec = {"criterion": {"name": "knn", "metric": metric, "cv": {"kind": cv}}, "top": 63}
    plain = [run(table_of(X, y), search=search, **spec).top for search in ("exhaustive", "sffs")]
    monkeypatch.setattr("featsieve.criteria.models.knn.TREE_FROM_ROWS", 0)
    assert [run(table_of(X, y), search=search, **spec).top for search in ("exhaustive", "sffs")] == plain


@pytest.mark.parametrize("name", ["knn", "naive_bayes"])
def test_removing_a_huge_column_leaves_the_small_ones_their_digits(name):
    X, y = generated(features=4)
    X *= [1e9, 1e-6, 1e-6, 1e-6]
    criterion = {"name": name, "scale": "none"}
    result = run(table_of(X, y), criterion=criterion, search="sbs", size=3, top=4)
    assert [each.score for each in result.top] == pytest.approx(
        [twin_score(criterion, X[:, s.indices], y) for s in result.top]
    )


@pytest.mark.parametrize("shape", [(120, 8), (30, 60)], ids=["collinear", "wider-than-tall"])
def test_lda_drops_the_directions_that_scikit_learn_drops(shape):
    X, y = generated(*shape, classes=3)
    X[:, 1], X[:, 2] = X[:, 0], X[:, 3] - X[:, 4]
    criterion = {"name": "lda", "scoring": "neg_log_loss"}
    assert score(table_of(X, y), criterion, range(shape[1])) == pytest.approx(twin_score(criterion, X, y))


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_converges_with_many_columns_and_unscaled(classes):
    X, y = generated(90, 130, classes)
    criterion = {"name": "logistic", "scoring": "neg_log_loss", "scale": "none"}
    assert score(table_of(X, y), criterion, range(130)) == pytest.approx(twin_score(criterion, X, y), rel=1e-5)


@pytest.mark.parametrize(
    "criterion",
    [
        {"name": "logistic", "scoring": "neg_log_loss"},
        {"name": "svm"},
        {"name": "svm", "kernel": "linear", "scale": "none"},
    ],
    ids=str,
)
def test_subsets_far_wider_than_tall_equal_scikit_learns(criterion):
    X, y = generated(30, 123, classes=3)
    result = run(table_of(X, y), criterion=criterion, search="sbs", size=119)
    assert [len(each.indices) for each in result.by_size] == [119, 120, 121, 122, 123]
    expected = [twin_score(criterion, X[:, each.indices], y) for each in result.by_size]
    assert [each.score for each in result.by_size] == pytest.approx(expected, rel=1e-5)


def test_svm_with_a_cache_of_a_few_rows_gives_the_same_score(monkeypatch):
    from featsieve.criteria.fitting import svm as svm_kernel

    X, y = generated(300, 4)
    criterion = {"name": "svm", "scoring": "roc_auc"}
    roomy = score(table_of(X, y), criterion, range(4))
    monkeypatch.setattr(svm_kernel, "KERNEL_CACHE_BYTES", 5000)
    assert score(table_of(X, y), criterion, range(4)) == roomy


@pytest.mark.parametrize("name", ["knn", "lda", "naive_bayes", "logistic"])
def test_a_class_smaller_than_the_folds_runs_with_a_warning(name):
    X, y = generated(features=3)
    y[0] = 2
    result = run(table_of(X, y), criterion=name, search="exhaustive", size=3)
    twin = {"name": name, "scoring": "balanced_accuracy", "class_weight": "balanced"}
    assert result.score == pytest.approx(twin_score(twin, X, y))
    assert any("'2' (1)" in warning for warning in result.warnings)


@pytest.mark.parametrize("criterion", [{"name": "qda"}, {"name": "lda", "scoring": "roc_auc"}])
def test_a_class_that_scikit_learn_cannot_run_is_refused_by_name(criterion):
    X, y = generated(features=3)
    y[:2] = 2
    with pytest.raises(SpecError, match="class '2'"):
        run(table_of(X, y), criterion=criterion, search="sfs")


def test_a_failed_score_never_wins_and_is_counted():
    X, y = generated(features=4)
    X[:, 0] = y
    result = run(table_of(X, y), criterion="qda", search="exhaustive", size=1, top=4)
    assert sorted(each.indices for each in result.top) == [[1], [2], [3]]
    assert any(warning.startswith("1 subsets could not be scored") for warning in result.warnings)


def test_a_job_fails_with_the_cause_when_every_score_does():
    X, y = generated(features=2)
    X[:, 1] = X[:, 0]
    with pytest.raises(SearchError, match="singular"):
        run(table_of(X, y), criterion={"name": "scatter", "ridge": 0}, search="exhaustive", size=2)


def test_weighted_logistic_finds_cheap_lending_decisions():
    criterion = {
        "name": "logistic",
        "class_weight": {"bad": 5},
        "scoring": "neg_cost",
        "cost_matrix": {"bad": {"good": 5}, "good": {"bad": 1}},
    }
    assert run(public("german_credit"), criterion=criterion, search="sfs", size=6).score > -0.6


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(30))
def test_group_folds_are_scikit_learns_row_for_row(seed):
    random = np.random.default_rng(seed)
    labels, groups = random.integers(2 + seed % 20, size=400), random.integers(random.integers(12, 200), size=400)
    folds, samples = int(random.integers(2, 11)), Samples.of(table_of(groups[:, None], labels.astype(str), groups))
    ours = CrossValidation(kind="group", folds=folds, seed=seed).splits(samples)
    theirs = StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(labels, samples.labels, groups)
    assert [test.tolist() for _, test in ours] == [test.tolist() for _, test in theirs]


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "average_precision", "neg_log_loss", "balanced_accuracy", "matthews_corrcoef"]
)
def test_scorings_weigh_rows_as_scikit_learns_do(scoring):
    X, y = generated(150, 4)
    criterion, weights = {"name": "logistic", "scoring": scoring}, np.random.default_rng(0).random(150) / 50
    assert score(table_of(X, y, weights=weights), criterion, range(4)) == pytest.approx(
        twin_score(criterion, X, y, weights=weights)
    )


@pytest.mark.parametrize(
    ("module", "limit", "name"), [("svm", "_TERMS_A_CALL", "svm"), ("knn.model", "_TERMS_A_STEP", "knn")]
)
def test_a_fit_that_stops_again_and_again_gives_the_same_score(module, limit, name, monkeypatch):
    table, criterion = table_of(*generated(200, 4, 3)), {"name": name, "scoring": "matthews_corrcoef"}
    whole = scores(table, criterion, [[0, 1], [1, 2, 3]])
    monkeypatch.setattr(f"featsieve.criteria.fitting.{module}.{limit}", 3000)
    assert scores(table, criterion, [[0, 1], [1, 2, 3]]) == whole


@pytest.mark.parametrize("name", [*FAST, "svm", "tree", "random_forest", "gradient_boosting"])
def test_by_default_j_tells_subsets_apart_where_one_class_is_rare(name):
    random = np.random.default_rng(0)
    y = (np.arange(1500) % 25 == 0).astype(int)
    X = random.normal(size=(1500, 4)) + np.outer(y, [0, 0, 1.1, 1.1])
    useless, useful = scores(table_of(X, y), name, [[0, 1], [2, 3]])
    assert useful > useless + 0.04
