"""J through the whole service: an upload, a job, and the score that comes back."""

import pandas as pd
import pytest

from featsieve.criteria import CRITERIA
from tests.engine.samples import generated, reference_cases
from tests.engine.test_criteria_contract import DEFAULTS, close_to
from tests.engine.twins import twin_score
from tests.public_data import shared_file


def score(client, dataset, criterion, indices):
    job = client.run(dataset=dataset["id"], criterion=criterion, search={"name": "given", "subsets": [indices]})
    return job["result"]["score"]


def test_recorded_scores_hold(client):
    cases = reference_cases("scores")
    names = {case["data"] for case in cases}
    datasets = {name: client.upload(shared_file(f"data/clean/{name}.csv"), target="class") for name in names}
    for case in cases:
        found = score(client, datasets[case["data"]], case["criterion"], case["indices"])
        assert found == pytest.approx(case["score"], rel=1e-6), case


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_every_criterion_equals_its_twin(client, tmp_path, classes):
    X, y = generated(classes=classes, seed=7)
    pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(tmp_path / "table.csv", index=False)
    dataset = client.upload(tmp_path / "table.csv", target="label")
    for criterion in (each for each in DEFAULTS if dataset["task"] in CRITERIA[each["name"]].tasks):
        expected = twin_score(criterion, X[:, [1, 4, 6]], y)
        assert score(client, dataset, criterion, [1, 4, 6]) == close_to(expected, criterion), criterion
