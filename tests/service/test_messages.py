"""What is said of a field that is misspelt, misplaced or of the wrong kind."""

import json

import pytest

from featsieve.wire.models import JobRequest
from tests.running import Client, command, eventually, free_port
from tests.service.specs import problem
from tests.service.test_datasets import TABLE


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"sise": 3}, "sise: there is no such field; did you mean 'size'?"),
        ({"criterion": {"name": "knn", "neighbours": 3}}, "did you mean 'neighbors'?"),
        ({"criterion": {"n_neighbors": 3}}, "did you mean 'neighbors'?"),
        ({"criterion": {"name": "svm", "c": 3}}, "did you mean 'C'?"),
        ({"criterion": {"name": "lda", "neighbors": 3}}, "neighbors is for knn, and lda takes name, scale, scoring"),
        ({"search": {"name": "sfs", "size": 3}}, "size belongs beside `search`"),
        ({"colour": "red"}, "the fields are dataset, criterion, search, size"),
        ({"target": "class"}, "`target` is given when the table is read"),
        ({"budget": 60}, 'budget: it must be a JSON object, such as {"seconds": 60}.'),
        ({"criterion": {"name": "lda", "cv": 5}}, 'criterion.cv: it must be a JSON object, such as {"folds": 5}.'),
        ({"include": "hue"}, 'include: it must be a list, such as ["age"].'),
        ({"top": "many"}, "top: it must be a whole number, such as 1."),
    ],
)
def test_a_job_is_told_what_was_meant(bare, fields, told):
    assert told in problem(bare.ann.post("/v1/jobs", json={"dataset": "wine"} | fields), 422)


@pytest.mark.parametrize(
    ("fields", "mended"),
    [
        ({"search": "immune", "population": 30}, {"search": {"name": "immune", "population": 30}}),
        ({"criterion": "lda", "cv": 3}, {"criterion": {"name": "lda", "cv": {"folds": 5}}}),
        ({"neighbours": 3}, {"criterion": {"name": "knn", "neighbors": 3}}),
        ({"criterion": {"name": "svm", "folds": 3}}, {"criterion": {"name": "svm", "cv": {"folds": 3}}}),
        ({"seconds": 9}, {"budget": {"seconds": 9}}),
    ],
)
def test_a_misplaced_field_is_shown_in_its_place(bare, fields, mended):
    told = problem(bare.ann.post("/v1/jobs", json={"dataset": "wine"} | fields), 422)
    assert json.loads(told.partition("as in ")[2].rstrip(".")) == mended
    JobRequest.model_validate({"dataset": "wine"} | mended)


def test_batches_and_uploads_are_told_too(bare):
    batch = {"jobs": [{"dataset": "wine", "search": {"name": "genetic", "populaton": 9}}]}
    assert "did you mean 'population'?" in problem(bare.ann.post("/v1/batches", json=batch), 422)
    for field, told in (("taget", "mean 'target'?"), ("tag", "mean 'tags'?"), ("size", "it belongs in a job")):
        assert told in problem(bare.ann.post("/v1/datasets", files={"file": TABLE}, data={field: "1"}), 422)


def test_lightgbm_is_refused_with_the_way_to_get_it_where_it_is_absent(bare, tmp_path):
    without = "import sys; sys.modules['lightgbm'] = None; from featsieve_service.cli import app; app()"
    port, job = free_port(), {"dataset": "wine", "criterion": "lightgbm"}
    with (
        command("api", "--port", port, log=tmp_path / "log", program=("-c", without), redis=bare.redis_url),
        Client(f"http://127.0.0.1:{port}") as api,
    ):
        eventually(lambda: api.get("/v1/jobs").is_success)
        assert "pip install '.[lightgbm]'" in problem(api.post("/v1/jobs", json=job), 422)
