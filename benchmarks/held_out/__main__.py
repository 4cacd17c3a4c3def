"""The plain request beside other selectors, on held-out rows: python -m benchmarks.held_out [reported | development].

With `time`, the whole plain request over HTTP instead. It needs ../shared.
"""

import math
import sys
import time
from itertools import combinations

import numpy as np

from benchmarks.held_out import peers
from benchmarks.held_out.tasks import FOLDS, PATHS, matrix, names
from benchmarks.held_out.trials import OURS, splits_for, trial
from benchmarks.tables import PUBLIC, duration, markdown, upload
from tests.running import running_service

SIZES = (5, 10, None)


class Contest:
    """Every selector at one size, on every table of a half that has more features than that."""

    def __init__(self, task, half, size):
        self.size, self.peers = size, list(peers.SIZED if size else peers.UNSIZED)
        self.tables = [name for name in names(task, half) if matrix(task, name)[0].shape[1] > (size or 0)]
        self._trials = {
            selector: [[trial(selector, task, name, split, size) for split in splits_for(size)] for name in self.tables]
            for selector in (*self.peers, OURS)
        }

    def of(self, selector, measure):
        """Tables x splits."""
        return np.array([[measure(each) for each in table] for table in self._trials[selector]])

    def scores(self, selector):
        return self.of(selector, lambda each: each.score)

    def counts(self, selector):
        return self.of(selector, lambda each: len(each.chosen)).mean(axis=1)

    def seconds(self, selector):
        return self.of(selector, lambda each: each.seconds).mean(axis=1)

    def shared(self, selector):
        """How many features two splits have in common."""
        pairs = (pair for table in self._trials[selector] for pair in combinations(table, 2))
        return np.mean([len({*one.chosen} & {*other.chosen}) for one, other in pairs])

    def lead(self, peer):
        """With Nadeau and Bengio's standard error, which allows for the rows that splits have in common."""
        gaps = (self.scores(OURS) - self.scores(peer)).mean(axis=0)
        return f"{gaps.mean():+.2f} ± {gaps.std(ddof=1) * math.sqrt(1 / len(gaps) + 1 / (FOLDS - 1)):.2f}"


def by_selector(contest):
    rows = [
        [
            selector,
            f"{contest.scores(selector).mean():.2f}",
            "" if selector == OURS else contest.lead(selector),
            f"{contest.shared(selector):.2f}" if contest.size else f"{np.median(contest.counts(selector)):.1f}",
            duration(np.median(contest.seconds(selector))),
        ]
        for selector in (*contest.peers, OURS)
    ]
    return markdown(["Selector", "Held out", "Our lead", "Shared" if contest.size else "Features", "Time"], rows)


def by_table(contest):
    means = np.array([contest.scores(selector).mean(axis=1) for selector in (*contest.peers, OURS)])
    if contest.size:
        extra = {
            "Over the peers' median": means[-1] - np.median(means[:-1], axis=0),
            "Time over forest elimination's": contest.seconds(OURS) / contest.seconds("forest elimination"),
        }
    else:
        extra = {"Features over RFECV's": contest.counts(OURS) / contest.counts("RFECV")}
    columns = np.array([*means, *extra.values()])
    rows = [[name, *(f"{each:.2f}" for each in own)] for name, own in zip(contest.tables, columns.T, strict=True)]
    rows.append(["median", *(f"{each:.2f}" for each in np.median(columns, axis=1))])
    return markdown(["Table", *contest.peers, OURS, *extra], rows)


def plain_request_times():
    """From request to result on two warm workers, with validation, on the whole of each table."""
    rows = []
    with running_service(workers=2) as service:
        for path in sorted(PUBLIC.glob("*.csv")):
            dataset, start = upload(service.client, path.read_bytes()), time.perf_counter()
            job = service.client.run(dataset=dataset)
            seconds, result = time.perf_counter() - start, job["result"]
            criterion = job["spec"]["criterion"]["name"]
            rows.append([path.stem, criterion, len(result["features"]), duration(seconds)])
    return markdown(["Table", "Criterion", "Features", "Time"], rows)


def main(half="reported"):
    if half == "time":
        print(plain_request_times())
        return
    for task in PATHS:
        for size in SIZES:
            contest = Contest(task, half, size)
            print(
                f"## {task}, size {size or 'free'}", by_selector(contest), by_table(contest), "", sep="\n\n", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
