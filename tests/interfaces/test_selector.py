import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from featsieve import SubsetSelector

WINE, CULTIVARS = load_wine(return_X_y=True, as_frame=True)


WEIGHING = (
    "weights_list",
    "weights_not_overwritten",
    "weight_equivalence_on_dense_data",
    "weight_equivalence_on_sparse_data",
)


def expected_failures(selector):
    if selector.criterion == "scatter":
        return {f"check_sample_{name}": "scatter refuses weights" for name in WEIGHING}
    if selector.criterion is None:
        cause = "k-NN takes no weights and boosting counts a leaf's rows, so other models compete on repeated rows"
        return {f"check_sample_{name}": cause for name in WEIGHING if "equivalence" in name}
    return {}


@estimator_checks.parametrize_with_checks(
    [
        SubsetSelector(validation=False),
        SubsetSelector("scatter", "sfs", size=1),
        SubsetSelector(LogisticRegression(solver="newton-cg", C=2), "sfs", size=1, cv=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_passes_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_passes_the_checks_on_frames(check):
    getattr(estimator_checks, check)("SubsetSelector", SubsetSelector("lda", "sfs", size=2))


def test_chooses_as_scikit_learn_does():
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    theirs = SequentialFeatureSelector(LinearDiscriminantAnalysis(), n_features_to_select=3, cv=folds)
    ours = SubsetSelector("lda", "sfs", size=3)
    np.testing.assert_array_equal(ours.fit_transform(WINE, CULTIVARS), theirs.fit_transform(WINE, CULTIVARS))
    assert list(ours.get_feature_names_out()) == ours.result_.features


def test_chooses_as_the_service_does(client):
    spec = {"search": "genetic", "size": 4, "seed": 3, "budget": {"evaluations": 400}, "validation": True}
    served = client.wait(client.submit("wine", **spec)).result
    selector = SubsetSelector(**spec).fit(WINE, CULTIVARS)
    assert selector.get_support(indices=True).tolist() == served.indices
    assert (selector.score_, selector.validation_score_) == pytest.approx((served.score, served.validation.score))


def test_j_flatters_noise_and_the_validation_score_does_not():
    noise = np.random.default_rng(0).normal(size=(120, 1000))
    selector = SubsetSelector("lda", "sfs", size=10, validation=True).fit(noise, np.arange(120) % 2)
    assert selector.score_ > 0.7
    assert selector.validation_score_ == pytest.approx(0.5, abs=0.12)
    assert selector.result_.validation.stability < 0.2


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.DataFrame, lambda columns: list(zip(*columns.values(), strict=True))]
)
def test_takes_text_and_missing_cells(kind):
    labels = ["no", "yes"] * 20
    columns = {
        "noise": [None, *np.random.default_rng(0).normal(size=39).tolist()],
        "colour": ["red" if label == "no" else "blue" for label in labels[:-1]] + [None],
    }
    selector = SubsetSelector(size=1).fit(kind(columns), labels)
    assert selector.get_support().tolist() == [False, True]
    assert selector.transform(kind(columns))[:2].tolist() == [["red"], ["blue"]]


def test_tunes_in_a_pipeline_over_numpy_values():
    pipeline = make_pipeline(SubsetSelector("lda", "sfs", include=WINE.columns[:1]), LinearDiscriminantAnalysis())
    search = GridSearchCV(pipeline, {"subsetselector__size": np.arange(1, 5, 3)}, cv=3, error_score="raise")
    fitted = pickle.loads(pickle.dumps(search.fit(WINE, CULTIVARS).best_estimator_))
    assert len(fitted[0].result_.features) == 4
    assert "alcohol" in fitted[0].get_feature_names_out()
    assert fitted.score(WINE, CULTIVARS) > 0.9


def test_groups_are_routed_to_its_folds():
    with sklearn.config_context(enable_metadata_routing=True):
        selector = SubsetSelector("lda", "sfs", size=2)
        pipeline, params = make_pipeline(selector, LinearDiscriminantAnalysis()), {"groups": np.arange(178) % 20}
        done = cross_validate(pipeline, WINE, CULTIVARS, cv=GroupKFold(2), params=params, return_estimator=True)
    assert [fitted[0].spec_.criterion.cv.kind for fitted in done["estimator"]] == ["group", "group"]


def test_settings_may_name_classes_as_y_does():
    criterion = {"name": "logistic", "scoring": "average_precision", "positive_class": 2, "class_weight": {2: 3}}
    resolved = SubsetSelector(criterion, "sfs", size=1).fit(WINE, CULTIVARS).spec_.criterion
    assert (resolved.positive_class, resolved.class_weight) == ("2", {"2": 3})


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"size": 14}, "size: it must allow a size from 1 to 13"),
        ({"search": "best"}, "must be one of auto, exhaustive, "),
        ({"include": ["alcohl"]}, "did you mean 'alcohol'"),
        ({"criterion": LinearDiscriminantAnalysis}, r"not its class, as in LinearDiscriminantAnalysis\(\)"),
        ({"size": 2.5}, r"^size: it must be a whole number from 1[^\n]*$"),
        ({"scoring": "roc-auc"}, "such as 'roc_auc'"),
        ({"scoring": f1_score}, r"not a metric, as in make_scorer\(f1_score\)"),
        ({"criterion": {"name": "knn", "neighbours": 3}}, "did you mean 'neighbors'"),
        ({"budget": 60}, 'budget: it must be a dict, such as {"seconds": 60}'),
        ({"cv": GroupKFold()}, r"as in fit\(X, y, groups=patients\)"),
        ({"cv": 500}, "greater than the number of samples"),
        ({"criterion": LogisticRegression(C=-1)}, "The 'C' parameter of LogisticRegression"),
        ({"criterion": LinearDiscriminantAnalysis(), "scoring": "f1"}, "scored by f1 .*Target is multiclass"),
        ({"criterion": "lda", "scoring": "jaccard"}, "scoring: it cannot score this target .*multiclass"),
        ({"criterion": "svm", "scoring": "d2_log_loss_score"}, "scoring: it needs probabilities"),
        ({"cv": "five"}, "cv: give a number such as 5"),
        ({"criterion": "scatter", "size": 2, "cv": 3}, "cv: scatter has no folds"),
        ({"n_jobs": 0}, "n_jobs: give a number of cores"),
        ({"validation": {"dataset": "test"}}, "only the service has datasets"),
    ],
)
def test_bad_parameters_name_their_cause(parameters, cause):
    selector = SubsetSelector(**parameters)
    with pytest.raises(ValueError, match=cause):
        selector.fit(WINE, CULTIVARS)
    with pytest.raises(NotFittedError):
        selector.get_support()


def test_the_plain_request_takes_a_scorer_and_an_incumbent_by_its_places_in_x():
    frame = WINE[["flavanoids", "ash", "color_intensity", "proline"]].copy()
    frame.insert(0, "wine_id", np.random.default_rng(0).permutation(178) + 1)
    selector = SubsetSelector(scoring="f1_weighted", incumbent=[1, 3, 4], validation={"folds": 2}).fit(frame, CULTIVARS)
    assert (selector.result_.incumbent.decision, selector.result_.indices) == ("kept", [1, 3, 4])
    assert selector.result_.validation.scoring == "f1_weighted"
    assert "model.fit(" in selector.report()
