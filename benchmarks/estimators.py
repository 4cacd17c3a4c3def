"""SubsetSelector beside SequentialFeatureSelector, and on two cores beside one: python -m benchmarks.estimators [WORD]

Times are wall times, the least of a few warm runs, so the machine must be quiet.
"""

import sys
import time

from lightgbm import LGBMClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.tables import duration, generated, markdown, public, split
from featsieve import SubsetSelector

FOLDS = StratifiedKFold(5, shuffle=True, random_state=1)
KNN = make_pipeline(StandardScaler(), KNeighborsClassifier(7))
TREE = DecisionTreeClassifier(random_state=0)
LIGHTGBM = LGBMClassifier(verbose=-1, n_jobs=1)

# A name, the table, our criterion, the peer's estimator, the size, the cores and the target.
FORWARD = [
    ("scaled 7-NN, compiled", "wdbc", KNN, KNN, 5, 1, 40),
    ("RidgeClassifier, as it is", "wdbc", RidgeClassifier(), RidgeClassifier(), 2, 1, 1),
    ("decision tree, as it is", "wdbc", TREE, TREE, 3, 1, 1),
    ("decision tree, as it is", "wdbc", TREE, TREE, 3, 2, 1),
    ("lightgbm", "wine", "lightgbm", LIGHTGBM, 3, 1, 2),
    ("lightgbm", "wdbc", "lightgbm", LIGHTGBM, 2, 1, 2),
    ("lightgbm", "8000 x 8", "lightgbm", LIGHTGBM, 2, 1, 2),
]
TWO_CORES = [
    ("sffs", "2000 x 60", {"criterion": "knn", "search": "sffs", "size": 12}),
    ("sffs", "600 x 60", {"criterion": "logistic", "search": "sffs", "size": 20}),
    ("genetic", "wdbc", {"criterion": "knn", "search": "genetic", "budget": {"evaluations": 4000}}),
    ("genetic", "2000 x 60", {"criterion": "knn", "search": "genetic", "size": 8, "budget": {"evaluations": 600}}),
    ("exhaustive", "wdbc", {"criterion": "knn", "search": "exhaustive", "size": 3}),
    ("exhaustive", "600 x 60", {"criterion": "scatter", "search": "exhaustive", "size": 7}),
    ("validation", "wdbc", {"criterion": "knn", "search": "sffs", "size": 10, "validation": True}),
    ("validation", "2000 x 60", {"criterion": "knn", "search": "sfs", "size": 6, "validation": True}),
]


def table(name):
    return split(generated(*map(int, name.split(" x "))) if " x " in name else public(name))


def seconds_to_fit(selector, X, y):
    """Up to three runs, as far as three seconds allow."""
    times = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        selector.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def forward(name, data, criterion, estimator, size, cores, target):
    X, y = table(data)
    ours = SubsetSelector(criterion, "sfs", size, scoring="accuracy", cv=FOLDS, n_jobs=cores)
    theirs = SequentialFeatureSelector(estimator, n_features_to_select=size, cv=FOLDS, n_jobs=cores)
    # Kernels are loaded, and processes started, for both.
    SubsetSelector(criterion, "sfs", 1, n_jobs=cores).fit(X.iloc[::4, :3], y[::4])
    own, peer = seconds_to_fit(ours, X, y), seconds_to_fit(theirs, X, y)
    j_gap = ours.score_ - cross_val_score(estimator, X.loc[:, ours.support_], y, cv=FOLDS).mean()
    same = "yes" if (ours.support_ == theirs.support_).all() else "no"
    return [name, data, cores, duration(own), duration(peer), f"{peer / own:.2f}x", f"{target}x", same, f"{j_gap:.0e}"]


def two_cores(name, data, spec):
    X, y = table(data)
    one, two = (SubsetSelector(**spec, n_jobs=cores) for cores in (1, 2))
    alone, shared = seconds_to_fit(one, X, y), seconds_to_fit(two, X, y)
    same = "yes" if (one.result_.top, one.validation_score_) == (two.result_.top, two.validation_score_) else "no"
    return [name, spec["criterion"], data, duration(alone), duration(shared), f"{alone / shared:.2f}x", "1.7x", same]


def main(word=""):
    with threadpool_limits(1):
        if rows := [forward(*case) for case in FORWARD if word in case[0]]:
            names = ["sfs with", "Table", "Cores", "Ours", "Peer", "Speed-up", "Target", "Same subset", "J less theirs"]
            print(markdown(names, rows), end="\n\n")
        if rows := [two_cores(*case) for case in TWO_CORES if word in f"cores {case[0]}"]:
            print(
                markdown(["Work", "Criterion", "Table", "One core", "Two", "Speed-up", "Target", "Same answer"], rows)
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
