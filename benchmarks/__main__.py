"""Our jobs over HTTP on one warm worker, beside the peers: python -m benchmarks [WORD], for the jobs with that word."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.peers import Timing
from benchmarks.tables import as_csv, duration, generated, markdown, public, significant, split, upload
from featsieve.searches.ranking.information import Counts, Merits, binned
from tests.running import running_service

ONE_NN = {"name": "knn", "neighbors": 1, "scale": "none", "cv": {"kind": "leave_one_out"}}
ELIMINATION = ("random_forest", "recursive_elimination")


class Job(NamedTuple):
    """One row of the table."""

    data: str
    spec: dict
    peer: str
    measure: Callable
    """From the data and the yardstick's scale to the peer's timing. With a count of subsets, rates are compared."""
    target: float
    """How many times faster than the peer it should be."""
    ranking_alone: bool = False


def table(name):
    """A public table by its name, or a generated one by its rows x features x classes."""
    if name == "ionosphere less V1, V2":
        whole = public("ionosphere")
        return whole if whole is None else whole.drop(columns=["V1", "V2"])
    if " x " not in name:
        return public(name)
    rows, features, *classes = map(int, name.split(" x "))
    return generated(rows, features, classes[0] if classes else 0)


def spec(criterion, search, size):
    return {"criterion": criterion, "search": search, "size": size}


def forward(data, criterion, size, target):
    def measure(frame, _):
        return Timing(peers.scikit_learn_sfs(frame, criterion, size).seconds)

    return Job(data, spec(criterion, "sfs", size), "scikit-learn", measure, target)


def recorded(data, job, peer, seconds, target, subsets=None):
    return Job(data, job, f"{peer}, recorded", lambda _, scale: Timing(seconds * scale, subsets), target)


def proved(data, most):
    return Job(data, spec("scatter", "auto", {"max": most}), "R leaps", lambda frame, _: peers.leaps(frame, most), 3)


def best_regression(data, most, seconds):
    return recorded(data, spec("least_squares", "auto", {"max": most}), "R lmSubsets", seconds, 2)


def by_information(data, method, peer, seconds):
    job = spec("naive_bayes", {"name": "mutual_information", "method": method}, 50)
    return recorded(data, job, peer, seconds, 2)._replace(ranking_alone=True)


JOBS = [
    forward("wdbc", "knn", 10, 50),
    forward("700 x 45 x 3", "knn", 10, 40),
    forward("12000 x 16 x 2", "knn", 6, 3),
    forward("80 x 800 x 2", "knn", 5, 200),
    forward("600 x 60 x 2", "lda", 12, 150),
    forward("50000 x 20 x 5", "lda", 8, 25),
    forward("600 x 60 x 2", "naive_bayes", 12, 150),
    forward("600 x 60 x 2", "qda", 12, 3),
    forward("600 x 60 x 2", "logistic", 12, 40),
    forward("1500 x 24 x 10", "logistic", 8, 4),
    forward("wdbc", "svm", 10, 8),
    forward("600 x 60 x 2", "svm", 12, 8),
    forward("1500 x 16 x 4", "svm", 6, 4),
    forward("600 x 60", "linear", 12, 150),
    forward("600 x 60", "knn", 12, 50),
    forward("500 x 30 x 2", "tree", 10, 15),
    forward("500 x 10 x 2", "random_forest", 3, 15),
    forward("500 x 10 x 2", "gradient_boosting", 3, 10),
    forward("8000 x 16 x 2", "tree", 4, 4),
    forward("8000 x 10 x 2", {"name": "random_forest", "n_estimators": 20}, 3, 3),
    forward("8000 x 10 x 2", {"name": "gradient_boosting", "n_estimators": 20}, 3, 3),
    Job("madelon", spec(*ELIMINATION, 15), "scikit-learn", lambda frame, _: peers.forest_elimination(frame, 15), 2),
    Job("wdbc", spec(*ELIMINATION, None), "RFECV", lambda frame, _: peers.rfecv(frame), 20),
    Job("sonar", spec("knn", "boruta", None), "BorutaPy", lambda frame, _: peers.boruta(frame), 10),
    by_information("madelon", "jmi", "R praznik", 0.15),
    by_information("arcene", "jmi", "R praznik", 0.56),
    by_information("madelon", "mrmr", "FEAST", 0.13),
    recorded("wdbc", spec("knn", "sfs", 10), "FST3", 0.46, 2),
    recorded("wdbc", spec("svm", "sfs", 10), "FST3", 0.95, 2),
    recorded("sonar", spec(ONE_NN, "sffs", 24), "FST3", 1, 15, subsets=3100),
    Job("wdbc", spec("knn", "sffs", 10), "mlxtend", lambda frame, _: peers.mlxtend_sffs(frame, 10), 50),
    Job(
        "wdbc", spec("knn", "genetic", 10), "sklearn-genetic-opt", lambda frame, _: peers.genetic_opt(frame, 10, 5), 50
    ),
    Job("wdbc", spec("knn", "exhaustive", 3), "mlxtend", lambda frame, _: peers.mlxtend_exhaustive(frame, 2), 50),
    recorded("wdbc", spec("scatter", "exhaustive", 10), "FST3", 1, 30, subsets=1.5e6),
    recorded("wdbc", spec("mahalanobis", "exhaustive", 10), "FST3", 1, 30, subsets=1.5e6),
    recorded("wdbc", spec("bhattacharyya", "exhaustive", 8), "FST3", 1, 10, subsets=1e6),
    recorded("wdbc", spec("bhattacharyya", "branch_and_bound", 15), "FST3", 3.33, 10),
    recorded("ionosphere less V1, V2", spec("divergence", "branch_and_bound", 16), "FST3", 27, 10),
    proved("wdbc", 15),
    proved("ionosphere", 16),
    proved("sonar", 6),
    recorded("sonar", spec("scatter", "auto", 30), "FST3 unfinished", 58, 30),
    recorded("spambase", spec("scatter", "auto", 28), "R leaps unfinished", 80, 30),
    best_regression("ibk_temperature", 41, 0.25),
    best_regression("ozone35", 35, 1.3),
    best_regression("diabetes64", 8, 3.7),
    best_regression("diabetes64", 10, 10.6),
    best_regression("crime", 4, 2.4),
]


def ours(client, frame, job):
    """The median from request to result. Each run gets a new upload, so the worker has prepared nothing for it."""
    content = as_csv(frame)
    times = []
    while len(times) < 5 and sum(times) < 3:
        dataset = upload(client, content)
        start = time.perf_counter()
        result = client.run(dataset=dataset, **job)["result"]
        times.append(time.perf_counter() - start)
        client.delete(f"/v1/datasets/{dataset}")
    assert job["search"] != "auto" or result["guarantee"] == "optimal"
    return Timing(statistics.median(times), result["evaluations"])


def ranking_alone(frame, job):
    """In this process, on bins made beforehand, as the peers were recorded."""
    X, y = split(frame)
    codes = binned(X.to_numpy(float).T, 10)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        merits = Merits(Counts(codes, y), job["search"]["method"])
        chosen = np.zeros(len(codes), bool)
        for _ in range(job["size"]):
            best = np.where(chosen, -np.inf, merits.values).argmax()
            chosen[best] = True
            merits.choose(best)
        times.append(time.perf_counter() - start)
    return Timing(statistics.median(times))


def describe(job):
    criterion, search, size = job.spec.values()
    if job.ranking_alone:
        return f"`{search['method']}`, the ranking alone, {size}"
    if isinstance(criterion, str):
        criterion = f"`{criterion}`"
    else:
        trees = f"`{criterion['name']}` of {criterion.get('n_estimators')}"
        criterion = "1-NN leave-one-out" if criterion == ONE_NN else trees
    return f"`{search}`, {criterion}, " + (f"1 to {size['max']}" if isinstance(size, dict) else str(size or "any"))


def row(client, job, scale):
    frame = table(job.data)
    theirs = None if frame is None else job.measure(frame, scale)
    if theirs is None:
        return [describe(job), job.data, job.peer, "not installed", "", "", f"{job.target}x"]
    own = ranking_alone(frame, job.spec) if job.ranking_alone else ours(client, frame, job.spec)
    if theirs.subsets:
        rates = [timing.subsets / timing.seconds for timing in (theirs, own)]
        shown = [f"{significant(rate, 3):,.0f}/s" for rate in rates]
        ratio = rates[1] / rates[0]
    else:
        shown = [duration(theirs.seconds), duration(own.seconds)]
        ratio = theirs.seconds / own.seconds
    verdict = f"{job.target}x" + ("" if ratio >= job.target else ", missed")
    return [describe(job), job.data, job.peer, *shown, f"{ratio:,.{0 if ratio >= 10 else 2}f}x", verdict]


def main(word=""):
    with threadpool_limits(1), running_service(workers=1) as service:
        yardstick = peers.scikit_learn_sfs(public("wdbc"), "knn", 10).seconds
        print(
            f"Yardstick: {duration(yardstick)}; recorded times are scaled by that over {peers.RECORDED_YARDSTICK} s.\n"
        )
        print(markdown(["Job", "Data", "Peer", "Theirs", "Ours", "Ratio", "Target"], []))
        for job in JOBS:
            if word in f"{describe(job)} {job.data} {job.peer}":
                print("|", " | ".join(row(service.client, job, yardstick / peers.RECORDED_YARDSTICK)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
