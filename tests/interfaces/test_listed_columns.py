"""Estimators that name or count columns, and the boosting libraries' own ways."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostRegressor
from feature_engine.encoding import OneHotEncoder as EngineEncoder
from feature_engine.outliers import Winsorizer
from feature_engine.selection import DropFeatures
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from featsieve import SubsetSelector
from featsieve.selector.estimators.layout import lists_columns

RANDOM = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RANDOM.normal(size=(200, 3)), columns=["noise", "up", "down"])
X = NUMBERS.assign(region=pd.Categorical(RANDOM.choice(list("NESW"), 200)))[["region", "noise", "up", "down"]]
Y = 2 * X["up"] - 2 * X["down"] + RANDOM.normal(size=200) / 3
FOLDS = KFold(2)


def boosted(**settings):
    return HistGradientBoostingRegressor(max_iter=4, learning_rate=0.6, min_samples_leaf=5, max_depth=3, **settings)


def encoded(model, listed=("region",)):
    return make_pipeline(make_column_transformer((OneHotEncoder(), list(listed)), remainder="passthrough"), model)


SMALL = {"n_estimators": 8, "learning_rate": 0.5, "max_depth": 3}
LIGHTGBM = SMALL | {"min_child_samples": 5, "verbose": -1, "n_jobs": 1}
XGBOOST = SMALL | {"enable_categorical": True, "n_jobs": 1}
CATBOOST = SMALL | {"thread_count": 1}
LISTING = {
    "categories by name": boosted(categorical_features=["region"]),
    "categories by place": boosted(categorical_features=[0]),
    "constraints by name": boosted(monotonic_cst={"up": 1, "down": -1}),
    "constraints by place": LGBMRegressor(monotone_constraints=[0, 0, 1, -1], **LIGHTGBM),
    "constraints as text": XGBRegressor(monotone_constraints="(0,0,1,-1)", **XGBOOST),
    "catboost": CatBoostRegressor(cat_features=["region"], verbose=0, allow_writing_files=False, **CATBOOST),
    "feature-engine": make_pipeline(Winsorizer(variables=["noise", "up"]), EngineEncoder(variables="region"), Ridge()),
    "dropping": make_pipeline(DropFeatures(["region"]), Ridge()),
    "a later step": make_pipeline(FunctionTransformer(), encoded(Ridge())),
    "a wrapper": TransformedTargetRegressor(encoded(Ridge(), [0]), transformer=StandardScaler()),
    "a grid": GridSearchCV(encoded(Ridge()), {"ridge__alpha": [1]}, cv=2),
    "a function": make_pipeline(FunctionTransformer(lambda X: X.drop(columns="region")), Ridge()),
    "the first step": encoded(Ridge()),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("model", LISTING.values(), ids=LISTING)
def test_a_listed_column_is_neither_forced_in_nor_mistaken_for_another(model):
    selector = SubsetSelector(model, "sfs", 2, cv=FOLDS).fit(X, Y)
    assert selector.result_.features == ["up", "down"]
    assert selector.score_ > 0.75
    chosen = X[["up", "down"]]
    scores = [
        selector.model_for_chosen().fit(chosen.iloc[train], Y[train]).score(chosen.iloc[test], Y[test])
        for train, test in FOLDS.split(X)
    ]
    assert selector.score_ == pytest.approx(np.mean(scores))


def test_j_is_that_of_the_model_as_one_would_rewrite_it_for_the_subset():
    selector = SubsetSelector(LISTING["constraints by place"], "sfs", 2, cv=FOLDS).fit(X, Y)
    rewritten = LGBMRegressor(monotone_constraints=[1, -1], **LIGHTGBM)
    assert selector.score_ == pytest.approx(cross_val_score(rewritten, X[["up", "down"]], Y, cv=FOLDS).mean())


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, np.asarray, sparse.csr_array, lambda X: pl.DataFrame(X.to_dict("list"))]
)
def test_any_kind_of_table_is_blanked(kind):
    model = DecisionTreeRegressor(monotonic_cst=[0, 1, -1], random_state=0)
    selector = SubsetSelector(model, "sfs", 2, cv=FOLDS, left_out="blank").fit(kind(NUMBERS), Y)
    assert selector.result_.indices == [1, 2]
    blanked = selector.transform(kind(NUMBERS))
    cells = blanked.toarray() if sparse.issparse(blanked) else np.asarray(blanked)
    assert np.ptp(cells[:, 0]) == 0
    np.testing.assert_array_equal(cells[:, 1:], NUMBERS[["up", "down"]])
    assert len(selector.get_feature_names_out()) == 3


def test_a_pipeline_of_the_selector_and_such_a_model_is_tuned_and_needs_only_the_chosen_columns():
    model = CalibratedClassifierCV(encoded(LogisticRegression()), cv=2)
    pipeline = make_pipeline(SubsetSelector(model, "individual", cv=2, validation=False, left_out="blank"), model)
    search = GridSearchCV(pipeline, {"subsetselector__size": [1, 2]}, cv=2, error_score="raise").fit(X, Y > 0)
    assert search.best_params_ == {"subsetselector__size": 2}
    assert (search.predict(X[["down", "up"]]) == search.predict(X)).all()


def test_a_text_column_that_is_no_feature_does_not_trouble_the_model():
    table = X.assign(patient=[f"p{row // 2}" for row in range(200)])
    selector = SubsetSelector(LISTING["constraints by name"], "individual", 2, row_group="patient").fit(table, Y)
    assert selector.result_.features == ["up", "down"]


def test_a_frame_of_numbers_keeps_its_names():
    selector = SubsetSelector(LISTING["constraints by name"], "individual", 2, cv=FOLDS).fit(NUMBERS, Y)
    assert selector.result_.features == ["up", "down"]


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(MinMaxScaler(), SVR()),
        DecisionTreeRegressor(max_features="log2"),
        LGBMRegressor(),
        XGBRegressor(),
        CatBoostRegressor(),
        boosted(),
        encoded(Ridge()),
        GridSearchCV(DecisionTreeRegressor(), {"max_features": [1, 2]}),
    ],
    ids=lambda model: type(model).__name__,
)
def test_other_estimators_get_just_the_subset(model):
    assert not lists_columns(model)


def test_a_column_without_which_the_model_fails_is_named():
    def scale_by_noise(X):
        return X * (1 / float(np.ptp(X["noise"])))

    model = make_pipeline(FunctionTransformer(scale_by_noise), Ridge())
    with pytest.warns(UserWarning) as caught:
        result = SubsetSelector(model, "sfs", 2, cv=FOLDS).fit(NUMBERS, Y).result_
    findings = {finding.code: finding for finding in result.findings}
    assert findings["forced_columns"].columns == ["noise"]
    assert [str(each.message) for each in caught] == [
        findings[code].message for code in ("failed_subsets", "forced_columns")
    ]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_catboost_takes_text_with_gaps_and_leaves_no_trace(frame, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    region = [None if each == "W" else each for each in X["region"]]
    table = frame({"noise": X["noise"].tolist(), "region": region, "up": X["up"].tolist()})
    y = X["up"] + 3 * (X["region"] == "W")
    selector = SubsetSelector(CatBoostRegressor(**CATBOOST), "sfs", 2, cv=FOLDS).fit(table, y)
    assert selector.result_.features == ["region", "up"]
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")
    assert selector.model_for_chosen().fit(table, y).score(table, y) > 0.8


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(early_stopping_round=2, **LIGHTGBM),
        make_pipeline(StandardScaler(), XGBRegressor(early_stopping_rounds=2, **XGBOOST)),
        CatBoostRegressor(early_stopping_rounds=2, use_best_model=True, **CATBOOST),
    ],
    ids=["lightgbm", "xgboost", "catboost"],
)
@pytest.mark.filterwarnings("error")
def test_a_booster_stops_early_on_some_of_its_training_rows(model):
    selector = SubsetSelector(model, "individual", 2, cv=FOLDS).fit(NUMBERS, Y, sample_weight=1 + np.arange(200) % 2)
    assert selector.result_.features == ["up", "down"]
    assert selector.score_ > 0.75
    assert 'id="code"' not in selector.report()


def test_a_booster_that_cannot_be_given_rows_to_stop_on_is_refused():
    with pytest.raises(ValueError, match="XGBRegressor is set to stop early, and inside BaggingRegressor"):
        SubsetSelector(BaggingRegressor(XGBRegressor(early_stopping_rounds=2)), "sfs", 1).fit(NUMBERS, Y)


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(**LIGHTGBM),
        XGBRegressor(**XGBOOST),
        CatBoostRegressor(**CATBOOST),
        LISTING["constraints by place"],
        LISTING["constraints by name"],
        make_pipeline(
            make_column_transformer(("passthrough", ["down", "up", "noise"]), (StandardScaler(), [])), Ridge()
        ),
    ],
    ids=range(6),
)
def test_elimination_goes_by_any_models_importances(model):
    selector = SubsetSelector(model, "recursive_elimination", 1, cv=FOLDS, validation=False)
    assert selector.fit(X, Y - X["down"]).result_.features == ["down"]


def test_a_tolerance_alone_cuts_such_a_model_down_and_validates_it():
    selector = SubsetSelector(LISTING["constraints by place"], tolerance=0.01, validation={"folds": 2}).fit(X, Y)
    assert (selector.result_.features, selector.result_.searches) == (["up", "down"], ["recursive_elimination"])
    assert selector.validation_score_ > 0.75
    assert "model_for_chosen" in selector.report()
