"""What people use instead. Each gives the columns that it chooses: `size` of them, or with None as many as it likes."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV, f_classif, f_regression
from sklearn.linear_model import lasso_path
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from benchmarks.held_out.tasks import booster

SIZES = (5, 10, 20)


def _f_statistics(X, y):
    return np.nan_to_num((f_regression if y.dtype.kind == "f" else f_classif)(X, y)[0])


def univariate(X, y, size):
    return np.argsort(-_f_statistics(X, y), kind="stable")[:size]


def mrmr(X, y, size):
    """F over the mean absolute correlation with those already chosen."""
    relevance = _f_statistics(X, y)
    X = scale(X)
    redundancy = np.zeros(X.shape[1])
    chosen = []
    for _ in range(size):
        merit = relevance / np.maximum(redundancy / max(len(chosen), 1), 1e-3)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        redundancy += np.abs(X[:, chosen[-1]] @ X) / len(X)
    return chosen


def _outputs(y):
    is_one_output = y.dtype.kind == "f" or y.max() == 1
    return scale(y.astype(float) if is_one_output else np.eye(y.max() + 1)[y])


def lasso(X, y, size):
    """The largest coefficients where the path first has so many. For classes it is fitted to their indicators."""
    for reach in (0.3, 0.03, 1e-3, 1e-5):
        path = lasso_path(scale(X), _outputs(y), eps=reach, alphas=60)[1]
        weights = np.linalg.norm(path.reshape(-1, *path.shape[-2:]), axis=0)
        if (counts := np.count_nonzero(weights, axis=0)).max() >= size:
            break
    return np.argsort(-weights[:, np.minimum(counts, size).argmax()], kind="stable")[:size]


def relaxed_lasso(X, y, size):
    """Meinshausen's, as Hastie, Tibshirani and Tibshirani (2017) simplify it: a blend of the lasso and of least squares
    on its features. Three folds choose the penalty and the blend."""
    X = scale(X)
    outputs = _outputs(y)
    penalties, whole = lasso_path(X, outputs, eps=0.005, alphas=25, tol=1e-3)[:2]
    targets = outputs.reshape(len(y), -1)
    errors = np.zeros((len(penalties), 3))
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        path = lasso_path(X[train], outputs[train], alphas=penalties, tol=1e-3)[1].reshape(-1, *whole.shape[-2:])
        for own, coefficients in zip(errors, path.T, strict=True):
            active = coefficients.any(axis=1)
            refitted = np.linalg.lstsq(X[train][:, active], targets[train])[0]
            for place, share in enumerate((0, 0.5, 1)):
                blend = share * coefficients[active] + (1 - share) * refitted
                own[place] += ((X[test][:, active] @ blend - targets[test]) ** 2).sum()
    return np.flatnonzero(whole.reshape(-1, *whole.shape[-2:])[..., errors.min(axis=1).argmin()].any(axis=0))


def _eliminated(model, X, y):
    """Refits, and drops the least important half of the columns, or a quarter from 80 down. It stops at each size."""
    kept = np.arange(X.shape[1])
    while len(kept) > 1:
        model.fit(X[:, kept], y)
        yield kept
        count = len(kept) // 2 if len(kept) > 80 else len(kept) * 3 // 4
        count = max([count, *(size for size in SIZES if size < len(kept))])
        kept = kept[np.argsort(-model.feature_importances_, kind="stable")[:count]]


def _small_booster(y):
    return booster(y, n_estimators=60, num_leaves=15)


def forest_elimination(X, y):
    """The subset at each of the sizes."""
    if y.dtype.kind == "f":
        model = RandomForestRegressor(60, max_features=1 / 3, random_state=0)
    else:
        model = RandomForestClassifier(60, random_state=0)
    return _at_the_sizes(_eliminated(model, X, y))


def boosting_elimination(X, y):
    """The subset at each of the sizes."""
    return _at_the_sizes(_eliminated(_small_booster(y), X, y))


def _at_the_sizes(path):
    subsets = {}
    for kept in path:
        subsets[len(kept)] = kept
        if len(kept) <= min(SIZES):
            break
    return subsets


def rfecv(X, y, size):
    """With LightGBM's 60 trees of 15 leaves, in about ten steps, over three folds."""
    scoring = "r2" if y.dtype.kind == "f" else "roc_auc_ovr"
    selector = RFECV(_small_booster(y), step=max(X.shape[1] // 10, 1), cv=3, scoring=scoring)
    return selector.fit(X, y).get_support(indices=True)


def all_features(X, y, size):
    return np.arange(X.shape[1])


SIZED = {"univariate": univariate, "mRMR": mrmr, "lasso": lasso}
BY_PATH = {"forest elimination": forest_elimination, "boosting elimination": boosting_elimination}
UNSIZED = {"all features": all_features, "relaxed lasso": relaxed_lasso}
