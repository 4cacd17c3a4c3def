"""Runs mixed jobs twice, undisturbed and then under random kills, and counts the lost jobs and the changed answers.

Under the kills, another caller uploads and deletes tables. In the end each that it kept must be whole, and the data
folder must hold no cells of any other.

python -m benchmarks.soak [--jobs 500] [--seed 0]
"""

import argparse
import hashlib
import io
import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import polars as pl

from tests.running import Client, Service, accepted, eventually, free_port, kill, running_service
from tests.service.specs import answer, every_page, noise

SECONDS_BETWEEN_KILLS = (1, 5)
IN_FLIGHT = 12
KEPT_TABLES = 3
# Cells that a killed upload left are removed after a minute.
COLLECTING_SECONDS = 90


def mixed_specs(count: int, chance: random.Random) -> list[dict]:
    def spec(seed: int) -> dict:
        small = {
            "dataset": chance.choice(["wine", "wdbc", "upload"]),
            "criterion": chance.choice(["knn", "lda", "scatter", "bhattacharyya", "naive_bayes"]),
            "search": chance.choice(["sfs", "sffs", "sbs", "pta", "individual"]),
            "size": chance.randint(2, 6),
        }
        long = {"dataset": "wdbc", "criterion": "knn", "size": chance.randint(5, 9), "budget": {"evaluations": 8000}}
        kinds = {
            70: small,
            12: small | {"search": "sfs", "validation": {"folds": 5}},
            10: long | {"search": chance.choice(["genetic", "simulated_annealing", "ant_colony", "particle_swarm"])},
            4: {"dataset": "wdbc", "criterion": "knn", "search": "exhaustive", "size": 3, "top": 5},
            3: {"dataset": "wdbc", "criterion": "bhattacharyya", "search": "branch_and_bound", "size": 14, "top": 3},
            1: {"dataset": "wine", "criterion": "knn", "search": "auto"},
        }
        return chance.choices(list(kinds.values()), weights=list(kinds))[0] | {"seed": seed}

    return [spec(seed) for seed in range(count)]


def create(client: Client, path: str, key: str, **request: object) -> dict:
    """Posts as a careful caller does: again, with the same key, until the service has answered."""

    def attempt() -> dict | None:
        reply = client.post(path, headers={"Idempotency-Key": key}, **request)
        return None if reply.status_code == 503 else accepted(reply)

    return eventually(attempt, 600)


def run_all(url: str, specs: list[dict]) -> list[dict | None]:
    """Each job once it has ended, or None if the service lost it."""

    def ended(job: dict) -> dict | None:
        try:
            return client.ended(job, 300)
        except (AssertionError, TimeoutError):
            return None

    with Client(url) as client:
        upload = create(client, "/v1/datasets", "table", json=noise(rows=300, features=20))["id"]
        jobs = []
        results = []
        for place, spec in enumerate(specs):
            body = spec | {"dataset": upload} if spec["dataset"] == "upload" else spec
            jobs.append(create(client, "/v1/jobs", f"job {place}", json=body))
            if len(jobs) > IN_FLIGHT:
                results.append(ended(jobs.pop(0)))
        return results + [ended(job) for job in jobs]


def upload_and_delete(url: str, stop: threading.Event) -> tuple[list[dict], int]:
    """The datasets that it kept, and how many it uploaded. Each has two parts, and every fifth expires."""
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(40_000, 30)))
    content = io.BytesIO()
    table.write_parquet(content)
    kept = []

    def deleted(dataset: dict) -> bool:
        return client.delete(f"/v1/datasets/{dataset['id']}").status_code in (204, 404)

    with Client(url) as client:
        for count in itertools.count():
            if stop.is_set():
                return kept, count
            expires = count % 5 == 4
            fields = {"target": table.columns[0], "ttl": 5 if expires else ""}
            file = {"file": ("table.parquet", content.getvalue())}
            dataset = create(client, "/v1/datasets", f"table {count}", files=file, data=fields)
            if not expires:
                kept.append(dataset)
            if len(kept) > KEPT_TABLES:
                eventually(lambda: deleted(kept[0]), 600)
                del kept[0]


def faults_of_storage(service: Service, kept: list[dict]) -> Counter:
    cells = service.folder / "cells"

    def listed() -> dict[str, dict]:
        return {each["id"]: each for each in every_page(service.client, "/v1/datasets") if each["created_at"]}

    def unowned() -> set[str]:
        return {path.name for path in cells.iterdir()} - {"identity", *listed()}

    def undeleted() -> set[str]:
        uploaded = {name for name, dataset in listed().items() if dataset["name"] == "table.parquet"}
        return uploaded - {dataset["id"] for dataset in kept}

    def temporary_files() -> list[Path]:
        return list(service.folder.glob("featsieve-api-*/*"))

    def is_whole(dataset: dict) -> bool:
        parts = sorted((cells / dataset["id"]).glob("*"), key=lambda part: int(part.name))
        return hashlib.sha256(b"".join(map(Path.read_bytes, parts))).hexdigest() == dataset["sha256"]

    with suppress(TimeoutError):
        eventually(lambda: time.sleep(1) or not (unowned() or undeleted() or temporary_files()), COLLECTING_SECONDS)
    return Counter(
        {
            "tables lost": sum(dataset["id"] not in listed() for dataset in kept),
            "tables damaged": sum(not is_whole(dataset) for dataset in listed().values()),
            "tables not deleted": len(undeleted()),
            "cells without an owner": len(unowned()),
            "temporary files": len(temporary_files()),
        }
    )


def run_under_kills(specs: list[dict], chance: random.Random) -> tuple[list[dict | None], Counter]:
    """The jobs, and how many there were of each kind of fault in what is stored."""
    kills = Counter()
    jobs_ended = threading.Event()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running, ThreadPoolExecutor(2) as callers:
        where = {"folder": Path(folder), "port": free_port(), "environment": {"TMPDIR": folder}}
        service = running.enter_context(running_service(**where))
        started = time.monotonic()
        jobs = callers.submit(run_all, service.url, specs)
        jobs.add_done_callback(lambda _: jobs_ended.set())
        tables = callers.submit(upload_and_delete, service.url, jobs_ended)
        while not jobs_ended.wait(chance.uniform(*SECONDS_BETWEEN_KILLS)):
            worker = service.part("worker")
            api = service.part("api")
            victims = {
                "pool process": worker.children()[:1],
                "worker": [worker, *worker.children()],
                "API": [api],
                "Redis": [service.part("redis")],
                "everything": service.family(),
            }
            fault = chance.choice([name for name in victims if victims[name]])
            kill(victims[fault])
            kills[fault] += 1
            if fault == "everything":
                running.close()
                service = running.enter_context(running_service(**where))
            eventually(lambda service=service: service.part("worker").children() and service.client.workers())
        kept, uploads = tables.result()
        seconds = time.monotonic() - started
        print(f"under kill -9: {seconds:.0f} s, {uploads} uploads, {kills.total()} kills {dict(kills)}", flush=True)
        faults = faults_of_storage(service, kept)
        faults["jobs stored twice"] = max(0, len(every_page(service.client, "/v1/jobs")) - len(specs))
        return jobs.result(), faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    specs = mixed_specs(options.jobs, chance)

    with running_service() as service:
        started = time.monotonic()
        expected = [answer(job) for job in run_all(service.url, specs)]
        print(f"undisturbed: {len(expected)} jobs in {time.monotonic() - started:.0f} s", flush=True)
    jobs, faults = run_under_kills(specs, chance)

    pairs = [(job, right) for job, right in zip(jobs, expected, strict=True) if job and job["state"] == "succeeded"]
    faults["jobs lost or failed"] = len(specs) - len(pairs)
    faults["answers changed"] = sum(answer(job) != right for job, right in pairs)
    print("\n".join(f"{name}: {count}" for name, count in faults.items()))
    sys.exit(faults.total() > 0)


if __name__ == "__main__":
    main()
