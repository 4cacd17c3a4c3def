"""Runs mixed jobs twice, undisturbed and then under random kills, and counts the lost jobs and the changed answers.

python -m benchmarks.soak [--jobs 500] [--seed 0]
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.running import Client, accepted, eventually, free_port, kill, running_service
from tests.service.specs import answer, every_page, noise

SECONDS_BETWEEN_KILLS = (1, 5)
IN_FLIGHT = 12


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


def create(client: Client, path: str, body: dict, key: str) -> dict:
    """Posts as a careful caller does: again, with the same key, until the service has answered."""

    def attempt() -> dict | None:
        reply = client.post(path, json=body, headers={"Idempotency-Key": key})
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
        upload = create(client, "/v1/datasets", noise(rows=300, features=20), "table")["id"]
        jobs, results = [], []
        for place, spec in enumerate(specs):
            body = spec | {"dataset": upload} if spec["dataset"] == "upload" else spec
            jobs.append(create(client, "/v1/jobs", body, f"job {place}"))
            if len(jobs) > IN_FLIGHT:
                results.append(ended(jobs.pop(0)))
        return results + [ended(job) for job in jobs]


def run_under_kills(specs: list[dict], chance: random.Random) -> tuple[list[dict | None], Counter, int]:
    results, kills = [], Counter()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        where = {"folder": Path(folder), "port": free_port()}
        service = running.enter_context(running_service(**where))
        caller = threading.Thread(target=lambda: results.extend(run_all(service.url, specs)), daemon=True)
        caller.start()
        while caller.join(chance.uniform(*SECONDS_BETWEEN_KILLS)) or caller.is_alive():
            worker = service.part("worker")
            victims = {
                "pool process": worker.children()[:1],
                "worker": [worker, *worker.children()],
                "API": [service.part("api")],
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
        return results, kills, len(every_page(service.client, "/v1/jobs"))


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
    started = time.monotonic()
    jobs, kills, stored = run_under_kills(specs, chance)
    print(f"under kill -9: {time.monotonic() - started:.0f} s, {kills.total()} kills {dict(kills)}")

    pairs = [(job, right) for job, right in zip(jobs, expected, strict=True) if job and job["state"] == "succeeded"]
    lost, changed = len(specs) - len(pairs), sum(answer(job) != right for job, right in pairs)
    doubled = max(0, stored - len(specs))
    print(f"lost or failed: {lost}   answers changed: {changed}   stored twice: {doubled}")
    sys.exit(bool(lost or changed or doubled))


if __name__ == "__main__":
    main()
