"""What is particular to one search or a few."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from featsieve.criteria.distance.scorers import Pairwise
from featsieve.searches.complete.combinations import Numbering
from tests.engine import twins
from tests.engine.samples import generated, run, scores, table_of

MONOTONE = [*twins.SEPARATIONS, *({"name": "sample_distance", "metric": m} for m in ("manhattan", "mahalanobis"))]


@st.composite
def problems(draw):
    features, classes = draw(st.integers(4, 11)), draw(st.integers(2, 4))
    X, y = generated(draw(st.sampled_from([12, 60])), features, classes, seed=draw(st.integers(0, 10**6)))
    quirks = draw(
        st.sets(st.sampled_from(["copy", "sum", "flat in a class", "separator", "text", "costs"]), max_size=3)
    )
    if "copy" in quirks:
        X[:, 1] = X[:, 0]
    if "sum" in quirks:
        X[:, 2] = X[:, 0] - X[:, 3]
    if "flat in a class" in quirks:
        X[y == 0, 3] = 1
    if "separator" in quirks:
        X[:, -1] = y
    frame = pd.DataFrame(X).add_prefix("f")
    if "text" in quirks:
        frame["f0"] = pd.qcut(X[:, 0], 3, labels=["low", "middle", "high"]).astype(str)
    low = draw(st.integers(1, features - 1))
    spec = {
        "criterion": draw(st.sampled_from(MONOTONE)),
        "size": {"min": low, "max": draw(st.integers(low, features))},
        "include": draw(st.lists(st.integers(0, features - 1), max_size=1)),
        "top": draw(st.sampled_from([1, 6])),
    }
    if "costs" in quirks:
        prices = {f"f{index}": 1 + index % 3 for index in range(features)}
        spec["feature_costs"] = {"per_feature": prices, "max_total": 2 * low + 3}
    return table_of(frame, y), spec


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(problems())
def test_branch_and_bound_finds_what_exhaustive_search_finds(problem):
    table, spec = problem
    bounded, exhaustive = run(table, search="branch_and_bound", **spec), run(table, search="exhaustive", **spec)
    assert (bounded.top, bounded.by_size, bounded.guarantee) == (exhaustive.top, exhaustive.by_size, "optimal")


@pytest.mark.parametrize("criterion", [*twins.SEPARATIONS[:5], "knn", "lda", "naive_bayes"])
@pytest.mark.parametrize("include", [[], [6]])
def test_exhaustive_search_lists_every_subset_in_order(criterion, include):
    table = table_of(*generated(features=11, classes=3))
    subsets = [subset for subset in combinations(range(11), 5) if set(include) <= set(subset)]
    result = run(table, criterion=criterion, search="exhaustive", size=5, include=include, top=1000)
    assert result.evaluations == len(subsets)
    assert {tuple(each.indices): each.score for each in result.top} == dict(
        zip(subsets, scores(table, criterion, subsets), strict=True)
    )


def test_subsets_are_numbered_by_size_and_then_in_lexicographic_order():
    numbering = Numbering(7, 0, 7)
    subsets = [list(subset) for size in range(8) for subset in combinations(range(7), size)]
    assert [numbering.subset(number).tolist() for number in range(numbering.total)] == subsets
    assert [numbering.number(np.array(subset, int)) for subset in subsets] == list(range(128))


def test_branch_and_bound_prunes():
    result = run(table_of(*generated(300, 30)), criterion="scatter", search="branch_and_bound", size=15)
    assert result.guarantee == "optimal"
    assert result.evaluations < math.comb(30, 15) / 100


@pytest.mark.parametrize(("search", "direction"), [("sfs", "forward"), ("sbs", "backward")])
def test_sequential_searches_choose_what_scikit_learn_chooses(search, direction):
    X, y = generated(features=9, classes=3)
    criterion = {"name": "lda", "scoring": "neg_log_loss"}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    theirs = SequentialFeatureSelector(
        twins.estimator(criterion), n_features_to_select=4, direction=direction, scoring="neg_log_loss", cv=folds
    )
    result = run(table_of(X, y), criterion=criterion, search=search, size=4)
    assert result.indices == theirs.fit(X, y).get_support(indices=True).tolist()
    assert [len(each.indices) for each in result.by_size] == list(range(1, 5) if search == "sfs" else range(4, 10))


def nested_trap():
    """Columns 1 and 2 are useless apart and decisive together, but column 0 looks best at first."""
    random = np.random.default_rng(0)
    y, shared = np.arange(400) % 2, random.normal(size=400) * 3
    X = random.normal(size=(400, 7))
    X[:, 0] += 1.5 * y
    X[:, 1], X[:, 2] = shared + 1.2 * y + X[:, 1] / 10, shared - 1.2 * y + X[:, 2] / 10
    return table_of(X, y)


@pytest.mark.parametrize("search", ["sffs", "pta"])
@pytest.mark.parametrize("include", [[], [6]])
def test_stepping_back_escapes_the_nesting_that_traps_forward_selection(search, include):
    spec = {"criterion": "scatter", "size": 2 + len(include), "include": include}
    assert 0 in run(nested_trap(), search="sfs", **spec).indices
    assert run(nested_trap(), search=search, **spec).indices == [1, 2, *include]


def test_individual_takes_the_features_that_score_best_alone():
    table = table_of(*generated(features=10))
    alone = scores(table, "divergence", [[feature] for feature in range(10)])
    assert run(table, criterion="divergence", search="individual", size=4).indices == sorted(np.argsort(alone)[-4:])


@pytest.mark.parametrize("search", ["genetic", "simulated_annealing", "immune", "ant_colony", "particle_swarm"])
def test_a_stochastic_search_beats_random_draws_and_follows_its_seed(search):
    table = table_of(*generated(300, 50))
    spec = {"criterion": "scatter", "size": 10, "budget": {"evaluations": 10_000}}
    first, second = run(table, search=search, **spec), run(table, search=search, seed=1, **spec)
    assert first.score > run(table, search="random", **spec).score
    assert [rise.score for rise in first.history] != [rise.score for rise in second.history]


def test_one_standard_error_is_that_of_the_best_subsets_folds():
    X, y = generated(200, 10)
    result = run(table_of(X, y), criterion="lda", search="exhaustive", choose="one_standard_error")
    model = make_pipeline(twins.estimator({"name": "lda"}))
    folds = cross_val_score(model, X[:, result.top[0].indices], y, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    close = [each for each in result.by_size if each.score >= folds.mean() - folds.std(ddof=1) / 5**0.5]
    assert result.indices == close[0].indices != result.top[0].indices


def test_auto_finds_three_features_among_twenty_thousand():
    random = np.random.default_rng(0)
    y, X = np.arange(200) % 2, random.normal(size=(200, 20_000))
    X[:, 70] += 1.5 * y + X[:, 19_000]  # Column 19,000 says nothing alone, and cancels noise in this one.
    X[:, 9000] += y
    result = run(table_of(X, y), criterion="scatter", size=3)
    assert result.indices == [70, 9000, 19_000]
    assert result.searches[-1] == "simulated_annealing"


def test_a_backward_step_among_thousands_of_near_ties_rescores_only_a_few(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(20, 4000)), np.arange(20) % 2
    X[:, 1:] /= 1000
    scored, score_moves = [], Pairwise.score_moves
    monkeypatch.setattr(
        Pairwise, "score_moves", lambda self, moves: scored.append(moves.total) or score_moves(self, moves)
    )
    criterion = {"name": "sample_distance", "scale": "none"}
    result = run(table_of(X, y), criterion=criterion, search="sbs", size=2, budget={"evaluations": 4001})
    assert result.evaluations == 4001
    assert sum(scored) < 4500


def test_auto_stops_once_nothing_can_be_gained():
    X, y = generated(features=60)
    X[:, 17] = y
    result = run(table_of(X, y), criterion="knn")
    assert (result.indices, result.score) == ([17], 1)
    assert result.evaluations < 1000
