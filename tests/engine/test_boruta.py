"""The search `boruta`."""

import numpy as np
import pandas as pd
import pytest

from featsieve.searches.relevance.boruta import Boruta
from tests.engine.samples import MADELON_RELEVANT, public, run, table_of
from tests.engine.studies import DEPENDENT_NOISE, codes, confirmed, confounded


def boruta(table, **spec):
    return run(table, criterion=table.info.target_kind.plain_model, search="boruta", **spec)


def planted():
    """A pair that matters only together, a text feature, and noise that includes text of many levels."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(900, 12))).add_prefix("f")
    frame["shape"] = random.choice(["bar", "dot", "ring", "star"], 900)
    frame["town"] = random.integers(150, size=900).astype(str)
    pair = np.sign((frame["f3"] + 0.3) * (frame["f7"] + 0.3))
    signal = pair + 2 * frame["shape"].map({"bar": -1, "dot": 0, "ring": 0, "star": 1}) + random.normal(size=900) / 5
    return table_of(frame, (signal > 0).to_numpy(int))


def test_it_reports_each_features_test_and_keeps_to_a_size():
    result = boruta(planted(), size={"max": 2})
    assert confirmed(result) == ["f3", "f7", "shape"]
    assert len(result.tests) == 14
    assert all(each.hits <= each.rounds for each in result.tests)
    assert set(result.features) == {each.feature for each in result.tests[:2]}
    assert "The test confirmed 3 features, and the constraints made that 2." in result.warnings


def noise(seed):
    return table_of(np.random.default_rng(seed).normal(size=(120, 40)), np.arange(120) % 2)


def test_it_finds_nothing_in_noise():
    assert sum(not boruta(noise(seed)).features for seed in range(20)) >= 18


@pytest.mark.parametrize("study", DEPENDENT_NOISE)
def test_it_finds_nothing_in_noise_whose_rows_depend_on_each_other(study):
    assert sum(not boruta(study(seed)).features for seed in range(3)) == 3


def test_finding_nothing_is_an_answer():
    result = boruta(noise(0), validation={"folds": 2})
    assert (result.features, result.top, result.score, result.guarantee) == ([], [], 0.5, "heuristic")
    assert result.validation.score == result.validation.baseline == 0.5
    assert any("none is shown to be relevant" in warning for warning in result.warnings)


def test_stopped_after_one_round_it_says_that_it_could_not_tell(monkeypatch):
    step = Boruta.step

    def last_step(self, state, evaluator):
        evaluator.deadline = 0
        return step(self, state, evaluator)

    monkeypatch.setattr(Boruta, "step", last_step)
    result = boruta(planted(), budget={"seconds": 100})
    assert {(each.decision, each.rounds) for each in result.tests} == {("tentative", 1)}
    assert "undecided" in codes(result)
    assert "chance" not in codes(result)


def test_a_feature_counts_only_for_what_it_adds_to_the_covariates():
    table = confounded(0)
    assert len(confirmed(boruta(table))) > 8
    assert confirmed(boruta(table, include=["age", "batch"])) == ["gene0", "gene1"]


def test_a_table_too_wide_for_one_forest_keeps_its_real_features():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 1500))
    y = np.arange(200) % 2
    X[:, 700] += 1.5 * y
    X[:, 1400] *= 1 + 5 * y
    assert {"f700", "f1400"} <= set(boruta(table_of(X, y)).features)


def test_on_madelon_it_finds_the_relevant_features():
    found = set(boruta(public("madelon")).features)
    assert found >= MADELON_RELEVANT
    assert len(found) <= 23
