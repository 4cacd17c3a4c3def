"""What people use instead. Each gives the columns that it chooses: `size` of them, or with None as many as it likes."""

import numpy as np
from boruta import BorutaPy
from sklearn.feature_selection import RFECV, f_classif, f_regression
from sklearn.linear_model import lasso_path
from sklearn.preprocessing import scale

from benchmarks.held_out.tasks import forest


def _f_statistics(X, y):
    return np.nan_to_num((f_regression if y.dtype.kind == "f" else f_classif)(X, y)[0])


def univariate(X, y, size):
    return np.argsort(-_f_statistics(X, y), kind="stable")[:size]


def mrmr(X, y, size):
    """F over the mean absolute correlation with those already chosen."""
    relevance, X, redundancy, chosen = _f_statistics(X, y), scale(X), np.zeros(X.shape[1]), []
    for _ in range(size):
        merit = relevance / np.maximum(redundancy / max(len(chosen), 1), 1e-3)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        redundancy += np.abs(X[:, chosen[-1]] @ X) / len(X)
    return chosen


def lasso(X, y, size):
    """The largest coefficients where the path first has so many. For classes it is fitted to their indicators."""
    targets = y if y.dtype.kind == "f" else 1.0 * y if y.max() == 1 else np.eye(y.max() + 1)[y]
    for reach in (0.3, 0.03, 1e-3, 1e-5):
        path = lasso_path(scale(X), scale(targets), eps=reach, alphas=60)[1]
        weights = np.linalg.norm(path.reshape(-1, *path.shape[-2:]), axis=0)
        if (counts := np.count_nonzero(weights, axis=0)).max() >= size:
            break
    return np.argsort(-weights[:, np.minimum(counts, size).argmax()], kind="stable")[:size]


def forest_elimination(X, y, size):
    """Refits 60 trees, and drops the least important half of the columns, or a quarter from 80 down."""
    kept = np.arange(X.shape[1])
    while len(kept) > size:
        count = max(len(kept) // 2 if len(kept) > 80 else len(kept) * 3 // 4, size)
        kept = kept[np.argsort(-forest(y).fit(X[:, kept], y).feature_importances_, kind="stable")[:count]]
    return kept


def rfecv(X, y, size):
    """In at most about 20 steps, over 3 folds."""
    scoring = "r2" if y.dtype.kind == "f" else "balanced_accuracy"
    return RFECV(forest(y), step=max(X.shape[1] // 20, 1), cv=3, scoring=scoring).fit(X, y).get_support(indices=True)


def boruta(X, y, size):
    selector = BorutaPy(forest(y).set_params(max_depth=5), n_estimators=60, max_iter=40, random_state=0).fit(X, y)
    return np.flatnonzero(selector.support_ | selector.support_weak_)


def all_features(X, y, size):
    return np.arange(X.shape[1])


SIZED = {"univariate": univariate, "mRMR": mrmr, "lasso": lasso, "forest elimination": forest_elimination}
UNSIZED = {"all features": all_features, "RFECV": rfecv, "Boruta": boruta}
