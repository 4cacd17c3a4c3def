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
from boruta import BorutaPy
from mlxtend import feature_selection as mlxtend
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn_genetic import GAFeatureSelectionCV
from sklearn_genetic.callbacks import TimerStopping
from sksurv.linear_model import CoxPHSurvivalAnalysis

from benchmarks.tables import split
from featsieve.criteria import CRITERIA
from tests.engine import twins

FOLDS = 5
RECORDED_YARDSTICK = 3.6
"""Seconds for scikit-learn's forward selection of 10 WDBC features by 5-NN, where FST3's times were recorded."""


class Timing(NamedTuple):
    seconds: float
    subsets: float | None = None
    chosen: list | None = None


def estimator(criterion, y):
    """With scikit-learn's own default solver and tolerance, which are quicker than the twin's."""
    if criterion["name"] == "cox":
        return CoxPHSurvivalAnalysis(alpha=1, ties="efron")
    if criterion["name"] == "histogram_boosting":
        ours = CRITERIA["histogram_boosting"]()
        kind = HistGradientBoostingRegressor if y.dtype.kind == "f" else HistGradientBoostingClassifier
        settings = ours.model_dump(include={"learning_rate", "min_samples_leaf", "max_bins"})
        return kind(max_iter=ours.n_estimators, max_leaf_nodes=ours.num_leaves, early_stopping=False, **settings)
    model = twins.regressor(criterion) if y.dtype.kind == "f" else twins.estimator(criterion)
    return model.set_params(solver="lbfgs", tol=1e-4) if criterion["name"] == "logistic" else model


def folds_for(y):
    kind = StratifiedKFold if y.dtype.kind == "i" else KFold
    return kind(FOLDS, shuffle=True, random_state=0)


class CountedScore:
    """The estimator's own score. The count is the class's, since the peers copy their scorer."""

    calls = 0

    def __call__(self, model, X, y):
        CountedScore.calls += 1
        return model.score(X, y)


def _timed(make, criterion, frame, chosen, **fitting):
    X, y = split(frame)
    CountedScore.calls = 0
    model = estimator({"name": criterion} if isinstance(criterion, str) else criterion, y)
    selector = make(make_pipeline(StandardScaler(), model), scoring=CountedScore(), cv=folds_for(y))
    seconds = _fitting_seconds(selector, X, y, **fitting)
    return Timing(seconds, CountedScore.calls / FOLDS, [int(index) for index in chosen(selector)])


def _fitting_seconds(selector, X, y, **fitting):
    with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
        start = time.perf_counter()
        selector.fit(X.to_numpy(float), y, **fitting)
        return time.perf_counter() - start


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


def forest_elimination(frame, size):
    """As `recursive_elimination`: 100 trees, and a fifth of the remaining features dropped in each round."""
    X, y = split(frame)
    start = time.perf_counter()
    X = X.to_numpy(float)
    while X.shape[1] > size:
        order = np.argsort(-RandomForestClassifier(random_state=0).fit(X, y).feature_importances_)
        X = X[:, order[: max(len(order) - max(len(order) // 5, 1), size)]]
    return Timing(time.perf_counter() - start)


def rfecv(frame):
    X, y = split(frame)
    return Timing(_fitting_seconds(RFECV(RandomForestClassifier(random_state=0), cv=folds_for(y)), X, y))


def boruta(frame):
    selector = BorutaPy(RandomForestClassifier(max_depth=5), n_estimators="auto", random_state=0)
    return Timing(_fitting_seconds(selector, *split(frame)))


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
