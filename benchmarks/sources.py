"""A nightly pipeline's requests: a large partitioned folder on an S3 server, and a batch on a wide table.

python -m benchmarks.sources [--rows N] [--sample N] [--only folder|batch]
"""

import argparse
import io
import time
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import polars as pl
import psutil
from scipy.special import expit

from benchmarks.uploads import resident_bytes, sampling
from tests.running import accepted, running_service
from tests.s3 import BUCKET, S3, running_s3

COLUMNS = 100
# Each file is one row group, as PyArrow writes a million rows. That is the hardest on a reader's memory.
FILE_ROWS = 1_000_000
PLANTED = {"x3": 4.0, "x17": -3.0, "x42": 3.0, "x68": -2.5, "x91": 2.0}
WIDE_SHAPE = (200, 20_000)
BATCH_JOBS = 1000
# Each size needs a plan of its own, which its seeds share.
SIZES = (1, 10)


def as_parquet(frame: pl.DataFrame) -> io.BytesIO:
    content = io.BytesIO()
    frame.write_parquet(content, compression="snappy", row_group_size=FILE_ROWS, statistics=False)
    content.seek(0)
    return content


def write_folder(s3: S3, rows: int) -> None:
    random = np.random.default_rng(0)
    for part, start in enumerate(range(0, rows, FILE_ROWS)):
        height = min(FILE_ROWS, rows - start)
        columns = {f"x{place}": random.random(height) for place in range(COLUMNS)}
        odds = sum(effect * (columns[name] - 0.5) for name, effect in PLANTED.items())
        frame = pl.DataFrame(columns | {"y": random.random(height) < expit(odds)})
        s3.folder("events").put(f"part={part}/0.parquet", as_parquet(frame))


def processor_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system
    return total


def measure_folder(rows: int, sample: int) -> None:
    source = f"s3://{BUCKET}/events"
    with running_s3() as s3:
        write_folder(s3, rows)
        with running_service(environment=s3.environment, sources=source) as service:
            client = service.client
            client.timeout = 600
            before = processor_seconds([s3.process, *service.family()])
            start = time.perf_counter()
            with sampling(lambda: max(resident_bytes([each]) for each in service.family()), every=0.2) as memory:
                request = {"source": source, "target": "y", "sample": sample}
                dataset = accepted(client.post("/v1/datasets", json=request))
                read = time.perf_counter() - start
                reading = processor_seconds([s3.process, *service.family()]) - before
                result = client.run(dataset=dataset["id"])["result"]
            elapsed = time.perf_counter() - start
            used = processor_seconds([s3.process, *service.family()]) - before
    print(f"{rows:,} x {COLUMNS} on S3, with a sample of {dataset['rows']:,} (target: 90 s and 2,048 MiB)")
    print(f"  read in {read:.1f} s, with {reading:.1f} s of processor time in the service and the S3 server")
    print(f"  answered in {elapsed:.1f} s in all, with {used:.1f} s of processor time")
    print(f"  the largest process took {max(memory) / 2**20:,.0f} MiB")
    print(f"  chose {result['features']}; the planted features are {list(PLANTED)}")


def measure_batch() -> None:
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=WIDE_SHAPE)).with_columns(y=random.choice(["a", "b"], WIDE_SHAPE[0]))
    print(f"{BATCH_JOBS:,} plain jobs on {WIDE_SHAPE[1]:,} features (target: accepted within 2 s)")
    with running_service(workers=1) as service:
        client = service.client
        dataset = accepted(client.post("/v1/datasets", files={"file": as_parquet(frame)}, data={"target": "y"}))
        for sizes in SIZES:
            grid = {"size": [None, *range(1, sizes)], "seed": list(range(BATCH_JOBS // sizes))}
            before = processor_seconds([service.part("api")])
            reply = client.post("/v1/batches", json={"base": {"dataset": dataset["id"]}, "grid": grid})
            used = processor_seconds([service.part("api")]) - before
            client.delete(f"/v1/batches/{accepted(reply)['id']}")
            print(f"  {sizes:2} sizes: {reply.elapsed.total_seconds():.2f} s, {used:.2f} s of processor time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="a million take 0.8 GB of disk")
    parser.add_argument("--sample", type=int, default=200_000)
    parser.add_argument("--only", choices=["folder", "batch"])
    arguments = parser.parse_args()
    print(f"{psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}")
    if arguments.only != "batch":
        measure_folder(arguments.rows, arguments.sample)
    if arguments.only != "folder":
        measure_batch()


if __name__ == "__main__":
    main()
