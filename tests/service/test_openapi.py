import subprocess
import sys
import time
from pathlib import Path

import pytest

from featsieve_service.api import examples
from featsieve_service.openapi import document_text
from tests.running import accepted, running_service
from tests.service.specs import QUICK, cancel_everything, log_entries, problem

ROOT = Path(__file__).parents[2]
SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
SETTINGS = Path(__file__).with_name("schemathesis.toml")


def test_the_committed_document_is_current():
    hint = "Run: python -m featsieve_service.openapi > openapi/openapi.json"
    is_current = (ROOT / "openapi" / "openapi.json").read_text() == document_text()
    assert is_current, hint


def test_every_field_parameter_and_call_is_described(client):
    document = client.get("/openapi.json").json()
    described = {
        f"{model}.{name}": field
        for model, schema in document["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
    }
    for call in (call for calls in document["paths"].values() for call in calls.values()):
        described[call["operationId"]] = call
        described |= {f"{call['operationId']}.{each['name']}": each for each in call.get("parameters", [])}
    assert [name for name, each in described.items() if not each.get("description")] == []


@pytest.mark.parametrize("name", examples.JOBS)
def test_each_example_job_runs(client, name):
    assert client.run(**examples.JOBS[name]["value"])["state"] == "succeeded"


def test_the_example_table_can_be_searched(client):
    dataset = accepted(client.post("/v1/datasets", json=examples.TABLES["rows"]["value"]))
    assert client.run(dataset=dataset["id"])["state"] == "succeeded"


def test_the_example_batches_run_and_no_search_beats_the_proof(client):
    listed, compared = (
        client.ended(accepted(client.post("/v1/batches", json=examples.BATCHES[name]["value"])))
        for name in ("list", "searches")
    )
    assert (listed["counts"]["succeeded"], compared["counts"]["succeeded"]) == (2, 19)
    results = [client.job(job_id)["result"] for job_id in compared["jobs"]]
    proved = [result["score"] for result in results if result["guarantee"] == "optimal"]
    assert proved == [max(result["score"] for result in results)] * 2


def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(tmp_path):
    # With webhooks off, no generated URL reaches a worker.
    with running_service(workers=1, api_keys="fuzz:key", webhooks=False) as service:
        service.client.headers["Authorization"] = "Bearer key"
        own = {"webhook": {"url": service.url}}
        assert "webhooks off" in problem(service.client.post("/v1/jobs", json=QUICK | own), 422)
        for batch in ({"jobs": [QUICK]} | own, {"jobs": [QUICK | own]}):
            assert "webhooks off" in problem(service.client.post("/v1/batches", json=batch), 422)
        words = [SCHEMATHESIS, "--config-file", SETTINGS, "run", f"{service.url}/openapi.json"]
        with (tmp_path / "output").open("w") as output:
            run = subprocess.Popen(words, cwd=tmp_path, stdout=output, stderr=output)
        # A generated job may take hours, and a wait or an event stream would last as long.
        while run.poll() is None:
            cancel_everything(service.client)
            time.sleep(0.2)
        assert run.returncode == 0, (tmp_path / "output").read_text()
        assert [entry for entry in log_entries(service.log) if "exception" in entry] == []
