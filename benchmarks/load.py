"""The service's own figures: latency, scaling, throughput, fairness, recovery and storage.

python -m benchmarks.load [NAME ...]
"""

import argparse
import io
import itertools
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import httpx
import numpy as np
import polars as pl

from tests.public_data import SHARED
from tests.running import START_SECONDS, Client, Service, accepted, command, eventually, is_alive, kill, running_service
from tests.service.specs import ENDLESS, ENDLESS_SHARDS, QUICK, cancel_everything, events, under_way

# What was measured, the figure, and its target.
Figures = Iterator[tuple[str, str, str]]
STORED_BYTES = 5 * 10**9


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def latency() -> Figures:
    spec = {"dataset": "wdbc", "criterion": "knn", "search": "sfs", "size": 10}
    with ExitStack() as stack:
        seconds, service = timed(lambda: stack.enter_context(running_service(workers=1)))
        yield "start to ready, kernels cached", f"{seconds:.1f} s", "5 s"
        for name, body, target in (("wdbc, knn, sfs, 10", spec, ""), ("wine, lda, sfs, 3", QUICK, "8 ms")):
            runs = [timed(lambda body=body: service.client.run(**body)) for _ in range(100)]
            whole = statistics.median(seconds for seconds, _ in runs)
            search = statistics.median(job["result"]["seconds"] for _, job in runs)
            yield f"{name}: request to result", f"{whole * 1000:.1f} ms, {search * 1000:.1f} of them search", target


def scaling() -> Figures:
    def search(client: Client) -> tuple[float, list]:
        dataset = client.upload(SHARED / "data" / "clean" / "sonar.csv", target="class")["id"]
        spec = {"dataset": dataset, "criterion": "knn", "search": "exhaustive", "size": 4, "top": 10}
        seconds, job = min((timed(lambda: client.run(**spec)) for _ in range(2)), key=lambda run: run[0])
        return seconds, job["result"]["top"]

    with running_service(workers=2) as service:
        pooled = search(service.client)
    with running_service(workers=1) as service:
        alone = search(service.client)
        with command("worker", "--redis", service.redis_url, "--workers", 1, log=service.folder / "second.log"):
            eventually(lambda: service.client.workers() == 2, START_SECONDS)
            apart = search(service.client)
    for name, (seconds, top) in (("in one pool", pooled), ("that share only a URL", apart)):
        same = "same top" if top == alone[1] else "ANOTHER TOP"
        figure = f"{alone[0] / seconds:.2f}x ({alone[0]:.1f} s to {seconds:.1f} s), {same}"
        yield f"sonar, knn, exhaustive, 4: two workers {name}", figure, "1.7x"


def batches() -> Figures:
    with running_service() as service:
        client = service.client
        for count in (1000, 10_000):
            body = {"base": {"dataset": "wine", "criterion": "lda", "search": "sfs"}, "grid": {"seed": [*range(count)]}}
            accepting, batch = timed(lambda body=body: accepted(client.post("/v1/batches", json=body)))
            running, batch = timed(lambda batch=batch: client.ended(batch))
            rate = batch["counts"]["succeeded"] / (accepting + running)
            yield f"batch of {count:,} (wine, lda, sfs)", f"{rate:.0f} jobs/s, accepted in {accepting:.2f} s", "300/s"
        with ThreadPoolExecutor(8) as callers:
            seconds, _ = timed(lambda: [*callers.map(lambda seed: client.run(**body["base"], seed=seed), range(1000))])
        yield "1,000 such jobs, posted one by one by 8 callers", f"{1000 / seconds:.0f} jobs/s", "100/s"


def fairness() -> Figures:
    with running_service() as service:
        client = service.client
        long_jobs = [under_way(client, spec) for spec in (ENDLESS, ENDLESS_SHARDS) * 3]
        waits = []
        for pause in np.linspace(0, 0.5, 20):
            time.sleep(pause)
            waits.append(timed(lambda: client.run(**QUICK))[0])
        yield "a small job behind six long ones, worst of 20", f"{max(waits):.2f} s", "3 s"
        seconds, _ = timed(lambda: client.post(f"/v1/jobs/{long_jobs[0]['id']}/cancel"))
        yield "cancel", f"{seconds * 1000:.0f} ms", "2 s"
        cancel_everything(client)
        with client.stream("GET", f"/v1/jobs/{client.submit(**ENDLESS)['id']}/events") as stream:
            moments = [time.perf_counter() for _ in itertools.islice(events(stream), 20)]
        yield "longest gap between progress events", f"{np.diff(moments).max():.2f} s", "1 s"


def streams() -> Figures:
    with running_service() as service:
        client, url = service.client, httpx.URL(service.url)
        for count in (1, 500):
            paths = [f"/v1/jobs/{client.submit(**ENDLESS_SHARDS)['id']}" for _ in range(count)]
            with ExitStack() as stack:
                opened = [stack.enter_context(socket.create_connection((url.host, url.port))) for _ in range(500)]
                for connection, path in zip(opened, itertools.cycle(paths)):
                    connection.sendall(f"GET {path}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                assert all(connection.recv(12) == b"HTTP/1.1 200" for connection in opened)
                waits = []
                for _ in range(1500):
                    waits.append(timed(lambda path=paths[0]: accepted(client.get(path)))[0])
                    time.sleep(0.003)
            figure = f"p99 {np.quantile(waits, 0.99) * 1000:.0f} ms, median {np.median(waits) * 1000:.1f} ms"
            yield f"GET a job beside 500 streams on {count} unfinished job(s)", figure, "p99 50 ms"
            cancel_everything(client)


def recovery() -> Figures:
    with running_service() as service:
        client = service.client
        job_id = under_way(client, ENDLESS)["id"]

        def revision() -> int:
            return client.get(f"/v1/jobs/{job_id}").json().get("revision", 0)

        def resumed() -> None:
            found = eventually(revision)
            eventually(lambda: revision() > found)

        for name, victims in (
            ("pool", lambda: service.part("worker").children()),
            ("whole worker", lambda: [service.part("worker"), *service.part("worker").children()]),
            ("API", lambda: [service.part("api")]),
            ("Redis", lambda: [service.part("redis")]),
        ):
            kill(victims())
            yield f"progress again after kill -9 of the {name}", f"{timed(resumed)[0]:.1f} s", "30 s"


def storage() -> Figures:
    def parquet(rows: int, columns: int) -> bytes:
        content = io.BytesIO()
        pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).write_parquet(content, compression="lz4")
        return content.getvalue()

    def seconds_to_restart(service: Service) -> float:
        """From the death of Redis, which the supervisor notices at once, until it serves a request again."""
        server = service.part("redis")
        started = time.perf_counter()
        kill([server])
        eventually(lambda: not is_alive(server))
        eventually(lambda: service.client.get("/v1/datasets").is_success)
        return time.perf_counter() - started

    # A wide table has a long description, which must stay out of Redis too.
    files = [parquet(250_000, 100)] * 5 + [parquet(200, 20_000)]
    with running_service(workers=1) as service:
        empty = min(seconds_to_restart(service) for _ in range(3))
        stored = 0
        for content in itertools.cycle(files):
            fields = {"target": "column_0"}
            stored += accepted(service.client.post("/v1/datasets", files={"file": content}, data=fields))["bytes"]
            if stored >= STORED_BYTES:
                break
        held = service.part("redis").memory_info().rss
        yield f"Redis's memory with {stored / 1e9:.1f} GB of tables", f"{held / 1e6:.0f} MB", "100 MB"
        full = min(seconds_to_restart(service) for _ in range(3))
        yield "a restart of Redis with them", f"{full:.2f} s, and {empty:.2f} s when empty", "the same"


MEASURES = {each.__name__: each for each in (latency, scaling, batches, fairness, streams, recovery, storage)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(MEASURES)}; by default, all")
    print("| What | Measured | Target |\n| --- | --- | --- |")
    for name in parser.parse_args().names or MEASURES:
        for figure in MEASURES[name]():
            print("|", " | ".join(figure), "|", flush=True)


if __name__ == "__main__":
    main()
