"""The plain request beside other selectors, on held-out rows: python -m benchmarks.held_out [reported | development].

With `time`, the whole plain request over HTTP instead, and with `loans` its answers on the generated loan books. It
needs ../shared.
"""

import sys
import time

import numpy as np

from benchmarks.held_out import peers
from benchmarks.held_out.loans import loans_table
from benchmarks.held_out.tasks import FOLDS, TASKS, matrix, paths
from benchmarks.held_out.trials import OURS, rfecv_seconds, trial
from benchmarks.tables import PUBLIC, duration, markdown, upload
from tests.running import running_service


class Contest:
    """Every selector at one size, on every table of a half that has more features than that."""

    def __init__(self, task, half, size):
        self._task = task
        self.peers = [*peers.SIZED, *peers.BY_PATH] if size else list(peers.UNSIZED)
        self.tables = [path for path in paths(half, task) if matrix(task, path)[0].shape[1] > (size or 0)]
        self._trials = {
            selector: [[trial(selector, task, path, split, size) for split in range(FOLDS)] for path in self.tables]
            for selector in (*self.peers, OURS)
        }

    def _of(self, selector, measure):
        """Tables x splits."""
        return np.array([[measure(each) for each in table] for table in self._trials[selector]])

    def by_model(self, selector):
        """Tables x models."""
        return self._of(selector, lambda each: each.scores).mean(axis=1)

    def scores(self, selector):
        """Each table's, under the model that a user would deploy: the one with the best mean over the splits."""
        return self.by_model(selector).max(axis=1)

    def counts(self, selector):
        return self._of(selector, lambda each: len(each.chosen))

    def seconds(self, selector):
        return self._of(selector, lambda each: each.seconds).mean(axis=1)

    def over_rfecv(self, selector):
        """Each table's time, as a share of RFECV's."""
        return self.seconds(selector) / [rfecv_seconds(self._task, path) for path in self.tables]

    def lead(self, peer):
        """With its standard error over the tables."""
        gaps = self.scores(OURS) - self.scores(peer)
        return f"{gaps.mean():+.2f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.2f}"


def at_a_size(contest):
    rows = [
        [
            selector,
            f"{contest.scores(selector).mean():.2f}",
            "" if selector == OURS else contest.lead(selector),
            f"{contest.by_model(selector).mean():.2f}",
            duration(np.median(contest.seconds(selector))),
        ]
        for selector in (*contest.peers, OURS)
    ]
    return markdown(["Selector", "Best model", "Our lead", "Mean of models", "Time"], rows)


def at_any_size(contest):
    rows = []
    for selector in (*contest.peers, OURS):
        counts = contest.counts(selector)
        losses = np.maximum(contest.scores("all features") - contest.scores(selector), 0)
        shares = counts.mean(axis=1) / contest.counts("all features")[:, 0]
        steady = counts.max(axis=1) <= 3 * counts.min(axis=1)
        rows.append(
            [
                selector,
                f"{contest.scores(selector).mean():.2f}",
                f"{losses.mean():.2f}",
                f"{np.median(shares):.0%}",
                f"{steady.sum()} of {len(steady)}",
                duration(np.median(contest.seconds(selector))),
                f"{np.median(contest.over_rfecv(selector)):.2f}",
            ]
        )
    return markdown(["Selector", "Best model", "Loss", "Kept", "Steady", "Time", "Over RFECV's"], rows)


def by_table(contest):
    columns = zip(
        contest.tables,
        contest.scores("all features"),
        contest.scores(OURS),
        contest.counts("all features")[:, 0],
        contest.counts(OURS).tolist(),
        contest.over_rfecv(OURS),
        strict=True,
    )
    rows = [
        [path.name.partition(".")[0], f"{whole:.2f}", f"{ours:.2f}", features, sizes, f"{ratio:.2f}"]
        for path, whole, ours, features, sizes, ratio in columns
    ]
    return markdown(["Table", "All features", OURS, "Features", "Kept", "Time over RFECV's"], rows)


def plain_request_times():
    """From request to result on two warm workers, with validation, on the whole of each table."""
    rows = []
    with running_service(workers=2) as service:
        for path in sorted(PUBLIC.glob("*.csv")):
            dataset = upload(service.client, path.read_bytes())
            start = time.perf_counter()
            result = service.client.run(dataset=dataset)["result"]
            seconds = time.perf_counter() - start
            rows.append([path.stem, result["model"]["name"], len(result["features"]), duration(seconds)])
    return markdown(["Table", "Model", "Features", "Time"], rows)


def main(half="reported"):
    if half in ("time", "loans"):
        print(plain_request_times() if half == "time" else loans_table())
        return
    for task in TASKS:
        contest = Contest(task, half, None)
        print(f"## {task}, any size", at_any_size(contest), by_table(contest), "", sep="\n\n", flush=True)
        for size in peers.SIZES:
            print(f"## {task}, size {size}", at_a_size(Contest(task, half, size)), "", sep="\n\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
