"""SubsetSelector around a caller's own estimator, scorer and splitter."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from featsieve import SubsetSelector

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 5)) * [1, 2, 1, 3, 1]
NUMBERS = X[:, 1] / 2 - X[:, 3] / 3 + RANDOM.normal(size=120) / 2
Y = (NUMBERS > 0).astype(int)
WEIGHTS, GROUPS = RANDOM.uniform(0.2, 3, 120), np.arange(120) % 4
MESSY = pd.DataFrame(
    {
        "order_id": np.arange(120) + 1,
        "noise": X[:, 0],
        "colour": pd.Categorical(np.where(X[:, 1] > 0, "red", "blue")),
        "weight": np.where(np.arange(120) % 9, X[:, 3], np.nan),
    }
)


class Mine(GaussianNB):
    pass


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def assert_j_is_cross_val_score(selector, model, X, y, **options):
    for subset in selector.result_.by_size:
        columns = X.iloc[:, subset.indices] if hasattr(X, "iloc") else X[:, subset.indices]
        assert subset.score == pytest.approx(cross_val_score(model, columns, y, **options).mean(), abs=1e-9)


@pytest.mark.parametrize(
    ("model", "compiled"),
    [
        (scaled(KNeighborsClassifier(7)), True),
        (KNeighborsClassifier(p=1), True),
        (KNeighborsRegressor(3), True),
        (LinearDiscriminantAnalysis(), True),
        (QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.2), True),
        (GaussianNB(), True),
        (scaled(LogisticRegression(C=0.3, class_weight={0: 1, 1: 3})), True),
        (scaled(SVC(C=2)), True),
        (LinearRegression(), True),
        (scaled(Ridge(30)), True),
        (Mine(), False),
        (KNeighborsClassifier(weights="distance"), False),
        (KNeighborsClassifier(p=3), False),
        (make_pipeline(MinMaxScaler(), KNeighborsClassifier()), False),
        (make_pipeline(StandardScaler(with_std=False), GaussianNB()), False),
        (SVC(kernel="poly"), False),
        (LinearRegression(fit_intercept=False), False),
        (Lasso(0.1), False),
    ],
    ids=lambda value: "".join(str(value).split())[-50:],
)
def test_j_is_cross_val_score_and_the_result_says_which_path_ran(model, compiled):
    y = Y if sklearn.base.is_classifier(model) else NUMBERS
    selector = SubsetSelector(model, "sfs", 2, cv=3).fit(X, y)
    assert selector.result_.compiled == compiled
    assert_j_is_cross_val_score(selector, model, X, y, cv=3)


def test_neighbours_among_many_ties_are_left_to_scikit_learn():
    selector = SubsetSelector(KNeighborsClassifier(), "sfs", 2, cv=3).fit(X.round(), Y)
    assert_j_is_cross_val_score(selector, KNeighborsClassifier(), X.round(), Y, cv=3)


UNLIKE = X * [1e9, 1e-2, 1, 1, 1]
VOTES = np.array(["9", "10", "11"])[np.digitize(NUMBERS, [-0.5, 0.5])]


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (LinearRegression(), UNLIKE, NUMBERS + X[:, 0]),
        (LogisticRegression(solver="newton-cholesky"), X * [1e9, 1, 1, 1, 1] + [1e10, 0, 0, 0, 0], Y),
        (GaussianNB(), (X + 3e6).astype(np.float32), Y),
        (KNeighborsClassifier(4), X, VOTES),
    ],
    ids=["unlike scales", "an ill-conditioned solver", "single precision", "tied votes"],
)
@pytest.mark.filterwarnings("ignore")
def test_an_estimator_runs_as_it_is_where_the_compiled_one_would_score_otherwise(model, X, y):
    selector = SubsetSelector(model, "sfs", 3, cv=3, include=[0]).fit(X, y)
    assert not selector.result_.compiled
    assert_j_is_cross_val_score(selector, model, X, y, cv=3)


@pytest.mark.parametrize("criterion", ["naive_bayes", GaussianNB(), Mine()], ids=str)
@pytest.mark.parametrize(
    "scoring", ["f1", "recall", "neg_brier_score", "roc_auc", "jaccard", make_scorer(fbeta_score, beta=2)], ids=str
)
def test_scoring_means_what_it_does_in_scikit_learn(criterion, scoring):
    selector = SubsetSelector(criterion, "sfs", 1, scoring=scoring, cv=3).fit(X, Y + 1)
    model = scaled(GaussianNB()) if isinstance(criterion, str) else criterion
    assert_j_is_cross_val_score(selector, model, X, Y + 1, cv=3, scoring=scoring)


@pytest.mark.parametrize("criterion", ["lda", RidgeClassifier()], ids=str)
@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3, gap=10),
        ShuffleSplit(2, random_state=1),
        LeaveOneGroupOut(),
        PredefinedSplit(np.arange(120) % 4 - 1),
        list(KFold(3).split(X)),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_cv_means_what_it_does_in_scikit_learn_and_can_be_validated(criterion, cv):
    groups = GROUPS if isinstance(cv, LeaveOneGroupOut) else None
    selector = SubsetSelector(criterion, "sfs", 1, cv=cv, validation=True).fit(X, Y, groups)
    model = LinearDiscriminantAnalysis() if criterion == "lda" else criterion
    assert_j_is_cross_val_score(selector, model, X, Y, cv=cv, groups=groups)
    assert 0.55 < selector.validation_score_ < 0.9


def test_chooses_as_the_selectors_that_it_replaces():
    model = Lasso(0.01)
    for search, theirs in [
        ("sfs", SequentialFeatureSelector(model, n_features_to_select=3, cv=3)),
        ("sbs", SequentialFeatureSelector(model, n_features_to_select=3, cv=3, direction="backward")),
        ("recursive_elimination", RFE(model, n_features_to_select=3)),
    ]:
        ours = SubsetSelector(model, search, 3, cv=3)
        assert ours.fit(X, NUMBERS).support_.tolist() == theirs.fit(X, NUMBERS).support_.tolist()


@pytest.mark.parametrize(
    "search",
    [
        *("auto", "robust", "boruta", "exhaustive", "sffs", "sbfs", "pta", "individual", "mutual_information"),
        *("random", "genetic", "immune", "ant_colony", "particle_swarm", "simulated_annealing"),
    ],
)
def test_every_search_works_under_constraints(search):
    constraints = {"include": [1], "exclude": [0], "budget": {"evaluations": 30}, "validation": False}
    selector = SubsetSelector(Mine(), search, {"max": 2}, cv=2, **constraints).fit(X, Y)
    assert selector.result_.indices == [1, 3]


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(max_iter=3, learning_rate=0.5, min_samples_leaf=5, max_depth=2),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["colour"]), (SimpleImputer(), ["noise", "weight"])), Mine()
        ),
        make_pipeline(make_column_transformer((OneHotEncoder(), [2]), remainder=SimpleImputer()), Mine()),
    ],
)
def test_an_estimator_handles_categories_and_gaps_its_own_way(model):
    selector = SubsetSelector(model, "sfs", 2, cv=2).fit(MESSY, Y)
    assert selector.get_feature_names_out().tolist() == ["colour", "weight"]
    if hasattr(model, "steps"):
        model = make_pipeline(make_column_transformer((OneHotEncoder(), [0]), (SimpleImputer(), [1])), Mine())
    assert selector.score_ == pytest.approx(cross_val_score(model, MESSY[["colour", "weight"]], Y, cv=2).mean())


def test_code_of_the_callers_own_gets_a_frame_of_numbers_as_a_frame():
    class Named(GaussianNB):
        def fit(self, X, y):
            assert set(X.columns) <= set("abcde")
            return super().fit(X, y)

    frame = pd.DataFrame(X, columns=list("abcde"))
    for model, scoring in ((Named(), None), (Mine(), lambda fitted, X, y: fitted.score(X[X.columns], y))):
        assert SubsetSelector(model, "sfs", 2, scoring=scoring, cv=2).fit(frame, Y).result_.features == ["b", "d"]


def test_columns_that_an_estimator_cannot_take_are_refused_and_not_passed_over():
    with pytest.raises(ValueError, match=r"'colour'.*'weight'.*put an encoder or an imputer"):
        SubsetSelector(scaled(LogisticRegression()), "sfs", 1).fit(MESSY, Y)
    selector = SubsetSelector(Mine(), "sfs", 1, exclude=["colour", "weight"]).fit(MESSY, Y)
    assert selector.result_.features == ["noise"]


def test_subsets_that_fail_are_warned_of():
    class Fussy(GaussianNB):
        def fit(self, X, y):
            if np.count_nonzero(X.std(axis=0)) == 3:
                raise ValueError("Not three.")
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="10 subsets could not be scored.*Not three"):
        selector = SubsetSelector(Fussy(), "exhaustive", {"min": 2, "max": 3}, cv=2).fit(X, Y)
    assert selector.result_.indices == [1, 3]


def test_an_estimator_that_needs_several_columns_takes_one():
    result = SubsetSelector(make_pipeline(PCA(2), Mine()), "exhaustive", {"max": 2}, cv=2).fit(X, Y).result_
    assert [len(subset.indices) for subset in result.by_size] == [1, 2]
    assert result.indices == [1, 3]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_read_as_an_upload_is(frame, client):
    columns = {name: list(MESSY[name]) for name in ("order_id", "noise", "colour")}
    columns["day"] = [f"{1 + row % 12:02}/{1 + row * 5 % 11:02}/2020" for row in range(120)]
    columns["size"] = ["?" if row % 50 == 0 else f"{X[row, 3]:.3f}" for row in range(120)]
    selector = SubsetSelector("lda", "sfs", 2, date_order="dmy").fit(frame(columns), Y)
    uploaded = client.upload(frame(columns | {"y": Y}), "y", date_order="dmy")
    assert (selector.table_.features, selector.table_.ignored) == (uploaded.features, uploaded.ignored)
    assert selector.get_support(indices=True).tolist() == [2, 4]


@pytest.mark.parametrize("model", [Ridge(), Lasso(0.05), scaled(Ridge(30)), scaled(Lasso(0.05))], ids=range(4))
def test_weights_weigh_fitting_and_scoring(model):
    selector = SubsetSelector(model, "sfs", 2, cv=3).fit(X, NUMBERS, sample_weight=WEIGHTS)
    name, chosen = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else "", X[:, selector.support_]
    scores = [
        model.fit(chosen[train], NUMBERS[train], **{f"{name}sample_weight": WEIGHTS[train]}).score(
            chosen[test], NUMBERS[test], sample_weight=WEIGHTS[test]
        )
        for train, test in KFold(3).split(X)
    ]
    assert selector.score_ == pytest.approx(np.mean(scores))


def test_weights_and_groups_are_routed():
    plain = SubsetSelector(Lasso(0.05), "sfs", 2, cv=GroupKFold(2)).fit(X, NUMBERS, GROUPS, WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        selector = sklearn.clone(plain).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(selector, Ridge().set_fit_request(sample_weight=False))
        pipeline.fit(X, NUMBERS, groups=GROUPS, sample_weight=WEIGHTS)
    assert selector.score_ == plain.score_
    with pytest.raises(ValueError, match="KNeighborsRegressor cannot weigh rows"):
        SubsetSelector(KNeighborsRegressor()).fit(X, NUMBERS, sample_weight=WEIGHTS)


def test_a_sparse_table_stays_sparse():
    counts = sparse.csr_array(np.c_[X[:, 1] > 0, X[:, 1] < 0, X[:, 0] > 1, X[:, 2] > 1].astype(float))
    selector = SubsetSelector(MultinomialNB(), "exhaustive", 2, cv=3).fit(counts, Y)
    assert_j_is_cross_val_score(selector, MultinomialNB(), counts, Y, cv=3)
    assert sparse.issparse(selector.transform(counts))
    named = (SubsetSelector("logistic", "sfs", 2).fit(each, Y).score_ for each in (counts, counts.toarray()))
    assert len(set(named)) == 1


def test_nested_parameters_are_tuned_and_the_fitted_selector_holds_no_rows():
    pipeline = make_pipeline(SubsetSelector(DecisionTreeClassifier(random_state=0), "sfs", 1, cv=2), GaussianNB())
    grid = {"subsetselector__criterion__max_depth": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)
    saved = pickle.dumps(search.best_estimator_[0])
    assert f"max_depth={search.best_params_[next(iter(grid))]}" in pickle.loads(saved).spec_.criterion.estimator
    assert X[0, 0].tobytes() not in saved


@pytest.mark.parametrize(
    ("criterion", "search"),
    [
        ("knn", "sffs"),
        ("logistic", "sffs"),
        ("svm", "genetic"),
        ("lda", "exhaustive"),
        ("scatter", "sffs"),
        ({"name": "knn", "cv": {"kind": "leave_one_out"}}, "sfs"),
        ({"name": "tree", "scoring": "roc_auc"}, "simulated_annealing"),
        (None, None),
        (Lasso(), "sfs"),
    ],
    ids=str,
)
def test_the_answer_does_not_depend_on_n_jobs(criterion, search, monkeypatch):
    monkeypatch.setattr("featsieve.execution.threaded._WORTH_A_THREAD_SECONDS", 1e-9)
    monkeypatch.setattr("featsieve.execution.threaded._ROUND_SECONDS", 1e-3)
    own = isinstance(criterion, Lasso)
    table = (load_diabetes if own else load_wine)(return_X_y=True)
    validation = search in ("exhaustive", None) and {"folds": 2}
    options = {"size": 2} if own else {"size": 4, "validation": validation, "budget": {"evaluations": 800}}
    one, more = (SubsetSelector(criterion, search, n_jobs=cores, **options).fit(*table) for cores in (1, 3 - own))
    clocks = {"seconds", "history"}
    assert one.result_.model_dump(exclude=clocks) == more.result_.model_dump(exclude=clocks)


def test_verbose_tells_of_the_search_and_the_report_names_the_estimator(capsys):
    selector = SubsetSelector(Mine(), "sfs", 2, cv=KFold(2), validation={"folds": 2}).fit(X, Y)
    assert capsys.readouterr().err == ""
    selector.set_params(verbose=True).fit(X, Y)
    assert "Chose 2 features, with J = 0." in capsys.readouterr().err
    assert "KFold(n_splits=2" in selector.spec_.model_dump_json(warnings="error", serialize_as_any=True)
    assert "Mine()" in selector.spec_.model_dump_json(warnings="error")
    page = selector.report(X, Y)
    assert "Mine()" in page
    assert page._repr_html_().startswith("<iframe")


def test_kernels_go_to_a_temporary_folder_where_the_cache_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"FEATSIEVE_CACHE_DIR": str(tmp_path / "file"), "TMPDIR": str(tmp_path)}
    program = "from featsieve import SubsetSelector; from featsieve.compiled import jit; print(jit._CACHE_FOLDER)"
    folder = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert folder.startswith(str(tmp_path / "featsieve-"))


TIMES = RANDOM.exponential(np.exp(X[:, 3] - 1.5 * X[:, 1]))
SURVIVAL = Surv.from_arrays(np.arange(120) % 4 > 0, TIMES)


@pytest.mark.parametrize(
    ("model", "compiled"),
    [
        (scaled(CoxPHSurvivalAnalysis(alpha=0.5)), True),
        (ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=10), False),
    ],
    ids=["cox", "boosting"],
)
def test_scikit_survivals_estimators_take_its_structured_y(model, compiled):
    selector = SubsetSelector(model, "sfs", 2, cv=3, validation={"folds": 3}).fit(X, SURVIVAL)
    assert (selector.result_.indices, selector.result_.compiled) == ([1, 3], compiled)
    assert_j_is_cross_val_score(selector, model, X, SURVIVAL, cv=3)
    assert selector.result_.validation.baseline == 0.5
    assert selector.validation_score_ > 0.65


def test_the_events_may_be_a_column_of_the_frame():
    frame = pd.DataFrame(X, columns=list("abcde")).assign(died=SURVIVAL["event"])
    model = ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=10)
    named, structured = SubsetSelector(model, "sfs", 2, event="died"), SubsetSelector(model, "sfs", 2)
    assert named.fit(frame, TIMES).score_ == structured.fit(X, SURVIVAL).score_
    assert named.get_feature_names_out().tolist() == ["b", "d"]


def test_an_estimator_gets_the_target_as_it_is_unless_a_scale_is_named():
    amounts = np.exp(2 * NUMBERS)
    for scale, y in ((None, amounts), ("log", np.log(amounts))):
        selector = SubsetSelector(Lasso(0.01), "sfs", 2, cv=3, target_scale=scale).fit(X, amounts)
        assert_j_is_cross_val_score(selector, Lasso(0.01), X, y, cv=3)


@pytest.mark.parametrize(("scoring", "scale"), [("f1_weighted", "classes"), ("neg_median_absolute_error", "linear")])
def test_the_scoring_says_whether_counts_are_classes(scoring, scale):
    counts = np.random.default_rng(0).poisson(np.exp(NUMBERS / 2 + 0.5))
    selector = SubsetSelector("knn", "sfs", 1, scoring=scoring).fit(X, counts)
    assert (selector.table_.task, selector.result_.target_scale) == ("regression", scale)


def test_rows_with_no_label_are_dropped_from_given_splits_too():
    frame = pd.DataFrame(X, columns=list("abcde"))
    coded = np.where(np.arange(120) % 6, NUMBERS, -200)
    splits = list(KFold(3).split(X))
    with pytest.warns(UserWarning, match="20 rows were dropped"):
        selector = SubsetSelector(Lasso(0.01), "sfs", 2, cv=splits, missing=["-200"]).fit(frame, coded)
    labelled = [[rows[rows % 6 > 0] for rows in split] for split in splits]
    assert_j_is_cross_val_score(selector, Lasso(0.01), X, NUMBERS, cv=labelled)
    assert 'id="code"' not in selector.report()


@pytest.mark.parametrize("criterion", ["knn", KNeighborsClassifier(weights="distance")], ids=["named", "estimator"])
@pytest.mark.parametrize("count", [1, 2, 12, "unshuffled"])
def test_validation_keeps_apart_what_the_callers_splits_keep_apart(criterion, count):
    """The rows are noise, but each of 40 patients' rows are alike, which only the splits say."""
    random, patients = np.random.default_rng(1), np.arange(240) // 6
    rows = random.normal(size=(40, 4))[patients] + random.normal(size=(240, 4)) / 10
    labels = random.permutation(40)[patients] % 2
    cv = KFold(4)
    if count != "unshuffled":
        cv = list(GroupKFold(max(count, 2)).split(rows, labels, patients))[:count]
    selector = SubsetSelector(criterion, "individual", 3, cv=cv, validation=True).fit(rows, labels)
    assert selector.validation_score_ < 0.7, selector.result_.warnings
    assert "given splits" in selector.result_.validation.question


@pytest.mark.parametrize("scoring", [None, "explained_variance"])
def test_an_estimators_small_folds_are_pooled(scoring):
    selector = SubsetSelector(Lasso(0.01), "individual", 1, scoring=scoring, validation=True)
    assert selector.fit(X[:24], NUMBERS[:24]).result_.validation.pooled
