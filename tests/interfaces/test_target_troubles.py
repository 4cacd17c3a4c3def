"""Counts, money, long tails, units and joint leaks give the right result, and the same one, through every interface."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from featsieve import SubsetSelector
from featsieve.errors import TableError
from tests.interfaces.test_troubles import everywhere, submit, trouble  # noqa: F401

# ruff: noqa: F811
THREE = ["true1", "true2", "true3"]
FOUR = [*THREE, "true4"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def findings(reply):
    return {finding["code"]: finding for finding in reply["findings"]}


def frame_of(name):
    X = pd.read_csv(trouble(name))
    return X, X.pop("y")


@pytest.mark.parametrize(
    ("name", "options", "features", "score", "scale", "code"),
    [
        ("counts", {}, FOUR, 0.25, "linear", "target_reading"),
        ("money_target", {}, THREE, 0.85, "log", "formatted_numbers"),
        ("code_in_target", {"missing": "-200"}, THREE, 0.87, "linear", "rows_dropped"),
        ("wild_target", {}, FOUR, 0.83, "trimmed", "wild_target"),
        ("skewed_target", {}, FOUR, 0.8, "log", "target_scale"),
        ("zero_inflated", {}, FOUR, 0.1, "log", "target_scale"),
        ("units", {}, ["engine", "power", "weight"], 0.8, "linear", "formatted_numbers"),
        ("two_dots", {}, THREE, 0.73, "linear", "rows_dropped"),
    ],
)
def test_each_interface_reads_the_file_so_that_its_signal_shows(
    everywhere, name, options, features, score, scale, code
):
    spec = {"criterion": "linear", "search": "sfs", "size": len(features), "target_scale": scale, "validation": True}
    dataset, result = everywhere(f"{name}.csv", spec, target="y", **options)
    assert dataset["task"] == "regression"
    assert dataset["target_scale"] == scale
    assert code in findings(dataset)
    assert "chance" not in findings(result)
    assert result["features"] == features
    assert result["validation"]["score"] > score - 0.03


def test_the_plain_request_takes_the_datasets_scale_in_each_interface(everywhere):
    _, result = everywhere("zero_inflated.csv", target="y")
    assert result["target_scale"] == "log"
    assert result["features"] == FOUR
    assert "chance" not in findings(result)


@pytest.mark.parametrize(("name", "score"), [("counts", 0.25), ("wild_target", 0.83)])
def test_the_plain_request_finds_the_true_features(service, name, score):
    dataset = service.client.upload(trouble(f"{name}.csv"), target="y")
    result = service.client.run(dataset=dataset["id"])["result"]
    assert result["features"] == FOUR
    assert result["validation"]["scoring"] == "r2"
    assert result["validation"]["score"] > score - 0.03


def test_errors_are_in_the_targets_units(service):
    _, y = frame_of("skewed_target.csv")
    dataset = service.client.upload(trouble("skewed_target.csv"), target="y")
    job = service.client.run(dataset=dataset["id"], criterion="linear", target_scale="log", size=4)
    errors = job["result"]["validation"]["errors"]
    assert set(np.round(errors["true"], 3)) <= set(y)
    assert 0.3 < errors["mean_absolute"] / y.mean() < 0.8


def test_a_named_criterion_gets_scikit_learns_score_unless_the_scale_is_asked_for():
    X, y = frame_of("skewed_target.csv")
    folds = KFold(5, shuffle=True, random_state=0)
    for scale, target in [(None, y), ("log", np.log(y))]:
        for criterion in ({"name": "linear", "alpha": 0}, LinearRegression()):
            result = SubsetSelector(criterion, search="sfs", size=2, target_scale=scale).fit(X, y).result_
            expected = cross_val_score(LinearRegression(), X[result.features], target, cv=folds).mean()
            assert result.score == pytest.approx(expected)


@pytest.mark.parametrize("criterion", ["lda", {"name": "knn", "scoring": "accuracy"}, "mahalanobis"])
def test_a_classifier_takes_counts_as_classes(everywhere, criterion):
    spec = {"criterion": criterion, "search": "sfs", "size": 2, "validation": {"folds": 2}}
    _, result = everywhere("counts.csv", spec, target="y")
    assert result["validation"]["labels"] == list("0123456789")


@pytest.mark.parametrize("settings", [{"criterion": GaussianNB()}, {"criterion": "lda", "scoring": "f1_macro"}])
def test_so_does_a_classifier_in_the_selector(settings):
    X, y = frame_of("counts.csv")
    assert len(SubsetSelector(search="sfs", size=2, **settings).fit(X, y).result_.features) == 2


def test_a_code_in_the_target_is_asked_about(service):
    question = "set `missing` to -200"
    upload = {"file": trouble("code_in_target.csv").read_bytes()}
    reply = service.client.post("/v1/datasets", files=upload, data={"target": "y"})
    assert reply.status_code == 422
    assert question in reply.json()["detail"]
    assert "-200" in submit("code_in_target.csv", {}, {"target": "y"}).stderr
    with pytest.raises(TableError, match=question):
        SubsetSelector().fit(*frame_of("code_in_target.csv"))


def test_the_parts_of_a_target_are_named(everywhere):
    spec = {"criterion": "linear", "search": "sfs", "size": 3, "validation": True}
    _, result = everywhere("parts_of_target.csv", spec, target="y")
    assert result["without_suspects"]["features"] == THREE
    assert result["without_suspects"]["validation"]["score"] < 0.5
    assert findings(result)["leak"]["columns"] == ["walk_in", "booked"]


def test_three_columns_that_decide_the_class_are_named(service):
    dataset = service.client.upload(trouble("three_columns_decide.csv"), target="y")
    assert findings(dataset)["leak"]["columns"] == ["strain", "drug", "task"]


def test_a_censored_time_is_pointed_out_and_then_read_with_its_event(service, everywhere):
    unnamed = service.client.upload(trouble("censored.csv"), target="time")
    assert findings(unnamed)["possible_event"]["columns"] == ["event"]
    dataset, result = everywhere(
        "censored.csv", {"criterion": "cox", "search": "sfs", "size": 3}, target="time", event="event"
    )
    assert (dataset["task"], dataset["events"]) == ("survival", 268)
    assert result["features"] == THREE
