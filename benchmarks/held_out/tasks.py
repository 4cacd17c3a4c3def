"""The public tables as plain matrices, their splits, and the scores of a subset on held-out rows."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import PUBLIC

MOST_ROWS = 1500
FOLDS = 3
TASKS = ("classification", "regression")
FOLDERS = {
    ("development", "classification"): ("clean", "panel"),
    ("development", "regression"): ("regression",),
    ("reported", "classification"): ("reported/classes",),
    ("reported", "regression"): ("reported/numbers",),
}


def paths(half, task):
    return sorted(path for folder in FOLDERS[half, task] for path in (PUBLIC.parent / folder).glob("*.csv*"))


@cache
def matrix(task, path):
    """Every selector gets the same numbers: a column for each common level of a text column, and medians in gaps."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    y = frame.pop(frame.columns[-1])
    if task == "classification":
        kept = y.map(y.value_counts()) >= 2 * FOLDS
        frame = frame[kept]
        y = pd.Series(pd.factorize(y[kept], sort=True)[0])
    numbers = frame.select_dtypes("number")
    parts = [numbers.fillna(numbers.median())]
    for _, column in frame.select_dtypes(exclude="number").items():
        levels = pd.get_dummies(column, drop_first=column.nunique() == 2)
        parts.append(levels.loc[:, levels.mean() >= 0.01])
    X = np.hstack([part.to_numpy(float) for part in parts])
    return X[:, np.ptp(X, axis=0) > 0], y.to_numpy(int if task == "classification" else float)


@cache
def splits(task, path):
    kind = StratifiedKFold if task == "classification" else KFold
    return list(kind(FOLDS, shuffle=True, random_state=0).split(*matrix(task, path)))


def booster(y, **settings):
    kind = LGBMRegressor if y.dtype.kind == "f" else LGBMClassifier
    return kind(n_jobs=1, verbose=-1, max_bin=63, importance_type="gain", random_state=0, **settings)


def held_out_scores(task, path, split, chosen):
    """ROC AUC or R squared, in points, of a linear model, of nearest neighbours and of LightGBM."""
    X, y = matrix(task, path)
    train, test = splits(task, path)[split]
    X = X[:, chosen] if len(chosen) else np.zeros((len(y), 1))
    X = StandardScaler().fit(X[train]).transform(X)
    if task == "classification":
        models = [LogisticRegression(max_iter=300), KNeighborsClassifier(7), booster(y)]
    else:
        models = [RidgeCV(np.logspace(-3, 5, 17)), KNeighborsRegressor(7), booster(y)]
    with warnings.catch_warnings(action="ignore"):
        return [100 * _score(model.fit(X[train], y[train]), X[test], y[test]) for model in models]


def _score(model, X, y):
    if y.dtype.kind == "f":
        return r2_score(y, model.predict(X))
    chances = model.predict_proba(X)
    return roc_auc_score(y, chances[:, 1] if chances.shape[1] == 2 else chances, multi_class="ovr")
