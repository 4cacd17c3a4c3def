"""Every criterion x family of search x shape x interface, beside the Python peers: python -m benchmarks.grid [WORD...].

With words, only the cells that have them all. Linux only, since peak memory is read from /proc.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.grid_peer import seconds_a_subset
from benchmarks.tables import as_csv, duration, generated, is_regression, markdown, split, upload, with_text_and_gaps
from featsieve import SubsetSelector
from featsieve.criteria import CRITERIA
from featsieve.warmup import warm
from tests.running import running_service

SHAPES = {
    "small": lambda: generated(300, 24, 3, seed=11),
    "tall": lambda: generated(50_000, 20, seed=12),
    "wide": lambda: generated(200, 20_000, seed=13),
    "26 classes": lambda: generated(2600, 24, 26, seed=14),
    "text": lambda: with_text_and_gaps(generated(1500, 24, seed=15)),
    "numeric target": lambda: generated(1000, 30, 0, seed=16),
}
FAMILIES = {
    "forward": "sfs",
    "backward": "sbs",
    "floating": "sffs",
    "population": "genetic",
    "annealing": "simulated_annealing",
    "complete": "exhaustive",
}
RANKING = ("robust", "recursive_elimination", "mutual_information", "boruta")
"""They score few subsets, so their peers are other selectors, in `benchmarks` and `benchmarks.held_out`."""
INTERFACES = ("http", "selector", "submit")
SIZE = 5
CELL_SECONDS = 0.4
LEAST_EVALUATIONS = 24
SLOW_SECONDS = 0.7
"""Where one subset takes longer, searches cannot be told apart in the grid's time, and one subset is scored instead."""

# Through a small process, since a child's peak memory starts at that of its parent.
MEASURED = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


class Cell(NamedTuple):
    criterion: str
    family: str
    shape: str
    interface: str
    evaluations: int
    seconds: float
    peer_seconds: float | None
    megabytes: float

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    def row(self):
        against = [duration(self.peer_seconds), f"{self.ratio:.3g}x"] if self.peer_seconds else ["none", ""]
        return [*self[:4], f"{self.evaluations:,}", duration(self.seconds), *against, f"{self.megabytes:.0f}"]


def given(criterion, size, count):
    return {"criterion": criterion, "search": {"name": "given", "subsets": [list(range(size))] * count}}


def peak_megabytes(pid):
    """Since the last call for this process."""
    peak = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("VmHWM"))
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return int(peak.split()[1]) / 1024


class Shape:
    """One table, and each interface as a function from a spec to its result and peak memory."""

    def __init__(self, name, service):
        self.name, self.frame, self._service = name, SHAPES[name](), service
        self._file = service.folder / "table.csv"
        self._file.write_bytes(as_csv(self.frame))
        self._dataset = upload(service.client, self._file.read_bytes())
        self._pool = service.part("worker").children()
        self._X, self._y = split(self.frame)
        self._peer_times = {}

    def http(self, spec):
        result = self._service.client.run(dataset=self._dataset, **spec)["result"]
        return result, max(peak_megabytes(process.pid) for process in self._pool)

    def selector(self, spec):
        peak_megabytes(os.getpid())  # Forgets what the peers took in this process.
        return dict(SubsetSelector(**spec).fit(self._X, self._y).result_.model_dump()), peak_megabytes(os.getpid())

    def submit(self, spec):
        words = ["submit", self._file, "--target", "class", "--spec", json.dumps(spec), "--json", "--quiet"]
        command = [sys.executable, "-c", MEASURED, sys.executable, "-m", "featsieve_service", *words]
        job, kilobytes = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.rsplit(maxsplit=1)
        return json.loads(job)["result"], int(kilobytes) / 1024

    @cache  # noqa: B019
    def peer_start(self):
        """What a peer's script spends before its search, as `featsieve submit` does before its own."""
        code = "import sys, pandas, sklearn.feature_selection; pandas.read_csv(sys.argv[1])"
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code, self._file], check=True)
        return time.perf_counter() - start

    def estimate(self, spec):
        reply = self._service.client.post("/v1/estimates", json={"dataset": self._dataset, **spec})
        return reply.json() if reply.is_success else None

    def seconds_each(self, criterion, size):
        once, twice = (self.estimate(given(criterion, size, count)) for count in (1, 2))
        return twice["seconds"] - once["seconds"] if once else 0

    def specs(self, criterion):
        """By family, a spec that is bounded by evaluations, or else why there is none."""
        each, trees = self.seconds_each(criterion, SIZE), "max_depth" in CRITERIA[criterion].model_fields
        if ("regression" if is_regression(self.frame) else "classification") not in CRITERIA[criterion].tasks:
            return
        if criterion == ("linear" if is_regression(self.frame) else "lda"):
            for search in RANKING:
                yield search, {"criterion": criterion, "search": search, "size": SIZE, "validation": False}
        if each > SLOW_SECONDS:
            yield "one subset", given(criterion, SIZE, 1)
            return
        for family, search in FAMILIES.items():
            bounds = family == "complete" and CRITERIA[criterion]().monotone and self.name != "wide"
            spec = {"criterion": criterion, "search": "branch_and_bound" if bounds else search, "size": SIZE}
            whole = self.estimate(spec | {"budget": {"evaluations": 10**15}})
            widest = self.seconds_each(criterion, self._X.shape[1]) if family == "backward" else each
            if not whole:
                yield family, "refused: memory"
            elif trees and family != "forward" and widest > SLOW_SECONDS / 10:
                yield family, "not run: too slow"
            else:
                # A forward search that is cut short sees only the smallest sizes, so it may run for longer.
                seconds = CELL_SECONDS * (8 if family == "forward" and self.name != "wide" else 1)
                affordable = int(whole["evaluations"] * min(seconds / whole["seconds"], 1))
                yield family, spec | {"budget": {"evaluations": max(affordable, LEAST_EVALUATIONS)}}

    def peer_seconds(self, criterion, family, result):
        """The search's evaluations, at the mean price of the first and last sizes that it was seen to score."""
        if family in RANKING:
            return None
        seen = [each["indices"] for each in result["by_size"]]
        if result["guarantee"] == "truncated" and family in ("forward", "floating", "backward") and len(seen) > 1:
            seen = [each for each in seen if each != result["indices"]] or seen
        for indices in (seen[0], seen[-1]):
            if (key := (criterion, len(indices) if len(indices) < 100 else -1)) not in self._peer_times:
                self._peer_times[key] = seconds_a_subset(criterion, self.frame, indices)
        prices = [self._peer_times[criterion, len(each) if len(each) < 100 else -1] for each in (seen[0], seen[-1])]
        return None if None in prices else statistics.mean(prices) * result["evaluations"]


def cells(service, words):
    for place, name in enumerate(SHAPES):
        shape = cache(lambda name=name: Shape(name, service))
        for turn, criterion in enumerate(CRITERIA):
            if any(word in {*SHAPES, *CRITERIA} and word not in (name, criterion) for word in words):
                continue
            for (family, spec), interface in product(list(shape().specs(criterion)), INTERFACES):
                # A cold process takes seconds, so each criterion and shape gives it one family, in rotation.
                skipped = interface == "submit" and family != list(FAMILIES)[(place + turn) % len(FAMILIES)]
                if skipped or not set(words) <= {name, criterion, family, interface}:
                    continue
                if isinstance(spec, str):
                    print("|", " | ".join([criterion, family, name, interface, spec]), "|")
                elif family != "one subset" or interface == "http":
                    start = time.perf_counter()
                    result, megabytes = getattr(shape(), interface)(spec)
                    seconds, peer = time.perf_counter() - start, shape().peer_seconds(criterion, family, result)
                    peer = peer and peer + (shape().peer_start() if interface == "submit" else 0)
                    yield Cell(criterion, family, name, interface, result["evaluations"], seconds, peer, megabytes)


def summary(done):
    """The lowest ratio over the families, by criterion and shape."""

    def lowest(*place):
        ratios = [c.ratio for c in done if (c.criterion, c.shape, c.interface) == place and c.peer_seconds]
        return f"{float(f'{min(ratios):.2g}'):,g}" if ratios else "-"

    def entry(criterion, shape):
        return " / ".join(lowest(criterion, shape, interface) for interface in INTERFACES).replace("- / - / -", "")

    yield markdown(["Criterion", *SHAPES], [[f"`{name}`", *(entry(name, s) for s in SHAPES)] for name in CRITERIA])
    seconds = {(c.family, c.shape): duration(c.seconds) for c in done if c.interface == "http"}
    yield markdown(
        ["Search", *SHAPES], [[f"`{name}`", *(seconds.get((name, s), "") for s in SHAPES)] for name in RANKING]
    )


def main(*words):
    header, done, start = [*Cell._fields[:5], "ours", "peer", "ratio", "peak MB"], [], time.perf_counter()
    warm()
    print(markdown(header, []))
    with threadpool_limits(1), running_service(workers=1) as service:
        for cell in cells(service, words):
            done.append(cell)
            print("|", " | ".join(cell.row()), "|", flush=True)
    worst = sorted((cell for cell in done if cell.peer_seconds), key=lambda cell: cell.ratio)[:25]
    largest = max(done, key=lambda cell: cell.megabytes)
    print("", *summary(done), markdown(header, [cell.row() for cell in (*worst, largest)]), sep="\n\n")
    print(f"\n{len(done)} cells in {duration(time.perf_counter() - start)}. The last row above needed most memory.")


if __name__ == "__main__":
    main(*sys.argv[1:])
