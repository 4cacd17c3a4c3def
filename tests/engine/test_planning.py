"""Defaults, refusals and estimates, all decided before any data is touched."""

import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from featsieve.errors import SpecError
from featsieve.planning.plan import plan
from featsieve.searches import SEARCHES
from featsieve.spec import Spec
from tests.engine.samples import generated, run, table_of

TABLE = table_of(*generated(features=60))


def planned(table=TABLE, **spec):
    return plan(Spec.model_validate({"criterion": "knn", **spec}), table.info)


@pytest.mark.parametrize(
    ("spec", "field", "words"),
    [
        ({"size": 61}, "size", "from 1 to 60"),
        ({"size": {"min": 4, "max": 2}}, "size", "above max"),
        ({"size": 1, "include": [0, 1]}, "size", "2 features are included"),
        ({"include": ["f1x"]}, "include", "did you mean 'f1'"),
        ({"exclude": [60]}, "exclude", "0 to 59"),
        ({"exclude": list(range(60))}, "exclude", "no feature is left"),
        ({"include": [1], "exclude": ["f2"], "feature_groups": {"g": [1, 2]}}, "exclude", "both"),
        ({"feature_groups": {"a": [1, 2], "b": [2, 3]}}, "feature_groups.b", "already in the group 'a'"),
        ({"feature_groups": {"f0": [1, 2]}}, "feature_groups.f0", "has this name"),
        ({"size": 3, "feature_costs": {"default": 2, "max_total": 5}}, "feature_costs.max_total", "costs 6"),
        ({"include": [0], "feature_costs": {"default": 2, "max_total": 1}}, "feature_costs.max_total", "alone cost 2"),
        ({"feature_costs": {"per_feature": {"x": 1}, "max_total": 1}}, "feature_costs.per_feature", "no feature 'x'"),
        ({"criterion": "scatter"}, "size", "all of them"),
        ({"criterion": "scatter", "size": 2, "choose": "one_standard_error"}, "choose", "each fold"),
        ({"search": "branch_and_bound"}, "search", "monotone"),
        ({"search": "exhaustive", "size": 10}, "search", "75,394,027,566 subsets"),
        ({"search": {"name": "pta", "p": 1}}, "search.p", "differ"),
        ({"search": {"name": "given", "subsets": [[1]]}, "include": [0]}, "search.subsets.0", "lacks 'f0'"),
        ({"search": {"name": "given", "subsets": [[1], [0]]}, "exclude": [0]}, "search.subsets.1", "excluded"),
        ({"search": {"name": "given", "subsets": [[1]]}, "size": 2}, "search.subsets.0", "size"),
        ({"criterion": {"neighbors": 97}}, "criterion.neighbors", "at most 96"),
        ({"criterion": {"name": "svm", "scoring": "neg_log_loss"}}, "criterion.scoring", "probabilities"),
        ({"criterion": {"scoring": "neg_cost"}}, "criterion.cost_matrix", "needs it"),
        ({"criterion": {"cost_matrix": [[0, 1]]}}, "criterion.cost_matrix", "each of the classes"),
        ({"criterion": {"positive_class": "x"}}, "criterion.positive_class", "no class 'x'"),
        ({"criterion": {"name": "svm", "class_weight": {"x": 2}}}, "criterion.class_weight", "no class 'x'"),
        ({"criterion": {"cv": {"kind": "group"}}}, "criterion.cv.kind", "row_group"),
        ({"criterion": {"cv": {"folds": 61}}}, "criterion.cv.folds", "has 60 rows"),
        ({"criterion": {"cv": {"kind": "time", "seed": 1}}}, "criterion.cv.seed", "take no seed"),
        ({"criterion": {"cv": {"kind": "time"}}, "validation": {"repeats": 2}}, "validation.repeats", "must be 1"),
        ({"validation": {"dataset": "other"}}, "validation.dataset", "no test set"),
    ],
)
def test_an_impossible_spec_is_refused_by_field(spec, field, words):
    with pytest.raises(SpecError) as refusal:
        planned(**spec)
    assert refusal.value.field == field
    assert words in refusal.value.reason


@pytest.mark.parametrize(
    "spec", [{"sise": 3}, {"search": "greedy"}, {"criterion": {"name": "lda", "C": 1}}, {"size": True}]
)
def test_unknown_fields_and_names_are_refused(spec):
    with pytest.raises(ValidationError):
        Spec.model_validate(spec)


@pytest.mark.parametrize(
    ("spec", "place", "words"),
    [
        ({"size": 0}, ("size",), "a whole number from 1"),
        ({"size": {"max": 0}}, ("size", "max"), "greater than or equal to 1"),
        ({"search": "greedy"}, ("search",), "one of auto, exhaustive"),
        ({"criterion": {"name": "svm", "gamma": "wide"}}, ("criterion", "gamma"), "scale, auto, or"),
        ({"validation": {"folds": 1}}, ("validation", "folds"), "greater than or equal to 2"),
    ],
)
def test_a_bad_value_gets_one_fault_at_its_own_field(spec, place, words):
    with pytest.raises(ValidationError) as refusal:
        Spec.model_validate(spec)
    (fault,) = refusal.value.errors()
    assert fault["loc"] == place
    assert words in fault["msg"]


@pytest.mark.parametrize("search", [name for name in SEARCHES if name != "given"])
@pytest.mark.parametrize("criterion", ["knn", "scatter"])
def test_a_planned_spec_plans_to_itself(search, criterion):
    criterion = "mahalanobis" if search == "branch_and_bound" else criterion
    first = planned(search=search, criterion=criterion, size={"max": 3}, validation=True)
    assert planned(**first.spec.model_dump(mode="json")) == first


def test_defaults_follow_the_table():
    X, y = generated()
    assert planned(table_of(X, y)).spec.criterion.scoring == "accuracy"
    assert planned(table_of(X, y * (np.arange(120) < 60))).spec.criterion.scoring == "roc_auc"
    assert planned(table_of(X, y, np.arange(120) // 10)).spec.criterion.cv.kind == "group"
    assert planned().spec.validation.folds == 5
    assert planned(search="sfs").spec.validation is False
    assert planned(criterion="scatter", size=2).spec.validation is False


@pytest.mark.parametrize("search", ["exhaustive", "sfs", "sbs", "individual", "random"])
def test_the_estimated_count_is_the_count(search):
    spec = {"criterion": "scatter", "search": search, "size": {"min": 2, "max": 4}, "exclude": [0]}
    assert planned(**spec).estimate.evaluations == run(TABLE, **spec).evaluations


def test_a_budget_makes_a_hopeless_search_acceptable():
    assert planned(search="exhaustive", budget={"evaluations": 1000}).estimate.evaluations == 1000


def test_a_job_that_cannot_fit_in_memory_is_refused():
    wide = table_of(np.random.default_rng(0).normal(size=(10, 20_000)), np.arange(10) % 2)
    with pytest.raises(SpecError, match="the limit is 2,048 MB"):
        planned(wide, criterion="scatter", search="sbs", size=3)
    assert planned(wide, criterion="scatter", search="sfs", size=3).estimate.memory_bytes < 2**30


def test_planning_loads_no_compiler():
    code = "import sys, featsieve.planning.plan, featsieve.execution.progress\n"
    code += "print({'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
