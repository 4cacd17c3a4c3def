"""Every criterion x family of search x shape x interface, beside the Python peers: python -m benchmarks.grid [WORD...].

With words, only the cells that have them all, as in `python -m benchmarks.grid cox http` or `... boruta wide`. Linux
only, since peak memory is read from /proc.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.grid_peer import seconds_a_subset
from benchmarks.tables import (
    as_csv,
    duration,
    generated,
    markdown,
    significant,
    split,
    task_of,
    upload,
    with_survival_times,
    with_text_and_gaps,
)
from featsieve import SubsetSelector
from featsieve.criteria import CRITERIA
from featsieve.targets import TARGETS
from featsieve.warmup import warm
from tests.running import running_service

SHAPES = {
    "small": lambda: generated(300, 24, 3, seed=11),
    "tall": lambda: generated(50_000, 20, seed=12),
    "wide": lambda: generated(200, 20_000, seed=13),
    "26 classes": lambda: generated(2600, 24, 26, seed=14),
    "text": lambda: with_text_and_gaps(generated(1500, 24, seed=15)),
    "numeric target": lambda: generated(1000, 30, 0, seed=16),
    "survival": lambda: with_survival_times(generated(1000, 30, 0, seed=17)),
}
TIMED = [name for name in CRITERIA if name != "auto"]
"""`auto` chooses among some of these, and `benchmarks.held_out` measures it."""
FAMILIES = {
    "forward": "sfs",
    "backward": "sbs",
    "floating": "sffs",
    "population": "genetic",
    "annealing": "simulated_annealing",
    "complete": "exhaustive",
}
RANKING = ("robust", "recursive_elimination", "mutual_information", "boruta", "stability_selection")
"""They score few subsets, so their peers are other selectors, in the other benchmarks."""
TESTING = ("boruta", "stability_selection")
"""They decide the size themselves, up to the one that they are given."""
INTERFACES = ("http", "selector", "submit")
SIZE = 5
UNBOUNDED = {"budget": {"evaluations": 10**15}}
CELL_SECONDS = 0.4
FORWARD_CELL_SECONDS = 8 * CELL_SECONDS
"""A forward search that is cut short sees only the smallest sizes, so it may run for longer."""
LEAST_EVALUATIONS = 24
PRICED_ALIKE_FROM_SIZE = 100
SLOW_SECONDS = 0.7
"""Where one subset takes longer, searches cannot be told apart in the grid's time, and one subset is scored instead."""

# Through a small process, since a child's peak memory starts at that of its parent.
MEASURED = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


class Cell(NamedTuple):
    """One timing."""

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


class Table:
    """One table, and each interface as a function from a spec to its result and peak memory."""

    def __init__(self, name, service):
        self.name = name
        self.frame = SHAPES[name]()
        self._task = task_of(self.frame)
        self._service = service
        self._file = service.folder / "table.csv"
        self._file.write_bytes(as_csv(self.frame))
        self._options = {"event": "event"} if self._task == "survival" else {}
        self._dataset = upload(service.client, self._file.read_bytes(), **self._options)
        self._pool = service.part("worker").children()
        self._X, self._y = split(self.frame)
        self._peer_times = {}

    def http(self, spec):
        result = self._service.client.run(dataset=self._dataset, **spec)["result"]
        return result, max(peak_megabytes(process.pid) for process in self._pool)

    def selector(self, spec):
        peak_megabytes(os.getpid())  # Forgets what the peers took in this process.
        result = SubsetSelector(**spec).fit(self._X, self._y).result_
        return result.model_dump(), peak_megabytes(os.getpid())

    def submit(self, spec):
        words = ["submit", self._file, "--target", "class", "--spec", json.dumps(spec), "--json", "--quiet"]
        words += [f"--{option}={value}" for option, value in self._options.items()]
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
        if self._task not in CRITERIA[criterion].tasks:
            return
        if criterion == TARGETS[self._task].plain_model:
            for search in RANKING:
                size = {"max": SIZE} if search in TESTING else SIZE
                yield search, {"criterion": criterion, "search": search, "size": size, "validation": False}
        if self.seconds_each(criterion, SIZE) > SLOW_SECONDS:
            yield "one subset", given(criterion, SIZE, 1)
            return
        for family in FAMILIES:
            yield family, self._bounded_spec(criterion, family)

    def _bounded_spec(self, criterion, family):
        kind = CRITERIA[criterion]
        bounds = family == "complete" and kind().monotone and self.name != "wide"
        spec = {"criterion": criterion, "search": "branch_and_bound" if bounds else FAMILIES[family], "size": SIZE}
        whole = self.estimate(spec | UNBOUNDED)
        if not whole:
            return "refused: memory"
        largest = self._X.shape[1] if family == "backward" else SIZE
        grows_trees = bool({"max_depth", "num_leaves"} & kind.model_fields.keys())
        if grows_trees and family != "forward" and self.seconds_each(criterion, largest) > SLOW_SECONDS / 10:
            return "not run: too slow"
        seconds = FORWARD_CELL_SECONDS if family == "forward" and self.name != "wide" else CELL_SECONDS
        affordable = int(whole["evaluations"] * min(seconds / whole["seconds"], 1))
        return spec | {"budget": {"evaluations": max(affordable, LEAST_EVALUATIONS)}}

    def peer_seconds(self, criterion, family, result):
        """The search's evaluations, at the mean price of the first and last sizes that it was seen to score."""
        if family in RANKING:
            return None
        seen = [each["indices"] for each in result["by_size"]]
        if result["guarantee"] == "truncated" and family in ("forward", "floating", "backward"):
            # The answer of a walk that was cut short was filled up to its size, which the walk never saw.
            seen = [each for each in seen if each != result["indices"]] or seen
        prices = [self._peer_price(criterion, indices) for indices in (seen[0], seen[-1])]
        return None if None in prices else statistics.mean(prices) * result["evaluations"]

    def _peer_price(self, criterion, indices):
        key = criterion, min(len(indices), PRICED_ALIKE_FROM_SIZE)
        if key not in self._peer_times:
            self._peer_times[key] = seconds_a_subset(criterion, self.frame, indices)
        return self._peer_times[key]

    def timed(self, criterion, family, spec, interface):
        start = time.perf_counter()
        result, megabytes = getattr(self, interface)(spec)
        seconds = time.perf_counter() - start
        peer = self.peer_seconds(criterion, family, result)
        if peer and interface == "submit":
            peer += self.peer_start()
        return Cell(criterion, family, self.name, interface, result["evaluations"], seconds, peer, megabytes)


def interfaces_for(family, turn):
    if family == "one subset":
        return ["http"]
    # A cold process takes seconds, so each criterion and shape gives it one family, in rotation.
    if family == list(FAMILIES)[turn % len(FAMILIES)]:
        return INTERFACES
    return ["http", "selector"]


def chosen_by(words, names):
    """The names that are among the words, or all of them if none is."""
    return [name for name in names if name in words] or list(names)


def cells(service, words):
    for shape in chosen_by(words, SHAPES):
        table = Table(shape, service)
        for criterion in chosen_by(words, TIMED):
            turn = list(SHAPES).index(shape) + TIMED.index(criterion)
            for family, spec in table.specs(criterion):
                for interface in interfaces_for(family, turn):
                    if not set(words) <= {shape, criterion, family, interface}:
                        continue
                    if isinstance(spec, str):
                        print("|", " | ".join([criterion, family, shape, interface, spec]), "|")
                    else:
                        yield table.timed(criterion, family, spec, interface)


def summary(done):
    """The lowest ratio over the families, by criterion and shape."""

    def lowest(*place):
        ratios = [c.ratio for c in done if (c.criterion, c.shape, c.interface) == place and c.peer_seconds]
        return f"{significant(min(ratios), 2):,g}" if ratios else "-"

    def entry(criterion, shape):
        return " / ".join(lowest(criterion, shape, interface) for interface in INTERFACES).replace("- / - / -", "")

    yield markdown(["Criterion", *SHAPES], [[f"`{name}`", *(entry(name, s) for s in SHAPES)] for name in TIMED])
    seconds = {(c.family, c.shape): duration(c.seconds) for c in done if c.interface == "http"}
    yield markdown(
        ["Search", *SHAPES], [[f"`{name}`", *(seconds.get((name, s), "") for s in SHAPES)] for name in RANKING]
    )


def main(*words):
    header = [*Cell._fields[:5], "ours", "peer", "ratio", "peak MB"]
    done = []
    start = time.perf_counter()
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
