"""The search `stability_selection`. benchmarks/discoveries.py measures its error rate closely."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sksurv.util import Surv

from featsieve.execution.tasks import Workspace
from featsieve.planning.plan import plan
from featsieve.result import Result
from featsieve.searches.relevance.forward import forward_selection
from featsieve.spec import Spec
from featsieve.steps import finish
from tests.engine.samples import run, table_of
from tests.engine.studies import DEPENDENT_NOISE, codes, confirmed, confounded, walks
from tests.engine.test_searches_contract import in_slices


def select(table, fdr=0.1, **spec):
    search = {"name": "stability_selection", "fdr": fdr}
    return run(table, criterion=table.info.target_kind.plain_model, search=search, **spec)


def plain_forward_selection(X, Y, steps):
    def error(columns):
        return np.linalg.lstsq(X[:, columns], Y)[1].sum()

    chosen = []
    for _ in range(steps):
        chosen.append(min(set(range(X.shape[1])) - set(chosen), key=lambda column: error([*chosen, column])))
    return sorted(chosen)


def test_each_half_sample_chooses_what_plain_forward_selection_does():
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 15)) + random.normal(size=(80, 1))
    Y = X[:, :6] @ random.normal(size=(6, 2)) + random.normal(size=(80, 2))
    samples = random.random((4, 80)) < 0.5
    chosen = finish(forward_selection(X.T.astype(np.float32), Y.T, samples, np.ones(15), np.zeros(5)))
    assert [np.flatnonzero(own).tolist() for own in chosen] == [
        plain_forward_selection(X[rows], Y[rows], 5) for rows in samples
    ]


def mixed(seed=0, rows=600):
    """A straight effect, a curved one, one of a skewed column and one of text, among columns that resemble them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 30))
    X[:, 3:6] = 0.8 * X[:, :3] + 0.6 * X[:, 3:6]
    frame = pd.DataFrame(X).add_prefix("f").assign(f2=np.exp(2 * X[:, 2]), f5=np.exp(X[:, 5]))
    frame["site"] = random.choice(["east", "north", "west"], rows)
    frame["town"] = [f"town {number}" for number in random.integers(60, size=rows)]
    frame.loc[::10, "f9"] = np.nan
    return frame, X[:, 0] + 2 * np.abs(X[:, 1]) + X[:, 2] + 2 * (frame["site"] == "west").to_numpy(), random


TARGETS = {
    "numbers": lambda signal, random: np.exp(signal + random.normal(size=len(signal))),
    "two classes": lambda signal, random: (signal + random.logistic(size=len(signal)) > 3).astype(int),
    "three classes": lambda signal, random: np.array(["c", "a", "b"])[
        np.digitize(signal + random.normal(size=len(signal)), [1.5, 3])
    ],
    "survival": lambda signal, random: Surv.from_arrays(
        random.random(len(signal)) < 0.7, random.exponential(np.exp(-signal))
    ),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_it_finds_straight_curved_skewed_and_text_features_and_not_their_lookalikes(kind):
    frame, signal, random = mixed()
    result = select(table_of(frame, TARGETS[kind](signal, random)))
    assert {each.feature for each in result.tests[:4] if each.q_value < 1e-3} == {"f0", "f1", "f2", "site"}
    assert not {"f3", "f4", "f5", "town"} & set(result.features)


def test_each_feature_has_its_evidence_and_fdr_only_draws_the_line():
    frame, signal, random = mixed()
    table = table_of(frame, signal + 5 * random.normal(size=len(signal)))
    strict, lenient = select(table, fdr=1e-4), select(table, fdr=0.5)
    q_values = [each.q_value for each in strict.tests]
    assert len(q_values) == 32
    assert q_values == sorted(q_values) == [each.q_value for each in lenient.tests]
    assert all(0 <= each.hits <= each.rounds == 100 for each in strict.tests)
    assert confirmed(strict) == sorted(each.feature for each in strict.tests if each.q_value <= 1e-4)
    assert set(strict.features) < set(lenient.features)


def test_the_q_value_of_a_lone_feature_is_no_lower_than_the_classical_p_value():
    random = np.random.default_rng(0)
    x = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    y = 0.15 * x + random.normal(size=400)
    [test] = select(table_of(x[:, None], y)).tests
    assert 1 < test.q_value / stats.pearsonr(x, y).pvalue < 4


def test_its_false_discovery_rate_holds_on_correlated_columns():
    shares, found = [], 0
    for seed in range(15):
        random = np.random.default_rng(seed)
        X = random.normal(size=(200, 40)) + np.tile(random.normal(size=(200, 8)), 5)
        indices = np.array(select(table_of(X, X[:, :6].sum(axis=1) + 3 * random.normal(size=200))).indices)
        shares.append((indices >= 6).sum() / max(len(indices), 1))
        found += (indices < 6).sum()
    assert np.mean(shares) <= 0.1
    assert found / 15 > 4.5


@pytest.mark.parametrize("study", DEPENDENT_NOISE)
def test_it_finds_nothing_in_noise_whose_rows_depend_on_each_other(study):
    results = [select(study(seed)) for seed in range(10)]
    assert sum(not result.features and "chance" in codes(result) for result in results) >= 9


def test_it_finds_a_real_walk_among_others():
    assert select(walks(0, effect=1), fdr=0.02).features == ["f0"]


def test_what_all_the_units_of_a_panel_share_is_tested_on_its_periods():
    random = np.random.default_rng(0)
    day = np.repeat(np.arange(60), 25)
    X = np.hstack([random.normal(size=(1500, 1)), random.normal(size=(60, 10)).cumsum(axis=0)[day]])
    y = X[:, 0] + random.normal(size=60).cumsum()[day] + random.normal(size=1500)
    table = table_of(X, y, groups=np.arange(1500) % 25)
    table = replace(table, info=table.info.model_copy(update={"row_order": "day"}), order=day.astype(float))
    assert select(table).features == ["f0"]


def test_a_feature_counts_only_for_what_it_adds_to_the_covariates():
    result = select(confounded(0), include=["age", "batch"])
    assert result.features == ["gene0", "gene1", "age", "batch"]
    assert len(result.tests) == 40


def test_one_of_near_copies_stands_for_all_and_lookalikes_that_cannot_be_told_apart_are_named():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 10))
    y = X[:, 0] + X[:, 3] + 2 * random.normal(size=200)
    X[:, 1] = X[:, 0] + random.normal(size=200) / 50
    X[:, 2] = 3 * X[:, 0]
    X[:, 3:5] = X[:, [3]] + random.normal(size=(200, 2)) / 6
    table = table_of(X, y)
    result = select(table, fdr=0.01)
    assert result.features in (["f0"], ["f1"], ["f2"])
    [undecided] = [finding for finding in result.findings if finding.code == "undecided"]
    assert undecided.columns in (["f3"], ["f4"])
    assert "pair" in confirmed(select(table, fdr=0.01, feature_groups={"pair": [3, 4]}))


def test_a_rare_flag_is_confirmed_where_an_exact_test_would_and_not_where_only_a_t_test_would():
    random = np.random.default_rng(0)
    y = (np.arange(300) < 30).astype(int)
    X = (random.random((300, 200)) < 0.03).astype(float)
    X[:, :2] = 0
    X[:9, 0] = 1
    X[20:23, 1] = 1
    assert stats.pearsonr(X[:, 1], y).pvalue < 1e-6
    assert select(table_of(X, y), fdr=0.01).indices == [0]


def test_rows_of_no_weight_do_not_count():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 6))
    weights = np.repeat([0, 1, 3, 1], 100)
    y = np.where(weights, X[:, 0], 5 * X[:, 1]) + random.normal(size=400)
    assert run(table_of(X, y, weights=weights), criterion="linear", search="stability_selection").indices == [0]


def test_with_three_groups_or_no_time_it_says_that_it_could_not_tell():
    frame, signal, _ = mixed()
    in_groups = select(table_of(frame, signal, groups=np.arange(600) % 3), validation=False)
    stopped = select(table_of(frame, signal), budget={"seconds": 1e-6})
    for result in (in_groups, stopped):
        assert not result.features
        assert "undecided" in codes(result)
        assert "chance" not in codes(result)


def test_shards_and_pauses_give_the_same_evidence(monkeypatch):
    table = confounded(1)
    whole = select(table, include=["batch"])
    monkeypatch.setattr("featsieve.searches.relevance.stability_selection.SHARD_SECONDS", 1e-6)
    asked = {"criterion": "lda", "search": "stability_selection", "include": ["batch"]}
    spec = plan(Spec.model_validate(asked), table.info).spec
    assert len(Workspace(spec, table).advance(None, None, lambda: False).children) > 1
    assert Result.model_validate(in_slices(spec, table)).tests == whole.tests
