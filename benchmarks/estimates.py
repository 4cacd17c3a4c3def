"""How far `POST /v1/estimates` is from what jobs take: python -m benchmarks.estimates [DATA ...]. Needs ../shared.

Time is the worker's CPU time, which other load on the machine changes less than the clock's.
"""

import statistics
import sys
from itertools import product

from benchmarks.grid import peak_megabytes
from benchmarks.growth import cpu_seconds
from benchmarks.tables import as_csv, markdown, public, upload
from featsieve.criteria import CRITERIA
from tests.running import running_service

DATA = ["wdbc", "sonar", "vehicle", "german_credit", "satellite", "colon", "diabetes64", "crime", "tecator"]
SEARCHES = [
    *(("sfs", 12), ("sbs", 6), ("sffs", 8), ("exhaustive", 3), ("exhaustive", 6), ("genetic", 6)),
    *(("robust", None), ("boruta", None), ("recursive_elimination", 6), ("mutual_information", 6)),
]
SECONDS = (0.05, 1.5)
"""Shorter jobs are mostly the round trip, and longer ones would make this slow."""
EVERY = 3
"""Of the jobs in that range, one in so many is run."""


def jobs_on(client, dataset):
    """Each with its estimate. The plain request is first; a criterion that does not suit the table is passed over."""
    named = ({"criterion": name, "search": way, "size": size} for name, (way, size) in product(CRITERIA, SEARCHES))
    jobs = [{}, *named]
    plain, *others = [(job, client.post("/v1/estimates", json={"dataset": dataset, **job}).json()) for job in jobs]
    shortest, longest = SECONDS
    in_range = [(job, estimate) for job, estimate in others if shortest < estimate.get("seconds", 0) < longest]
    return [plain, *in_range[::EVERY]]


def main():
    times = {}
    memory = {}
    with running_service(workers=1) as service:
        client = service.client
        pool = service.part("worker").children()
        for name in sys.argv[1:] or DATA:
            dataset = upload(client, as_csv(public(name)))
            for job, estimate in jobs_on(client, dataset):
                key = name, *(job.get(field) or "default" for field in ("criterion", "search", "size"))
                before = cpu_seconds(pool)
                client.run(dataset=dataset, **job)
                times[key] = (cpu_seconds(pool) - before) / estimate["seconds"]
                memory[key] = max(peak_megabytes(process.pid) for process in pool) * 2**20 / estimate["memory_bytes"]
    outside = [key for key in times if not 1 / 3 <= times[key] <= 3 or memory[key] > 1]
    within = sum(1 / 3 <= ratio <= 3 for ratio in times.values())
    print(f"{within} of {len(times)} jobs took within 3x of their estimate,")
    print(f"and the median took {statistics.median(times.values()):.2f} times it.")
    print(f"The worker's peak memory was at most {max(memory.values()):.2f} times the estimate. The others:\n")
    header = ["Data", "Criterion", "Search", "Size", "Time over estimate", "Memory over estimate"]
    print(markdown(header, [[*key, f"{times[key]:.2g}", f"{memory[key]:.2g}"] for key in outside]))


if __name__ == "__main__":
    main()
