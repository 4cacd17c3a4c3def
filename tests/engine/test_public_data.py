"""Recorded scores and optima, and the default regularisation, on the public data sets."""

import numpy as np
import pytest

from featsieve.criteria import CRITERIA
from featsieve.errors import SpecError
from tests.engine.samples import public, reference_cases, run, score, table_of


def test_recorded_scores():
    for case in reference_cases("scores"):
        found = score(public(case["data"]), case["criterion"], case["indices"])
        assert found == pytest.approx(case["score"], rel=1e-6), case


def test_recorded_optima_score_as_recorded():
    for case in reference_cases("optima"):
        assert score(public(case["data"]), case["criterion"], case["indices"]) == pytest.approx(case["score"]), case


def test_branch_and_bound_proves_the_recorded_optima():
    for case in reference_cases("optima"):
        if case["proved"] and (case["data"] != "sonar" or case["size"] == 30):
            spec = {"criterion": case["criterion"], "size": case["size"]}
            result = run(public(case["data"]), search="branch_and_bound", **spec)
            assert (result.indices, result.guarantee) == (case["indices"], "optimal"), case


@pytest.mark.parametrize("name", ["ionosphere", "glass", "segmentation", "arrhythmia", "colon", "house_votes"])
@pytest.mark.parametrize(
    "criterion",
    [
        name
        for name, kind in CRITERIA.items()
        if "n_estimators" not in kind.model_fields and "classification" in kind.tasks and name != "auto"
    ],
)
def test_awkward_data_runs_by_default(name, criterion):
    spec = {"criterion": criterion, "search": "sfs", "size": 3, "budget": {"evaluations": 40}}
    if (name, criterion) == ("arrhythmia", "qda"):
        with pytest.raises(SpecError, match="two training rows of each class"):
            run(public(name), **spec)
    else:
        assert np.isfinite(run(public(name), **spec).score)


@pytest.mark.parametrize("criterion", ["divergence", "bhattacharyya", "jeffries_matusita", "mahalanobis"])
def test_shrinkage_keeps_rare_values_from_outranking_real_features(criterion):
    wdbc = public("wdbc")
    flagged = table_of(np.column_stack([wdbc.values.T, np.arange(569) == 3]), wdbc.labels)
    result = run(flagged, criterion=criterion, search="exhaustive", size=1, top=31)
    assert [each.indices for each in result.top].index([30]) > 15
    ranking = [each.features[0] for each in run(public("adult_5000"), criterion=criterion, size=1, top=14).top]
    assert ranking.index("relationship") < ranking.index("native-country")


def test_regularisation_is_reported():
    assert run(public("wdbc"), criterion="divergence", size=1).regularisation == {"ridge": 0, "shrinkage": 0}
    assert run(public("colon"), criterion="divergence", size=1).regularisation == {"ridge": 1e-6, "shrinkage": 0.5}


@pytest.mark.parametrize("search", ["genetic", "simulated_annealing"])
def test_stochastic_defaults_beat_forward_selection_on_wdbc(search):
    assert run(public("wdbc"), criterion="knn", search=search, size=8).score >= 0.975


def test_column_order_does_not_decide_between_tied_genes():
    table = public("leukemia")
    order = np.random.default_rng(0).permutation(len(table.values))
    shuffled = run(table_of(table.values[order].T, table.labels), criterion="knn", search="sfs", size=4)
    assert sorted(order[shuffled.indices]) == run(table, criterion="knn", search="sfs", size=4).indices
