"""What is said of a field that is misspelt, misplaced or of the wrong kind."""

import json
import re

import pytest

from featsieve.wire.models import JobRequest
from featsieve.wire.schema import homes_in
from tests.running import Client, accepted, command, eventually, free_port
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
        ({"colour": "red"}, "the fields are dataset, criterion, search, "),
        ({"target": "class"}, "`target` is given when the table is read"),
        ({"budget": 60}, 'budget: it must be a JSON object, such as {"seconds": 60}.'),
        ({"criterion": {"name": "lda", "cv": 5}}, 'criterion.cv: it must be a JSON object, such as {"folds": 5}.'),
        ({"include": "hue"}, 'include: it must be a list, such as ["hue"].'),
        ({"exclude": "no such feature"}, "exclude: it must be a list, such as [0]."),
        ({"incumbent": "hue"}, 'such as ["hue"].'),
        ({"tolerance": "1%"}, "tolerance: it must be a number, such as 0.005."),
        ({"sample": 1000}, "`sample` is given when the table is read"),
        ({"source": "/data"}, "`source` is given when the table is read"),
        ({"event": "died"}, "`event` is given when the table is read"),
        ({"search": "genetik"}, "search: there is no such name; did you mean 'genetic'?"),
        ({"criterion": {"name": "lda", "scoring": "rocauc"}}, "did you mean 'roc_auc'?"),
        ({"dataset": "diabetes", "class_weight": "balanced"}, "it belongs in `criterion`, for "),
        ({"top": "many"}, "top: it must be a whole number, such as 1."),
    ],
)
def test_a_job_is_told_what_was_meant(bare, fields, told):
    assert told in problem(bare.ann.post("/v1/jobs", json={"dataset": "wine"} | fields), 422)


@pytest.mark.parametrize(
    ("word", "value", "meant"),
    [
        *((word, 3, "size") for word in ("num_features", "max_features", "features")),
        ("features", ["hue"], "include"),
        ("method", "sfs", "search"),
        *((word, "knn", "criterion") for word in ("estimator", "classifier", "method")),
        ("ignore", ["hue"], "exclude"),
        ("tol", 0.01, "tolerance"),
    ],
)
def test_another_librarys_word_gets_ours(bare, word, value, meant):
    assert f"did you mean {meant!r}?" in problem(bare.ann.post("/v1/jobs", json={"dataset": "wine", word: value}), 422)
    accepted(bare.ann.post("/v1/estimates", json={"dataset": "wine", meant: value}))


@pytest.mark.parametrize("dataset", ["wine", "diabetes"])
def test_no_sample_is_shown_that_would_be_refused(bare, dataset):
    """Every field of a job, at any depth, is put at the top with a value that may not suit it."""
    shown = 0
    for field in homes_in(JobRequest).keys() - {"dataset"}:
        for value in (3, "x"):
            reply = bare.ann.post("/v1/estimates", json={"dataset": dataset, field: value})
            if found := re.search(r"(as in|such as) (.*)\.$", reply.json().get("detail", "")):
                sample = json.loads(found[2])
                mended = sample if found[1] == "as in" else {field: sample}
                accepted(bare.ann.post("/v1/estimates", json={"dataset": dataset} | mended))
                shown += 1
    assert shown > 30


@pytest.mark.parametrize(
    ("fields", "mended"),
    [
        ({"search": "immune", "population": 30}, {"search": {"name": "immune", "population": 30}}),
        ({"criterion": "lda", "cv": 3}, {"criterion": {"name": "lda", "cv": {"folds": 5}}}),
        ({"neighbours": 3}, {"criterion": {"name": "knn", "neighbors": 3}}),
        ({"criterion": {"name": "svm", "folds": 3}}, {"criterion": {"name": "svm", "cv": {"folds": 3}}}),
        ({"fdr": 0.05}, {"search": {"name": "stability_selection", "fdr": 0.05}}),
        ({"criterion": "lda", "metric": "roc_auc"}, {"criterion": {"name": "lda", "scoring": "roc_auc"}}),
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
    hints = {
        "taget": "mean 'target'?",
        "tag": "mean 'tags'?",
        "exclude": "mean 'ignore'?",
        "nrows": "mean 'sample'?",
        "size": "it belongs in a job",
        "source": "in a JSON body",
    }
    for field, told in hints.items():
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
