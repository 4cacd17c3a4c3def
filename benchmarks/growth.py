"""Big tables over HTTP, on two workers: time, memory, estimates, writes to Redis and the wait of a small job behind.

python -m benchmarks.growth [--scale 10] [--peer] [NAME ...]
"""

import argparse
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import psutil
import redis

from benchmarks.grid import peak_megabytes
from benchmarks.planted import PLANTED, Planted
from benchmarks.tables import duration, markdown
from tests.running import Client, running_service
from tests.service.specs import QUICK

WORKERS = 2
HEADER = ["Table", "Request", "Planted found", "Others", "Time", "CPU", "Estimate", "Peak", "Estimate"]
HEADER += ["Small job", "To Redis", "LightGBM"]
# With ten times the rows, each table is past the default limits.
RAISED_LIMITS = {"max_bytes": "4GB", "max_cells": 10**9, "max_read_seconds": 900, "memory_limit": "8GiB"}


@dataclass(frozen=True)
class Case:
    table: Planted
    request: str = "plain"
    spec: dict = field(default_factory=dict)


def swarm(particles):
    search = {"name": "particle_swarm", "particles": particles}
    return Case(Planted(200, 20_000), f"`particle_swarm` of {particles:,}", {"criterion": "knn", "search": search})


CASES = {
    "tall": Case(Planted(1_000_000, 30)),
    "large": Case(Planted(200_000, 200)),
    "wide": Case(Planted(500, 50_000)),
    "sparse": Case(Planted(20_000, 80_000, 1_600_000)),
    "budget": Case(Planted(100_000, 30), "size 20, 1 s", {"size": 20, "budget": {"seconds": 1}}),
    "budget-knn": Case(
        Planted(100_000, 30), "`knn`, size 20, 1 s", {"criterion": "knn", "size": 20, "budget": {"seconds": 1}}
    ),
    "svm": Case(
        Planted(100_000, 20),
        "`scatter`, judged by `svm`",
        {"criterion": "scatter", "search": "sfs", "size": PLANTED, "validation": {"classifier": "svm", "folds": 2}},
    ),
    "swarm": swarm(60),
    "huge-swarm": swarm(2000),
}


@contextmanager
def small_jobs(url):
    """How long each of some small jobs waited to start, while the block ran."""
    waits = []
    done = threading.Event()

    def submit():
        with Client(url) as client:
            while not done.wait(1.3):
                job = client.run(**QUICK)
                created, started = (np.datetime64(job[moment].rstrip("Z")) for moment in ("created_at", "started_at"))
                waits.append((started - created) / np.timedelta64(1, "s"))

    thread = threading.Thread(target=submit)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def bytes_received(service):
    with redis.Redis.from_url(service.redis_url) as store:
        return store.info("stats")["total_net_input_bytes"]


def measured(service, body, planted):
    """The cells from "Planted found" to "To Redis", and what the result says of itself."""
    client = service.client
    pool = service.part("worker").children()
    reply = client.post("/v1/estimates", json=body)
    start = time.perf_counter()
    cpu = cpu_seconds(pool)
    received = bytes_received(service)
    for process in pool:
        peak_megabytes(process.pid)
    with small_jobs(service.url) as waits:
        created = client.post("/v1/jobs", json=body, headers={"Prefer": "wait=60"})
        if not created.is_success:
            refusal = f"{created.status_code} in {duration(created.elapsed.total_seconds())}"
            return [refusal, *[""] * 8], [created.json()["detail"]]
        job = client.ended(created.json(), 3600)
        seconds = time.perf_counter() - start
    assert job["state"] == "succeeded", job["error"]
    chosen = set(job["result"]["indices"])
    estimate = reply.json()
    cells = [
        f"{len(chosen & planted)} of {PLANTED}",
        len(chosen - planted),
        *map(duration, (seconds, cpu_seconds(pool) - cpu, estimate["seconds"])),
        f"{max(peak_megabytes(process.pid) for process in pool):,.0f} MiB",
        f"{estimate['memory_bytes'] / 2**20:,.0f} MiB",
        duration(max(waits)) if waits else "",
        f"{(bytes_received(service) - received) / 1e6 * 60 / seconds:.1f} MB/min",
    ]
    return cells, job["result"]["warnings"]


def lightgbm_ranking(table):
    """What a user might do instead: rank by a default model's importances in each of five folds, on the same cores."""
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import StratifiedKFold

    X, y = table.arrays()
    start = time.perf_counter()
    cpu = time.process_time()
    importances = 0
    for train, _ in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        importances += LGBMClassifier(n_jobs=WORKERS, verbose=-1).fit(X[train], y[train]).feature_importances_
    found = np.isin(np.argsort(-importances)[:PLANTED], table.places).sum()
    return f"{duration(time.perf_counter() - start)}, {duration(time.process_time() - cpu)} CPU, {found} found"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(CASES)}; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; above 1, only the plain requests")
    parser.add_argument("--peer", action="store_true", help="also time LightGBM beside each plain request")
    arguments = parser.parse_args()
    names = arguments.names or [name for name, case in CASES.items() if arguments.scale <= 1 or not case.spec]
    print(f"{psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}\n\n{markdown(HEADER, [])}", flush=True)
    notes = []
    # One service for all, so that each peak includes what the earlier jobs left behind.
    limits = RAISED_LIMITS if arguments.scale > 1 else {}
    with running_service(WORKERS, **limits) as service:
        for case in map(CASES.__getitem__, names):
            table = case.table.times(arguments.scale)
            path = table.write(service.folder)
            options = {} if table.nonzeros else {"target": "class"}
            dataset = service.client.upload(path, **options)["id"]
            path.unlink()
            cells, said = measured(service, {"dataset": dataset, **case.spec}, set(table.places.tolist()))
            service.client.delete(f"/v1/datasets/{dataset}")
            peer = lightgbm_ranking(table) if arguments.peer and not case.spec else ""
            print("|", " | ".join(map(str, [table, case.request, *cells, peer])), "|", flush=True)
            notes += [f"- {table}, {case.request}: {each}" for each in said]
        api, store = (peak_megabytes(service.part(name).pid) for name in ("api", "redis"))
    print(f"\nThe API's peak was {api:,.0f} MiB, and Redis's {store:,.0f} MiB.\n")
    print(*notes, sep="\n")


if __name__ == "__main__":
    main()
