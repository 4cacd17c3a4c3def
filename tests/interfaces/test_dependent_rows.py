"""Panels, series, copies and small studies give the right estimate, and the same one, through every interface."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold

from featsieve import SubsetSelector
from tests.interfaces.test_troubles import everywhere, trouble  # noqa: F401

# ruff: noqa: F811
TRUE = {"true1", "true2"}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def codes(reply):
    return {finding["code"] for finding in reply["findings"]}


@pytest.mark.parametrize(
    ("name", "options", "roles", "at_most"),
    [
        ("panel_country_year", {}, ("Country", "Year"), 0.1),
        ("customers_by_month", {}, ("customer", "month"), 0.6),
        ("customers_by_month", {"row_group": "customer", "row_order": "month"}, ("customer", "month"), 0.6),
        ("copies_with_near_misses", {}, (None, None), 0.05),
        ("case_control", {}, ("patient_id", None), 0.65),
    ],
)
def test_noise_in_rows_that_depend_on_each_other_is_called_chance(everywhere, name, options, roles, at_most):
    dataset, result = everywhere(f"{name}.csv", target="y", **options)
    assert (dataset["row_group"], dataset["row_order"]) == roles
    assert "chance" in codes(result)
    assert result["validation"]["score"] < at_most
    assert all(repr(role) in result["validation"]["question"] for role in roles if role)
    assert result["validation"]["baseline"] == pytest.approx(0.5 if dataset["classes"] else 0, abs=0.05)


def test_stacked_series_are_tested_on_later_days(everywhere):
    _, result = everywhere("stacked_series.csv", target="y")
    assert "later periods: rows whose 'date'" in result["validation"]["question"]
    # Shuffled folds give 0.99. What is left comes of telling the four series apart by their levels.
    assert result["validation"]["score"] < 0.8


@pytest.mark.parametrize(("name", "options"), [("three_sites", {"row_group": "site"}), ("late_class", {})])
def test_few_groups_and_a_late_class_give_the_true_features_and_an_estimate(everywhere, name, options):
    _, result = everywhere(f"{name}.csv", target="y", **options)
    assert set(result["features"]) >= TRUE
    assert result["validation"]["score"] > 0.65


def test_a_stray_label_changes_little(everywhere):
    _, result = everywhere("stray_label.csv", target="y")
    X = pd.read_csv(trouble("stray_label.csv")).query("y != 'typo'")
    clean = SubsetSelector().fit(X.drop(columns="y"), X["y"]).result_.validation
    assert result["validation"]["interval"] == pytest.approx(clean.interval, abs=0.04)


def test_two_positives_that_are_never_found_are_called_chance(everywhere):
    _, result = everywhere("two_positives.csv", target="y")
    assert result["validation"]["score"] == pytest.approx(0.5, abs=0.05)
    assert "chance" in codes(result)


def test_twelve_rows_are_scored_together(everywhere):
    _, result = everywhere("twelve_rows.csv", target="y")
    assert result["validation"]["pooled"]
    assert result["validation"]["score"] > -1


@pytest.mark.parametrize("count", [2, 12])
def test_a_callers_splits_are_not_replaced_by_looser_ones(count):
    random = np.random.default_rng(0)
    groups = np.arange(360) // 6
    X = random.normal(size=(60, 5))[groups] + random.normal(size=(360, 5)) / 10
    splits = list(GroupKFold(count).split(X, groups=groups))
    found = SubsetSelector(cv=splits).fit(X, random.permutation(60)[groups] % 2).result_.validation
    assert found.interval[0] < 0.5
    assert found.score < 0.7
