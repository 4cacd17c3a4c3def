"""The other tools, each run in this process on one core. Each gives its seconds and how many subsets it scored."""

import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np
from mlxtend import feature_selection as mlxtend
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn_genetic import GAFeatureSelectionCV
from sklearn_genetic.callbacks import TimerStopping

from benchmarks.tables import split
from tests.engine import twins

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
RECORDED_YARDSTICK = 3.6
"""Seconds for scikit-learn's forward selection of 10 WDBC features by 5-NN, where FST3's times were recorded."""


class Timing(NamedTuple):
    seconds: float
    subsets: float | None = None
    chosen: list | None = None


def estimator(criterion):
    """With scikit-learn's own default solver and tolerance, which are quicker than the twin's."""
    model = twins.estimator(criterion)
    return model.set_params(solver="lbfgs", tol=1e-4) if criterion["name"] == "logistic" else model


class CountedAccuracy:
    calls = 0

    def __call__(self, model, X, y):
        CountedAccuracy.calls += 1
        return accuracy_score(y, model.predict(X))


def _timed(make, name, frame, chosen, **fitting):
    (X, y), CountedAccuracy.calls = split(frame), 0
    selector = make(make_pipeline(StandardScaler(), estimator({"name": name})), scoring=CountedAccuracy(), cv=FOLDS)
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        warnings.simplefilter("ignore")
        start = time.perf_counter()
        selector.fit(X.to_numpy(float), y, **fitting)
        seconds = time.perf_counter() - start
    return Timing(seconds, CountedAccuracy.calls / FOLDS.n_splits, [int(index) for index in chosen(selector)])


def _support(selector):
    return np.flatnonzero(selector.support_)


def scikit_learn_sfs(frame, name, size):
    return _timed(
        lambda model, **rest: SequentialFeatureSelector(model, n_features_to_select=size, **rest), name, frame, _support
    )


def mlxtend_sffs(frame, size):
    def make(model, **rest):
        return mlxtend.SequentialFeatureSelector(model, size, floating=True, **rest)

    return _timed(make, "knn", frame, lambda selector: selector.k_feature_idx_)


def mlxtend_exhaustive(frame, size):
    def make(model, **rest):
        return mlxtend.ExhaustiveFeatureSelector(model, size, size, print_progress=False, **rest)

    return _timed(make, "knn", frame, lambda selector: selector.best_idx_)


def genetic_opt(frame, most, seconds):
    def make(model, **rest):
        return GAFeatureSelectionCV(model, max_features=most, generations=10**6, verbose=False, n_jobs=1, **rest)

    return _timed(make, "knn", frame, _support, callbacks=[TimerStopping(seconds)])


def leaps(frame, most):
    """R's leaps proves the best regression of each size up to `most`. None where it is not installed."""
    X, y = split(frame)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        X.loc[:, X.nunique() > 1].assign(y=y).to_csv(file.name, index=False)
        script = (
            "library(leaps); d <- read.csv(commandArgs(TRUE)[1]); x <- as.matrix(d[-ncol(d)]); "
            f"cat(min(replicate(3, system.time(regsubsets(x, d$y, nvmax={most}, really.big=TRUE))[['elapsed']])))"
        )
        done = shutil.which("Rscript") and subprocess.run(["Rscript", "-e", script, file.name], capture_output=True)
    return Timing(float(done.stdout)) if done and done.returncode == 0 else None
