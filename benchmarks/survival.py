"""Survival times: the speed of `cox`, and the plain request on the tables of the package SurvSet.

python -m benchmarks.survival speed | development | reported

Every other table with over 20 columns is kept for reporting. Each selector picks eight columns on two thirds of the
rows, and scikit-survival's ridge Cox model of those is scored on the rest, in three folds and two rounds.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv
from SurvSet.data import SurvLoader
from threadpoolctl import threadpool_limits

from benchmarks.tables import duration, markdown
from featsieve.data.building import table_from_arrays
from featsieve.execution.in_process import select
from featsieve.spec import Spec
from featsieve.warmup import warm

SIZE = 8
MOST_ROWS = 1500


def ridge_cox():
    return CoxPHSurvivalAnalysis(1.0, ties="efron")


def ours(X, y, **spec):
    return select(Spec.model_validate({"validation": False, **spec}), table_from_arrays(X, y)).indices


def plain_request(X, y):
    return ours(X, y, size=SIZE)


def score_test(X, y):
    """The columns with the highest score statistics in Cox models of one column."""
    at_risk = y["time"] >= y["time"][y["event"], None]
    shares = at_risk / at_risk.sum(axis=1, keepdims=True)
    means = shares @ X
    scores = (X[y["event"]] - means).sum(axis=0)
    variances = (shares @ X**2 - means**2).sum(axis=0)
    return np.argsort(-(scores**2) / np.maximum(variances, 1e-9))[:SIZE]


def coxnet(X, y):
    """The largest coefficients where the lasso's path first has enough."""
    for depth in (0.4, 0.1, 0.01):
        path = CoxnetSurvivalAnalysis(l1_ratio=1.0, n_alphas=50, alpha_min_ratio=depth).fit(X, y).coef_.T
        enough = [each for each in path if np.count_nonzero(each) >= SIZE]
        if enough:
            return np.argsort(-np.abs(enough[0]))[:SIZE]
    return np.argsort(-np.abs(path[-1]))[:SIZE]


SELECTORS = [plain_request, score_test, coxnet]


def tables(half):
    loader = SurvLoader()
    listed = loader.df_ds
    names = sorted(listed["ds"][~listed["is_td"] & (listed["n_num"] + listed["n_fac"] > 20)], key=str.lower)
    for name in names[1::2] if half == "reported" else names[::2]:
        frame = loader.load_dataset(name)["df"]
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
        X = pd.get_dummies(frame.filter(regex="^(num|fac)_"), drop_first=True).to_numpy(float)
        yield name, X, Surv.from_arrays(frame["event"] == 1, frame["time"])


def splits(X, y):
    for train, test in RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0).split(X, y["event"]):
        scaler = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[train])
        yield scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def concordance(columns, X, y, X_test, y_test):
    return 100 * ridge_cox().fit(X[:, columns], y).score(X_test[:, columns], y_test)


def held_out(half):
    means = {}
    for name, X, y in tables(half):
        by_split = [[concordance(each(*split[:2]), *split) for each in SELECTORS] for split in splits(X, y)]
        means[f"{name}, {X.shape[0]:,} x {X.shape[1]:,}"] = np.mean(by_split, axis=0)
    means["mean"] = np.mean(list(means.values()), axis=0)
    rows = [[name, *(f"{score:.1f}" for score in scores)] for name, scores in means.items()]
    return markdown(["Table", *(each.__name__ for each in SELECTORS)], rows)


def speed():
    """Forward selection of 5 of 30 features on 500 rows, in the same five folds."""
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 30))
    deaths = random.exponential(np.exp(-X[:, :8] @ random.normal(0, 0.4, 8)))
    losses = random.exponential(2, 500)
    y = Surv.from_arrays(deaths < losses, np.minimum(deaths, losses))
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y["event"]))
    selector = SequentialFeatureSelector(make_pipeline(StandardScaler(), ridge_cox()), n_features_to_select=5, cv=folds)
    began = time.process_time()
    theirs = selector.fit(X, y).get_support(indices=True).tolist()
    between = time.process_time()
    found = ours(X, y, criterion="cox", search="sfs", size=5)
    seconds = time.process_time() - between
    row = [duration(seconds), duration(between - began), f"{(between - began) / seconds:.0f}x", found == theirs]
    return markdown(["cox", "scikit-learn over scikit-survival", "Ratio", "Same subset"], [row])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "development", "reported"])
    part = parser.parse_args().part
    warm()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print(speed() if part == "speed" else held_out(part))


if __name__ == "__main__":
    main()
