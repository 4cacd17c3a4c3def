"""How far `POST /v1/estimates` is from the time that jobs take: python -m benchmarks.estimates. Needs ../shared."""

import statistics
import time
from itertools import product

from benchmarks.tables import as_csv, markdown, public, upload
from featsieve.criteria import CRITERIA
from tests.running import running_service

DATA = ["wdbc", "sonar", "vehicle", "german_credit", "satellite", "colon"]
JOBS = [("sfs", 12), ("sbs", 6), ("sffs", 8), ("exhaustive", 3), ("exhaustive", 6)]
SECONDS = (0.03, 1.5)
"""Shorter jobs are mostly the round trip, and longer ones would make this slow."""


def main():
    ratios = {}
    with running_service(workers=1) as service:
        for name in DATA:
            dataset = upload(service.client, as_csv(public(name)))
            for criterion, (search, size) in product(CRITERIA, JOBS):
                job = {"dataset": dataset, "criterion": criterion, "search": search, "size": size}
                estimate = service.client.post("/v1/estimates", json=job).json().get("seconds", 0)
                if SECONDS[0] < estimate < SECONDS[1]:
                    start = time.perf_counter()
                    service.client.run(**job, budget={"seconds": 10})
                    ratios[name, criterion, search, size] = (time.perf_counter() - start) / estimate
    outside = [[*job, f"{ratio:.2g}"] for job, ratio in ratios.items() if not 1 / 3 <= ratio <= 3]
    print(f"{len(ratios) - len(outside)} of {len(ratios)} jobs took within 3x of their estimate;", end=" ")
    print(f"the median took {statistics.median(ratios.values()):.2f} times it. The others:\n")
    print(markdown(["Data", "Criterion", "Search", "Size", "Time over estimate"], outside))


if __name__ == "__main__":
    main()
