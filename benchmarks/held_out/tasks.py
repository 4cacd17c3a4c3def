"""The public tables as plain matrices, their splits, and the score of a subset on held-out rows."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.tables import PUBLIC

MOST_ROWS = 1500
FOLDS, REPEATS = 3, 4
FOLDERS = {"classification": ("clean", "panel"), "regression": ("regression",)}
PATHS = {
    task: dict(
        sorted((path.name.partition(".")[0], path) for each in folders for path in (PUBLIC.parent / each).glob("*"))
    )
    for task, folders in FOLDERS.items()
}


def names(task, half):
    """In alphabetical order, every other table is for development, starting with the first."""
    return list(PATHS[task])[half == "reported" :: 2]


@cache
def matrix(task, name):
    """Every selector gets the same numbers: a column for each common level of a text column, and medians in gaps."""
    frame = pd.read_csv(PATHS[task][name], keep_default_na=False, na_values=[""])
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    y = frame.pop(frame.columns[-1])
    if task == "classification":
        kept = y.map(y.value_counts()) >= 2 * FOLDS
        frame, y = frame[kept], pd.Series(pd.factorize(y[kept], sort=True)[0])
    numbers, texts = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    parts = [numbers.fillna(numbers.median())]
    for _, column in texts.items():
        levels = pd.get_dummies(column, drop_first=column.nunique() == 2)
        parts.append(levels.loc[:, levels.mean() >= 0.01])
    X = np.hstack([part.to_numpy(float) for part in parts])
    return X[:, np.ptp(X, axis=0) > 0], y.to_numpy(int if task == "classification" else float)


@cache
def splits(task, name):
    kind = RepeatedStratifiedKFold if task == "classification" else RepeatedKFold
    return list(kind(n_splits=FOLDS, n_repeats=REPEATS, random_state=0).split(*matrix(task, name)))


def forest(y, seed=0):
    if y.dtype.kind == "f":
        return RandomForestRegressor(60, max_features=1 / 3, random_state=seed)
    return RandomForestClassifier(60, random_state=seed)


def held_out_score(task, name, split, chosen):
    """Balanced accuracy or R squared, in points: the mean over 5-NN, a linear model, an RBF SVM and a forest."""
    (X, y), (train, test) = matrix(task, name), splits(task, name)[split]
    X = X[:, chosen] if len(chosen) else np.zeros((len(y), 1))
    X = StandardScaler().fit(X[train]).transform(X)
    if task == "classification":
        measure, models = balanced_accuracy_score, [KNeighborsClassifier(), LogisticRegression(max_iter=1000), SVC()]
    else:
        svm = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        measure, models = r2_score, [KNeighborsRegressor(), RidgeCV(np.logspace(-3, 3, 13)), svm]
    with warnings.catch_warnings(action="ignore"):
        fitted = [model.fit(X[train], y[train]) for model in [*models, forest(y, seed=1)]]
        return 100 * np.mean([measure(y[test], model.predict(X[test])) for model in fitted])
