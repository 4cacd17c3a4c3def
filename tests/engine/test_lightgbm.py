"""The criterion `lightgbm`, against LightGBM's own scikit-learn estimators."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_score

from featsieve import SubsetSelector
from tests.engine.samples import generated, score, table_of

lightgbm = pytest.importorskip("lightgbm")

RANDOM = np.random.default_rng(0)
VALUES, WEIGHTS = RANDOM.normal(size=(400, 4)), RANDOM.uniform(0.5, 2, 400)
LEVELS = RANDOM.choice(list("abcde"), 400, p=[0.1, 0.3, 0.15, 0.25, 0.2])
NUMBERS = VALUES[:, 0] + VALUES[:, 1] + 2 * np.isin(LEVELS, ["a", "d"]) + RANDOM.normal(size=400) / 2
FRAME = pd.DataFrame(
    {
        "noise": VALUES[:, 2],
        "plain": VALUES[:, 0],
        "gappy": np.where(np.arange(400) % 7, VALUES[:, 1], np.nan),
        "text": pd.Categorical(np.where(np.arange(400) % 11, LEVELS, None)),
        "rare": VALUES[:, 3] * (VALUES[:, 3] > 0.8),
    }
)
SUBSETS = [[1], [3], [1, 2], [0, 1, 2, 3], [1, 3, 4]]
TARGETS = {"two": NUMBERS > 1, "three": np.digitize(NUMBERS, [0, 2]), "numbers": NUMBERS}


@pytest.mark.parametrize(
    ("target", "settings", "weights"),
    [
        ("two", {}, None),
        ("three", {"class_weight": "balanced"}, WEIGHTS),
        ("numbers", {}, WEIGHTS),
        ("numbers", {"num_leaves": 5, "learning_rate": 0.3, "reg_lambda": 2, "min_child_samples": 5}, None),
        ("two", {"subsample": 0.7, "colsample_bytree": 0.6, "max_depth": 3}, None),
    ],
)
def test_scores_as_lightgbm_does_with_categories_and_gaps(target, settings, weights):
    y, scoring = TARGETS[target], "r2" if target == "numbers" else "neg_log_loss"
    criterion, search = {"name": "lightgbm", "n_estimators": 12, **settings}, {"name": "given", "subsets": SUBSETS}
    selector = SubsetSelector(criterion, search, scoring=scoring, cv=KFold(2)).fit(FRAME, y, sample_weight=weights)
    kind = lightgbm.LGBMRegressor if target == "numbers" else lightgbm.LGBMClassifier
    model = kind(n_estimators=12, verbose=-1, n_jobs=1, random_state=0, subsample_freq=1, **settings)

    def score(X, train, test):
        on = [{} if weights is None else {"sample_weight": weights[rows]} for rows in (train, test)]
        return get_scorer(scoring)(model.fit(X.iloc[train], y[train], **on[0]), X.iloc[test], y[test], **on[1])

    assert len(selector.result_.top) == len(SUBSETS)
    for subset in selector.result_.top:
        theirs = np.mean([score(FRAME[subset.features], *split) for split in KFold(2).split(y)])
        assert subset.score == pytest.approx(theirs, abs=1e-9), subset.features


def test_eliminates_by_its_importances_and_is_validated():
    criterion = {"name": "lightgbm", "n_estimators": 20}
    selector = SubsetSelector(criterion, "recursive_elimination", 3, validation={"folds": 2}, n_jobs=2)
    assert selector.fit(FRAME, NUMBERS).result_.features == ["plain", "gappy", "text"]
    assert selector.validation_score_ > 0.4


@pytest.mark.parametrize("objective", ["poisson", "tweedie"])
def test_an_objective_is_lightgbms_own(objective):
    X, y = generated(200, 4, 0)
    counts = np.random.default_rng(0).gamma(np.exp(y - 50))
    settings = {"objective": objective, "n_estimators": 15, "max_bin": 63}
    folds = KFold(5, shuffle=True, random_state=0)
    theirs = cross_val_score(lightgbm.LGBMRegressor(**settings, verbose=-1, n_jobs=1), X, counts, cv=folds).mean()
    assert score(table_of(X, counts), {"name": "lightgbm", **settings}, range(4)) == pytest.approx(theirs)


def test_a_library_that_cannot_load_is_refused_with_the_cause(tmp_path):
    (tmp_path / "lightgbm" / "lib").mkdir(parents=True)
    (tmp_path / "lightgbm" / "__init__.py").touch()
    (tmp_path / "lightgbm" / "lib" / "lib_lightgbm.so").write_text("not a library")
    code = "from featsieve import Spec; from featsieve.planning.plan import plan\n"
    code += "from featsieve.data.building import table_from_arrays\n"
    code += "plan(Spec(criterion='lightgbm'), table_from_arrays([[row] for row in range(20)], [0, 1] * 10).info)"
    refusal = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stderr
    assert "SpecError: criterion.name: LightGBM is installed but cannot load" in refusal
    assert "lib_lightgbm.so" in refusal
