"""A client that openapi-python-client makes from the served document, used as another team would use it."""

import os
import subprocess
from pathlib import Path

import pytest

GENERATOR = Path(__file__).parents[2] / ".venv" / "generator" / "bin"

PROGRAM = """
import io, sys
from generated import Client, models
from generated.api.batches import get_batch_results, submit_batch
from generated.api.datasets import upload_dataset
from generated.api.jobs import estimate_job, get_job, list_jobs, submit_job
from generated.types import File

client = Client(sys.argv[1], raise_on_unexpected_status=True, httpx_args={"trust_env": False})
rows = "a,b,y\\n" + "".join(f"{i % 7}.5,{i % 2 + i / 100},{'no yes'.split()[i % 2]}\\n" for i in range(40))
file, tags = File(io.BytesIO(rows.encode()), "t.csv"), models.FileUploadTags.from_dict({"via": "generated"})
dataset = upload_dataset.sync(client=client, body=models.FileUpload(file=file, target="y", tags=tags))
assert dataset.tags["via"] == "generated", dataset

request = models.JobRequest(dataset.id, criterion=models.Knn(neighbors=3), search=models.Sfs(), size=1, validation=True)
assert estimate_job.sync(client=client, body=request).evaluations == 2
job = submit_job.sync(client=client, body=request, prefer="wait=60")
assert (job.state, job.result.features, job.result.validation.score) == ("succeeded", ["b"], 1), job
assert isinstance(job.spec.criterion, models.Knn) and job.spec.criterion.neighbors == 3
assert get_job.sync(job.id, client=client) == job

tags = models.BatchRequestTags.from_dict({"via": "generated"})
listed = models.BatchRequest(jobs=[job.spec, models.JobRequest("iris")], tags=tags)
grid = models.BatchRequest.from_dict({"base": request.to_dict(), "grid": {"search": ["sfs", "sbs"]}})
for body in (listed, grid):
    batch = submit_batch.sync(client=client, body=body, prefer="wait=60")
    assert batch.counts["succeeded"] == 2, batch
    assert len(get_batch_results.sync(batch.id, client=client).splitlines()) == 3
assert len(list_jobs.sync(client=client, tag=["via:generated"]).items) == 2
"""


def test_a_generated_client_has_every_call_and_runs_a_job_and_a_batch(service, tmp_path):
    if not GENERATOR.exists():
        pytest.skip("make test installs openapi-python-client")

    def run(program, *arguments):
        environment = os.environ | {"PATH": f"{GENERATOR}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run([program, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    document = service.client.get("/openapi.json")
    (tmp_path / "openapi.json").write_bytes(document.content)
    where = ("--path", "openapi.json", "--output-path", "generated", "--meta", "none")
    run("openapi-python-client", "generate", *where, "--fail-on-warning")
    calls = {call["operationId"] for calls in document.json()["paths"].values() for call in calls.values()}
    assert {path.stem for path in tmp_path.glob("generated/api/*/*.py")} - {"__init__"} == calls
    run("python", "-c", PROGRAM, service.url)
