"""What holds for every search in the registry."""

import json
from itertools import combinations

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score

from featsieve.execution.progress import merge, result_so_far
from featsieve.execution.tasks import Workspace
from featsieve.planning.plan import plan
from featsieve.result import Result
from featsieve.searches import SEARCHES
from featsieve.spec import Spec
from tests.engine.samples import generated, run, score, scores, table_of

BRIEF = {
    "evaluations": 300,
    "generations": 3,
    "iterations": 4,
    "population": 8,
    "ants": 8,
    "particles": 8,
    "n_estimators": 8,
}
SEARCHING = [
    {"name": name, **{field: value for field, value in BRIEF.items() if field in kind.model_fields}}
    for name, kind in SEARCHES.items()
    if name != "given"
] + [{"name": "pta", "p": 1, "q": 3}]
every_search = pytest.mark.parametrize("search", SEARCHING, ids=lambda search: search["name"])
TABLE = table_of(*generated(features=12, classes=3))
COSTS = {f"f{index}": index % 5 + 0.5 for index in range(12)}
CONSTRAINTS = [
    {"size": 4},
    {"size": 1},
    {"size": 12},
    {"size": {"min": 2, "max": 5}, "top": 7},
    {"size": 5, "include": ["f3", 7], "exclude": [0, "f1"], "top": 3},
    {"size": 2, "include": [3, 7]},
    {"size": {"max": 3}, "include": ["pair"], "feature_groups": {"pair": [0, 9], "trio": ["f1", "f5", "f6"]}},
    {"size": 3, "feature_groups": {"pair": [0, 9], "trio": [1, 5, 6]}, "top": 5},
    {"size": 4, "feature_costs": {"per_feature": COSTS, "max_total": 4}, "top": 2},
    {"feature_costs": {"per_feature": COSTS, "max_total": 8}, "include": [2], "top": 4},
]


def criterion_for(search):
    return "bhattacharyya" if search["name"] == "branch_and_bound" else "lda"


def obeys(indices, spec, any_size=False):
    groups = {
        name: {int(str(f).lstrip("f")) for f in members} for name, members in spec.get("feature_groups", {}).items()
    }

    def features(references):
        return set().union(*(groups.get(each) or {int(str(each).lstrip("f"))} for each in references))

    chosen, size = set(indices), spec.get("size", {})
    low, high = (size, size) if isinstance(size, int) else (size.get("min", 1), size.get("max", 99))
    count = len(chosen) - sum(len(members) - 1 for members in groups.values() if members <= chosen)
    return (
        features(spec.get("include", [])) <= chosen
        and not features(spec.get("exclude", [])) & chosen
        and all(members <= chosen or not members & chosen for members in groups.values())
        and sum(COSTS[f"f{f}"] for f in chosen) <= spec.get("feature_costs", {}).get("max_total", 1e9)
        and (any_size or low <= count <= high)
    )


@every_search
@pytest.mark.parametrize("spec", CONSTRAINTS, ids=range(len(CONSTRAINTS)))
@pytest.mark.parametrize("budget", [None, {"evaluations": 9}], ids=["whole", "cut-short"])
def test_constraints_hold_and_the_result_is_truthful(search, spec, budget):
    result = run(TABLE, criterion="scatter", search=search, budget=budget, **spec)
    assert all(obeys(each.indices, spec) for each in [result, *result.top])
    assert all(obeys(each.indices, spec, any_size=True) for each in result.by_size)
    listed = [result, *result.top, *result.by_size]
    assert [each.score for each in listed] == scores(TABLE, "scatter", [each.indices for each in listed])
    assert [each.score for each in result.top] == sorted((each.score for each in result.top), reverse=True)
    assert result.indices == sorted(result.indices)
    assert result.indices == result.top[0].indices or SEARCHES[search["name"]].chooses
    if budget:
        assert result.evaluations <= 9
    else:
        assert result.guarantee != "truncated"
    if not budget and search["name"] in ("auto", "exhaustive", "branch_and_bound"):
        assert result.guarantee == "optimal"
    if result.guarantee == "optimal":
        allowed = [s for size in range(1, 13) for s in combinations(range(12), size) if obeys(s, spec)]
        best = sorted(scores(TABLE, "scatter", allowed), reverse=True)[: spec.get("top", 1)]
        assert [each.score for each in result.top] == best
        assert all(obeys(each.indices, spec) for each in result.by_size)


def timeless(result):
    return result.model_dump(exclude={"seconds": True, "history": True})


@every_search
def test_a_seed_repeats(search):
    spec = {"criterion": criterion_for(search), "search": search, "size": {"max": 5}, "seed": 3, "top": 5}
    assert timeless(run(TABLE, **spec)) == timeless(run(TABLE, **spec))


def in_slices(spec, table, task=None, reports=None):
    """Pause at every chance, and go on in a new workspace from what JSON kept. Shards run last to first."""
    outcomes = None
    while True:
        done = Workspace(spec, table).advance(task, outcomes, lambda: True)
        task, children, outcome, report = json.loads(json.dumps(list(vars(done).values()), allow_nan=False))
        if reports is not None:
            reports.append(report)
        if outcome is not None:
            return outcome
        outcomes = [in_slices(spec, table, child) for child in children[::-1]][::-1]


@every_search
@pytest.mark.parametrize("criterion", ["bhattacharyya", "logistic"])
def test_stopping_anywhere_and_resuming_from_json_gives_the_same_answer(search, criterion):
    if (search["name"], criterion) == ("branch_and_bound", "logistic"):
        criterion = "sample_distance"
    asked = {"criterion": criterion, "search": search, "size": {"min": 2, "max": 4}, "include": [1], "top": 3}
    spec, reports = plan(Spec.model_validate({**asked, "validation": False}), TABLE.info).spec, []
    resumed = Result.model_validate(in_slices(spec, TABLE, reports=reports))
    assert timeless(resumed) == timeless(run(TABLE, **asked))
    fractions = [merge([report], TABLE.info).fraction for report in reports]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert all(obeys(result_so_far([report], TABLE.info).indices, asked) for report in reports)


@pytest.mark.parametrize(
    "asked",
    [
        {"criterion": "knn", "search": "exhaustive", "size": {"max": 3}},
        {"criterion": "scatter", "search": "exhaustive", "size": 5, "budget": {"evaluations": 500}},
        {"criterion": "scatter", "search": "exhaustive", "feature_costs": {"per_feature": COSTS, "max_total": 9}},
        {"criterion": "divergence", "search": "branch_and_bound", "size": {"min": 3, "max": 5}},
        {"criterion": "knn", "search": {"name": "simulated_annealing", "evaluations": 400, "restarts": 4}, "size": 4},
    ],
    ids=lambda asked: str(asked["search"]),
)
def test_shards_find_what_one_task_finds(asked, monkeypatch):
    whole = run(TABLE, top=5, **asked)
    for module in ("complete.exhaustive", "complete.branch_and_bound", "stochastic.annealing"):
        monkeypatch.setattr(f"featsieve.searches.{module}.SHARD_SECONDS", 1e-6)
    monkeypatch.setattr("featsieve.searches.complete.branch_and_bound.STEP_SECONDS", 1e-6)
    spec = plan(Spec.model_validate({**asked, "top": 5}), TABLE.info).spec
    workspace = Workspace(spec, TABLE)
    assert workspace.advance(None, None, lambda: False).children
    sharded = Result.model_validate(in_slices(spec, TABLE))
    assert timeless(sharded) == timeless(run(TABLE, top=5, **asked))
    assert sharded.guarantee == whole.guarantee
    if "budget" not in asked:
        assert (sharded.top, sharded.by_size) == (whole.top, whole.by_size)
    if asked["search"] == "exhaustive":
        assert sharded.evaluations == whole.evaluations


@every_search
def test_ends_when_all_scores_are_equal_and_prefers_the_smallest_first_subset(search):
    X, y = generated(features=1)
    criterion = {"name": "sample_distance", "metric": "chebyshev"}
    result = run(table_of(np.tile(X, 7), y), criterion=criterion, search=search, size={"min": 2, "max": 5})
    assert len(result.indices) == 2
    assert result.guarantee != "optimal" or result.indices == [0, 1]


@every_search
def test_twelve_of_three_thousand(search):
    random = np.random.default_rng(0)
    y = np.arange(40) % 2
    table = table_of(random.normal(size=(40, 3000)), y)
    spec = {"size": 12, "include": [2999], "exclude": [0], "budget": {"evaluations": 4000}, "top": 3}
    criterion = {"name": "sample_distance", "metric": "manhattan"}
    result = run(table, criterion=criterion, search=search, **spec)
    assert all(len(each.indices) == 12 and each.indices[0] > 0 and each.indices[-1] == 2999 for each in result.top)
    assert result.score == score(table, criterion, result.indices)


@pytest.mark.parametrize(
    "search",
    # Branch and bound needs a monotone criterion, and none of those has folds.
    [search for search in SEARCHING if search["name"] != "branch_and_bound"],
    ids=lambda search: search["name"],
)
def test_one_standard_error_takes_the_smallest_subset_that_is_close_enough(search):
    spec = {"criterion": "lda", "search": search, "size": {"max": 8}}
    best, modest = run(TABLE, choose="best", **spec), run(TABLE, choose="one_standard_error", **spec)
    splitter = StratifiedKFold(5, shuffle=True, random_state=0)
    folds = cross_val_score(LinearDiscriminantAnalysis(), TABLE.values[best.indices].T, TABLE.labels, cv=splitter)
    bar = folds.mean() - folds.std(ddof=1) / 5**0.5 - 1e-12
    assert modest.top == best.top
    assert modest.indices == next(each.indices for each in best.by_size if each.score >= bar)


@every_search
def test_a_time_budget_ends_a_search_with_an_allowed_subset(search):
    table = table_of(*generated(features=40))
    result = run(table, criterion=criterion_for(search), search=search, size=20, budget={"seconds": 1e-6})
    assert len(result.indices) == 20
    assert result.guarantee != "optimal"
