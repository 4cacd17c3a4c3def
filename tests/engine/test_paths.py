"""The answer as a point on a path: its ranking, its size, and what it says of each feature."""

import numpy as np
import pandas as pd
import pytest

from featsieve.data.reading import ReadOptions, read_table
from featsieve.data.table import ClassCount, Feature, TableInfo
from featsieve.errors import SpecError
from featsieve.planning.plan import plan
from featsieve.result import Result
from featsieve.searches.path.curves import Curves
from featsieve.spec import Spec
from tests.engine.samples import run, table_of
from tests.engine.test_searches_contract import in_slices, timeless
from tests.public_data import shared_file

SIZES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 90, 128, 200])


def sloping(rows=400, features=24, seed=0):
    """Each feature matters 0.7 times as much as the one before."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    return X, X @ 0.7 ** np.arange(features) + random.normal(size=rows) / 3


def codes(result):
    return [finding.code for finding in result.findings]


def size_from(curve, noise, seed, tolerance=0.005):
    merits = curve + np.random.default_rng(seed).normal(scale=noise, size=(4, 1, 1, len(SIZES)))
    return Curves.of(SIZES, merits).least_size(tolerance)


def test_a_corner_is_the_size_however_the_rest_wanders():
    curve = np.minimum(SIZES, 3) / 4 - np.log(np.maximum(SIZES / 3, 1)) / 50
    assert {size_from(curve, 0.01, seed) for seed in range(20)} == {3}


def test_a_flat_noisy_curve_gives_a_steady_size_that_loses_little():
    curve = 0.6 - 0.3 / SIZES**1.5
    sizes = np.array([size_from(curve, 0.02, seed) for seed in range(40)])
    assert np.quantile(sizes, 0.9) <= 3 * np.quantile(sizes, 0.1)
    assert (0.3 / sizes**1.5).mean() < 0.005


def test_without_noise_the_size_is_the_least_within_the_tolerance():
    curve = 0.8 - 0.4 / SIZES
    for tolerance in (0.005, 0.02, 0.1):
        assert size_from(curve, 0, 0, tolerance) == SIZES[(curve >= curve.max() - tolerance).argmax()]


def test_a_curve_that_never_levels_off_keeps_every_feature():
    assert size_from(np.log(SIZES) / 10, 0.002, 0) == 200


@pytest.mark.parametrize("search", ["robust", "recursive_elimination", "mutual_information"])
def test_the_chosen_features_lead_the_ranking_and_the_curve_reaches_all(search):
    criterion = {"criterion": "linear"} if search != "robust" else {}
    result = run(
        table_of(*sloping()), search=search, tolerance=0.02, validation={"folds": 2}, exclude=[23], **criterion
    )
    assert set(result.ranking[: len(result.features)]) == set(result.features)
    assert (result.ranking[0], len(result.ranking)) == ("f0", 23)
    curve = result.validation.by_size
    assert (curve[0].size, curve[-1].size, curve[-1].score) == (1, 23, result.validation.all_features)
    assert len(result.features) in [point.size for point in curve]
    assert [each.feature for each in result.contributions] == result.features


def test_a_larger_tolerance_gives_fewer_features():
    table = table_of(*sloping(2000))
    # The kth feature explains 0.48 x 0.49 ** (k - 1) of the variance, and those after it about as much together.
    sizes = [len(run(table, criterion="linear", tolerance=each).features) for each in (0.3, 0.08, 0.02)]
    assert sizes == [2, 4, 6]


def test_under_another_search_the_tolerance_is_of_j():
    result = run(table_of(*sloping()), criterion="least_squares", search="sfs", tolerance=0.08)
    assert result.features == ["f0", "f1", "f2", "f3"]
    with pytest.raises(SpecError, match="boruta decides the size"):
        run(table_of(*sloping()), search="boruta", tolerance=0.1)


def test_a_fixed_size_says_what_it_costs():
    result = run(table_of(*sloping(200, 10)), size=2, validation={"folds": 3})
    [finding] = [each for each in result.findings if each.code == "size_costs_score"]
    assert finding.message.startswith("The limit of 2 costs 0.2")


def test_spread_signal_is_kept_and_a_smaller_size_is_priced():
    X = np.random.default_rng(0).normal(size=(400, 30))
    result = run(table_of(X, X.sum(axis=1)), criterion="linear", search="recursive_elimination", validation=True)
    assert len(result.features) == 30
    assert any("10 would score" in warning for warning in result.warnings)


def test_a_copy_stands_in_even_where_no_swap_is_tried():
    X, y = sloping(3000, 31)
    X[:, 30] = -2 * X[:, 0]
    search = {"name": "given", "subsets": [list(range(30))]}
    result = run(table_of(X, y), criterion="histogram_boosting", search=search)
    [copy] = result.contributions[0].stand_ins
    losses = [each.loss for each in result.contributions]
    assert result.contributions_by == "shuffling"
    assert losses[0] > losses[1] > losses[2] > 0.1 > losses[11]
    assert (copy.feature, copy.correlation, copy.recovered) == ("f30", pytest.approx(1), 1)


def test_each_subset_shows_its_cost():
    costs = {"per_feature": {"f0": 5, "f7": 0.5}, "default": 2, "max_total": 12}
    result = run(table_of(*sloping()), criterion="linear", search="sfs", include=["f7"], feature_costs=costs)
    for subset in (result, *result.by_size):
        assert subset.cost == sum(costs["per_feature"].get(name, 2) for name in subset.features)
    assert result.cost == 11.5


def test_a_model_without_importances_gets_them_by_shuffling():
    X = np.random.default_rng(0).normal(size=(500, 80))
    y = 1 * (X[:, 70] ** 2 + X[:, 5] ** 2 > 1.4)
    assert run(table_of(X, y), criterion="naive_bayes", search="recursive_elimination").indices == [5, 70]


def test_the_searchs_own_folds_give_an_honest_estimate_on_noise():
    spec = {"criterion": "linear", "search": "recursive_elimination", "validation": {"nested": False}}
    random = np.random.default_rng(0)
    results = [run(table_of(random.normal(size=(1000, 40)), random.normal(size=1000)), **spec) for _ in range(10)]
    assert all("chance" in codes(result) and len(result.validation.folds) == 4 for result in results)
    assert np.mean([result.validation.score for result in results]) < 0


def test_shared_folds_give_the_answer_that_no_validation_gives_on_any_worker(monkeypatch):
    table = table_of(*sloping(300, 12))
    alone, shared = run(table), run(table, validation={"nested": False})
    assert (shared.features, shared.ranking) == (alone.features, alone.ranking)
    assert shared.validation.score == pytest.approx(0.93, abs=0.03)
    monkeypatch.setattr("featsieve.searches.path.search.SHARD_SECONDS", 0)
    spec = plan(Spec.model_validate({"validation": {"nested": False}}), table.info).spec
    assert timeless(Result.model_validate(in_slices(spec, table))) == timeless(shared)


def described(rows, features, classes=2, categories=None):
    kind = "categorical" if categories else "numeric"
    return TableInfo(
        rows=rows,
        target="y",
        features=[Feature(name=f"f{place}", kind=kind, missing=0, categories=categories) for place in range(features)],
        classes=[ClassCount(label=str(label), count=rows // classes) for label in range(classes)],
    )


@pytest.mark.parametrize(
    "info",
    [
        described(20_000, 10, classes=100, categories=500),
        described(20_000, 300, classes=100, categories=500),
        described(64_000, 1000, categories=30),
        described(4_000_000, 16, classes=100),
        described(3200, 20_000),
    ],
    ids=["many classes", "and wide", "text", "tall", "wide"],
)
def test_the_plain_request_takes_every_table_within_the_limits(info):
    assert plan(Spec(), info).estimate.memory_bytes <= 2 << 30


def test_a_slow_model_is_eliminated_and_validated():
    planned = plan(Spec.model_validate({"criterion": "lightgbm"}), described(300_000, 200))
    spec = planned.spec
    assert (spec.search.name, spec.choose, spec.validation.nested) == ("recursive_elimination", "search", False)
    assert plan(Spec.model_validate(spec.model_dump(mode="json")), described(300_000, 200)) == planned


def test_a_search_that_could_not_look_around_says_so():
    result = run(table_of(*sloping()), criterion="linear", budget={"evaluations": 20})
    assert result.guarantee == "truncated"
    assert "cut_short" in codes(result)


def with_a_leak():
    X, y = sloping(300, 5)
    frame = pd.DataFrame(X).add_prefix("f").assign(invoice=2 * y, y=y)
    return read_table(frame.to_csv(index=False).encode(), "leak.csv", ReadOptions(target="y"))


def test_an_answer_that_holds_a_suspect_comes_with_the_answer_without_it():
    table = with_a_leak()
    spec = {"criterion": "linear", "search": "robust", "validation": {"folds": 3}}
    result, clean = run(table, **spec), run(table, exclude=["invoice"], **spec)
    assert (result.features, result.without_suspects.suspects) == (["invoice"], ["invoice"])
    assert (result.without_suspects.features, result.without_suspects.validation) == (clean.features, clean.validation)
    assert clean.without_suspects is None
    assert max(clean.all_features_score, clean.validation.all_features) < 0.97


@pytest.mark.parametrize("validation", [{"folds": 5}, {"nested": False}, {"dataset": "test"}], ids=str)
@pytest.mark.parametrize(
    ("incumbent", "decision"),
    [(range(9), "kept"), ([1, 2, 3], "replaced_by_better"), (range(24), "replaced_by_smaller")],
    ids=["as good", "worse", "bloated"],
)
def test_the_incumbent_stays_unless_it_is_beaten(incumbent, decision, validation):
    table, test = table_of(*sloping(1500)), table_of(*sloping(1500, seed=1))
    spec = {"criterion": "linear", "tolerance": 0.01, "validation": validation}
    alone, result = run(table, test, **spec), run(table, test, incumbent=list(incumbent), **spec)
    old = [f"f{place}" for place in incumbent]
    assert (result.incumbent.decision, result.incumbent.challenger) == (decision, alone.features)
    assert result.features == (old if decision == "kept" else alone.features)
    assert set(result.ranking[: len(result.features)]) == set(result.features)
    assert result.validation.score == (result.incumbent.score if decision == "kept" else alone.validation.score)
    assert result.incumbent.gain == pytest.approx(alone.validation.score - result.incumbent.score)
    assert result.incumbent.added == [name for name in result.features if name not in old]
    assert result.incumbent.removed == [name for name in old if name not in result.features]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"incumbent": ["f1", "f99"]}, "no feature 'f99'"),
        ({"incumbent": ["f1"], "exclude": ["f1"]}, "excluded"),
        ({"incumbent": ["f1"], "validation": False}, "leave `validation` on"),
    ],
)
def test_an_incumbent_that_cannot_be_compared_is_refused(spec, words):
    with pytest.raises(SpecError, match=words) as refusal:
        plan(Spec.model_validate(spec), table_of(*sloping()).info)
    assert refusal.value.field == "incumbent"


def troubled(name):
    path = shared_file(f"data/troubles/{name}.csv")
    return read_table(path.read_bytes(), path.name, ReadOptions(target="y"))


def test_a_trend_is_followed_by_a_line():
    result = run(troubled("trend"), validation=None)
    assert (result.features, result.model["name"]) == (["true1", "true2", "true3"], "linear")
    assert result.validation.score == pytest.approx(0.98, abs=0.01)


def test_three_columns_that_decide_are_the_whole_answer():
    result = run(troubled("three_columns_decide"))
    assert (result.features, codes(result)) == (["strain", "drug", "task"], ["leak"])


@pytest.mark.parametrize("has_classes", [False, True])
def test_the_unit_of_the_weights_changes_nothing(has_classes):
    X, y = sloping(rows=150, features=12)
    target = (y > 0).astype(int) if has_classes else y
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    usual, tiny, huge = (run(table_of(X, target, weights=weights * unit)) for unit in (1, 1e-4, 1e5))
    assert usual.features == tiny.features == huge.features
    assert [tiny.score, huge.score] == pytest.approx([usual.score] * 2, abs=1e-6)
