"""The plain request: what runs, what it chooses, and what it says of how sure it is."""

from statistics import NormalDist

import numpy as np
import pytest

from featsieve.execution.in_process import InProcessJob
from featsieve.searches.robust.scaled import Scaled
from featsieve.searches.robust.smoother import Smoother
from featsieve.spec import Spec
from tests.engine.samples import generated, public, run, score, table_of

either_task = pytest.mark.parametrize("task", ["classification", "regression"])


def target(signal, task):
    return signal if task == "regression" else (signal > np.median(signal)).astype(int)


def normal(rows, features, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, features))


def planned(table, **spec):
    return InProcessJob(Spec.model_validate(spec), table).spec


@either_task
@pytest.mark.parametrize(
    ("rows", "features", "signal", "planted"),
    [
        (500, 40, lambda X: X[:, 3] + X[:, 17] - X[:, 30], [3, 17, 30]),
        (800, 20, lambda X: X[:, 3] * X[:, 17], [3, 17]),
        (150, 3000, lambda X: X[:, 3] + X[:, 2500], [3, 2500]),
    ],
    ids=["additive", "interaction", "wide"],
)
def test_it_finds_the_planted_features_and_no_others(task, rows, features, signal, planted):
    X = normal(rows, features)
    result = run(table_of(X, target(signal(X) + normal(rows, 1, seed=1)[:, 0] / 4, task)))
    assert (result.indices, result.searches, result.guarantee) == (planted, ["robust"], "heuristic")


@either_task
def test_it_prefers_new_information_to_copies_of_the_best_feature(task):
    X = normal(400, 30)
    y = target(2 * X[:, 0] + X[:, 20], task)
    X[:, 1:8] = X[:, :1] + X[:, 1:8] / 20
    first, second = run(table_of(X, y), size=2).indices
    assert (first < 8, second) == (True, 20)


@either_task
def test_a_wild_cell_does_not_cost_it_the_best_feature(task):
    X = normal(300, 60)
    y = target(X[:, 9] + X[:, 4] / 3, task)
    X[7, 9] = 1e6
    result = run(table_of(X, y), size=1, validation=True)
    assert result.indices == [9]
    assert result.validation.score > 0.7


@pytest.mark.parametrize(
    ("signal", "model"),
    [
        (lambda X: X[:, 0] + X[:, 1] - X[:, 2], "linear"),
        (lambda X: 3 * (X[:, 0] > 0.5) * (X[:, 1] > 0) + (X[:, 2] > 1), "histogram_boosting"),
        (lambda X: np.sin(3 * (X[:, 0] + X[:, 1])), "knn"),
    ],
)
def test_held_out_rows_choose_the_model(signal, model):
    X = normal(600, 5)
    table = table_of(X, signal(X) + normal(600, 1, seed=1)[:, 0] / 10)
    result = run(table, validation={"folds": 4})
    assert result.model["name"] == result.validation.classifier == model
    assert result.score == pytest.approx(score(table, result.model, result.indices), abs=1e-12)


def test_a_search_for_the_highest_j_gets_only_the_quick_models():
    table = table_of(*generated())
    plain, searched = planned(table), planned(table, search="sfs")
    assert (plain.criterion.name, plain.search.name) == ("auto", "robust")
    assert [model.name for model in plain.criterion.models] == ["logistic", "logistic", "knn", "histogram_boosting"]
    assert [model.name for model in searched.criterion.models] == ["logistic", "knn"]
    assert planned(table, criterion="lda").search.name == "auto"
    assert planned(table, criterion={"name": "auto", "scoring": "f1"}).search.name == "robust"


@either_task
def test_the_spec_that_ran_repeats_the_job_and_j_is_true(task):
    table = table_of(*generated(200, 12, classes=2 * (task == "classification")))
    spec = planned(table).model_dump(mode="json")
    first, again = run(table, validation=None), run(table, **spec)
    assert (first.indices, first.score, first.validation) == (again.indices, again.score, again.validation)
    assert first.score == score(table, spec["criterion"], first.indices)


def test_auto_stops_once_j_cannot_rise():
    result = run(public("srbct", "panel"), criterion="knn", size={"max": 10})
    assert result.score == 1
    assert result.evaluations < 200_000


def test_a_perfect_j_does_not_shrink_the_panel_that_was_asked_for():
    assert run(public("prostate_ge", "panel"), size={"max": 10}, validation=True).validation.score > 0.9


@either_task
def test_on_noise_it_says_that_nothing_beats_chance(task):
    result = run(table_of(normal(120, 200), target(normal(120, 1, seed=1)[:, 0], task)), validation=None)
    assert len(result.validation.folds) == 15
    assert result.validation.stability < 0.4
    assert any("chance" in warning for warning in result.warnings)


def test_it_says_when_simpler_choices_do_clearly_better():
    X = normal(600, 12)
    table = table_of(X, target(X[:, :6].sum(axis=1), "classification"))
    result = run(table, criterion="lda", search={"name": "given", "subsets": [[0, 7, 8, 9]]}, validation=True)
    assert result.validation.score < result.validation.simple_ranking < result.validation.all_features
    assert sum("do clearly better" in warning for warning in result.warnings) == 2


@either_task
@pytest.mark.parametrize("test_rows", [0, 40], ids=["folds", "test set"])
def test_the_interval_covers_the_score_on_new_rows(task, test_rows):
    spec, covered = {"criterion": "linear" if task == "regression" else "lda", "search": "sfs", "size": 2}, 0

    def draw(rows, seed):
        X = normal(rows, 6, seed)
        signal = X[:, 0] + X[:, 1] + X[:, 5]
        return table_of(X[:, :5], signal if task == "regression" else signal > 0)

    future, widths = draw(4000, 999), []
    for seed in range(30):
        table = draw(100, seed)
        truth = run(table, future, **spec, validation={"dataset": "test"}).validation.score
        validation = {"dataset": "test"} if test_rows else {"folds": 5}
        low, high = run(table, draw(40, 100 + seed), **spec, validation=validation).validation.interval
        covered += low <= truth <= high
        widths.append(high - low)
    assert covered >= 26
    assert np.median(widths) < 0.5


def test_twenty_right_answers_are_not_certainty():
    X, y = generated()
    X[:, 0] += 100 * y
    spec = {"criterion": "lda", "size": 1, "validation": {"dataset": "test"}}
    found = run(table_of(X[:100], y[:100]), table_of(X[100:], y[100:]), **spec).validation
    assert (found.score, found.interval) == (1, pytest.approx([20 / (20 + NormalDist().inv_cdf(0.975) ** 2), 1]))


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_the_smoother_equals_its_plain_twin(classes):
    values, random = normal(4, 75), np.random.default_rng(1)
    labels, weights, blocks = np.arange(75) % max(classes, 1), random.dirichlet(np.ones(75)), np.arange(75) // 3
    targets = 1.0 * (labels == np.arange(classes)[:, None]) if classes else normal(1, 75, seed=2)

    def plain(columns, sharpness):
        own = values[columns]
        scale = 2**sharpness / 4 / (own**2 @ weights).sum()
        nearness = (1 + scale * ((own[:, :, None] - own[:, None]) ** 2).sum(axis=0)) ** -8
        nearness *= weights * (blocks[:, None] != blocks)
        return ((nearness @ targets.T / nearness.sum(axis=1, keepdims=True) - targets.T) ** 2).sum(axis=1) @ weights

    smoother = Smoother(Scaled(values, targets, weights, labels, blocks))
    smoother.add(np.arange(4))
    best = min(np.arange(-2, 6.5, 0.5), key=lambda sharpness: plain([0, 1, 2, 3], sharpness))
    assert smoother.tuned_loss() == pytest.approx(plain([0, 1, 2, 3], best), rel=1e-4)
    assert smoother.loss_without(np.array([1, 2])) == pytest.approx(plain([0, 3], best), rel=1e-4)
