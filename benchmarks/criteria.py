"""Start-up times, and how each criterion grows with rows and features: python -m benchmarks.criteria."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.grid import peak_megabytes
from benchmarks.tables import as_csv, duration, generated, markdown, public, upload
from tests.running import running_service

CRITERIA = ["scatter", "bhattacharyya", "sample_distance", "knn", "lda", "qda", "naive_bayes", "logistic", "svm"]
SHAPES = [(1000, 50), (10_000, 50), (1000, 500)]


def seconds_to_ready(**settings):
    start = time.perf_counter()
    with running_service(**settings):
        return time.perf_counter() - start


def seconds_of(*words):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "featsieve_service", *words], check=True, capture_output=True)
    return time.perf_counter() - start


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FEATSIEVE_CACHE_DIR"] = folder
        wine = Path(folder, "wine.csv")
        wine.write_bytes(as_csv(public("wine")))
        first = seconds_to_ready()
        times = {
            "`featsieve serve` to ready, with an empty cache": [first],
            "`featsieve serve` to ready, later": [seconds_to_ready() for _ in range(3)],
            "`featsieve submit wine.csv --target class`": [
                seconds_of("submit", wine, "--target", "class") for _ in range(5)
            ],
            "`featsieve --help`": [seconds_of("--help") for _ in range(5)],
        }
        del os.environ["FEATSIEVE_CACHE_DIR"]
    return markdown(["Start", "Time"], [[name, duration(statistics.median(each))] for name, each in times.items()])


def growth():
    """`sfs` to size 3, each shape on a new worker."""
    rows = {criterion: [f"`{criterion}`"] for criterion in CRITERIA}
    for shape in SHAPES:
        with running_service(workers=1) as service:
            dataset = upload(service.client, as_csv(generated(*shape)))
            pool = service.part("worker").children()
            for criterion, row in rows.items():
                start = time.perf_counter()
                service.client.run(dataset=dataset, criterion=criterion, search="sfs", size=3)
                seconds = time.perf_counter() - start
                row.append(f"{duration(seconds)}, {max(peak_megabytes(each.pid) for each in pool):.0f} MB")
    return markdown(["Criterion", *(f"{rows:,} x {features}" for rows, features in SHAPES)], rows.values())


if __name__ == "__main__":
    print(start_up(), growth(), sep="\n\n")
