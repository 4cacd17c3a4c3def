"""What one subset costs the Python peers.

scikit-learn, mlxtend and sklearn-genetic-opt cannot stop at a count of evaluations, but each calls `cross_val_score`
once a subset. Timing that call alone gives a floor under all three. None of them has a class-separation criterion, so
there the peer is the formula in plain NumPy and SciPy.
"""

import time
import warnings

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.peers import estimator, folds_for
from benchmarks.tables import split, task_of
from tests.engine import twins

_MOST_DISTANCES = 10**8
_ONE_FOLD_FROM_SECONDS = 0.2


def seconds_a_subset(criterion, frame, indices):
    """None where the peer cannot score it."""
    if task_of(frame) == "survival" and criterion != "cox":
        return None
    X, y = split(frame)
    X = X.iloc[:, indices]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if criterion == "least_squares":
            return _least_seconds(lambda: LinearRegression().fit(X.to_numpy(), y).score(X.to_numpy(), y))
        if criterion not in twins.SEPARATIONS:
            return _cross_validation(criterion, X, y)
        if criterion == "sample_distance" and len(X) ** 2 > _MOST_DISTANCES:
            return None
        values = twins.preprocessing({}).fit_transform(pd.get_dummies(X, drop_first=True, dtype=float))
        return _least_seconds(lambda: twins.separation({"name": criterion, "ridge": 1e-6}, values, y))


def _cross_validation(criterion, X, y):
    text = X.select_dtypes(exclude="number").columns
    steps = [StandardScaler(), estimator({"name": criterion}, y)]
    if criterion == "lightgbm":
        X = X.astype(dict.fromkeys(text, "category")) if len(text) else X.to_numpy()
        steps = steps[1:]
    elif len(text) or X.isna().any(axis=None):
        encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
        steps.insert(0, make_column_transformer((encoder, text), remainder=SimpleImputer(strategy="median")))
    else:
        X = X.to_numpy()
    model = make_pipeline(*steps)
    folds = list(folds_for(y).split(X, y))
    first = _least_seconds(lambda: cross_val_score(model, X, y, cv=folds[:1]))
    if first > _ONE_FOLD_FROM_SECONDS:
        return first * len(folds)
    return _least_seconds(lambda: cross_val_score(model, X, y, cv=folds))


def _least_seconds(call):
    times = []
    while len(times) < 3 and sum(times) < 0.1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
