"""Uploads over HTTP: their time beside the fastest CSV reader's, their memory, and how they delay other requests.

python -m benchmarks.uploads [--repeats N] [--large]
"""

import argparse
import gzip
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow.csv
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tests.running import Client, Service, running_service

READERS = {"pandas": pd.read_csv, "polars": pl.read_csv, "pyarrow": pyarrow.csv.read_csv}
SHAPES = {"100 MB CSV": (212_000, 50), "200 x 20,000": (200, 20_000)}
# With three decimals, each is within the limit on bytes as CSV.
LARGE_SHAPES = [(1_000_000, 30), (200_000, 200), (500, 50_000)]
SPARSE_SHAPE = (20_000, 80_000, 1_600_000)
PAST_A_LIMIT = {
    "300 MB, gzipped": lambda: gzip.compress(b"0" * 300_000_000, 1),
    "20 million rows": lambda: b"a,class\n" + b"1,0\n" * 20_000_000,
    "5 million columns": lambda: b"a," * 5_000_000 + b"class\n",
    "70 million cells": lambda: b"a," * 99 + b"class\n" + (b"1," * 99 + b"0\n") * 700_000,
}


def write_table(path: Path, rows: int, columns: int, decimals: int = 6) -> None:
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(rows, columns)).round(decimals))
    frame = frame.with_columns(pl.Series("class", random.choice(["a", "b"], rows)))
    (frame.write_parquet if path.suffix == ".parquet" else frame.write_csv)(path)


def write_sparse_table(path: Path, rows: int, columns: int, nonzeros: int) -> None:
    random = np.random.default_rng(0)
    matrix = sparse.random_array((rows, columns), density=nonzeros / (rows * columns), format="csr", rng=random)
    dump_svmlight_file(matrix, random.integers(2, size=rows), str(path), zero_based=False)


def seconds(action: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - start


@contextmanager
def sampling(measure: Callable[[], float], every: float = 0.01) -> Iterator[list[float]]:
    """What `measure` gives before the block, and every so many seconds during it."""
    samples = [measure()]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(every):
            samples.append(measure())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def upload_and_delete(service: Service, path: Path) -> float:
    start = time.perf_counter()
    dataset = service.client.upload(path, target="class")
    elapsed = time.perf_counter() - start
    service.client.delete(f"/v1/datasets/{dataset['id']}")
    return elapsed


def measure_table(name: str, path: Path, repeats: int) -> None:
    size = path.stat().st_size
    peers = {peer: min(seconds(read, path) for _ in range(2)) for peer, read in READERS.items()}
    fastest = min(peers, key=peers.__getitem__)
    with running_service(workers=1) as service, Client(service.url) as bystander:
        # Memory comes first, while no process holds any that an earlier upload freed.
        family = service.family()
        with sampling(lambda: resident_bytes(family)) as memory:
            upload_and_delete(service, path)
        times = [upload_and_delete(service, path) for _ in range(repeats)]
        with sampling(lambda: seconds(bystander.get, "/healthz")) as waits:
            upload_and_delete(service, path)
    added = max(memory) - memory[0]
    print(f"{name} ({size / 1e6:.0f} MB)")
    print(f"  fastest reader   {peers[fastest]:.2f} s ({fastest})")
    print(
        f"  upload           {statistics.median(times):.2f} s (median of {repeats}, {min(times):.2f} to "
        f"{max(times):.2f}; target {2 * peers[fastest] + 1:.2f} s)"
    )
    print(f"  memory added     {added / 1e6:.0f} MB, {added / size:.1f} times the file, in all processes with Redis")
    print(f"  slowest /healthz {max(waits) * 1e3:.0f} ms")


def measure_large(name: str, path: Path) -> None:
    with running_service(workers=1) as service:
        api = service.part("api")
        with sampling(lambda: max(resident_bytes([each]) for each in [api, *api.children()])) as memory:
            elapsed = upload_and_delete(service, path)
    size = path.stat().st_size / 1e6
    print(f"  {name:28} {size:4.0f} MB in {elapsed:4.1f} s; the largest process took {max(memory) / 2**20:,.0f} MiB")
    path.unlink()


def measure_large_tables(folder: Path) -> None:
    print("Large tables (target: no process over 2,048 MiB)")
    for rows, columns in LARGE_SHAPES:
        for path in (folder / "large.csv", folder / "large.parquet"):
            write_table(path, rows, columns, decimals=3)
            measure_large(f"{rows:,} x {columns:,}, {path.suffix[1:]}", path)
    write_sparse_table(folder / "large.libsvm", *SPARSE_SHAPE)
    measure_large("{:,} x {:,}, libsvm".format(*SPARSE_SHAPE), folder / "large.libsvm")


def measure_refusals() -> None:
    print("Past a limit")
    with running_service(workers=1) as service:
        family = service.family()
        for name, make in PAST_A_LIMIT.items():
            files = {"file": ("table.csv", make())}
            with sampling(lambda: resident_bytes(family)) as memory:
                reply = service.client.post("/v1/datasets", files=files, data={"target": "class"})
            added = (max(memory) - memory[0]) / 1e6
            print(f"  {name:18} {reply.status_code} in {reply.elapsed.total_seconds():.2f} s, {added:.0f} MB added")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--large", action="store_true", help="also upload tables near the limits, and a sparse one")
    arguments = parser.parse_args()
    print(f"{psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, shape in SHAPES.items():
            write_table(path, *shape)
            measure_table(name, path, arguments.repeats)
        if arguments.large:
            measure_large_tables(Path(folder))
    measure_refusals()


if __name__ == "__main__":
    main()
