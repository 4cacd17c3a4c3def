"""Every criterion as the textbook or scikit-learn gives it: slow, plain, and sharing no code with the engine."""

import warnings
from itertools import permutations

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.spatial.distance import cdist
from sklearn import metrics, model_selection
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.engine.tree_twins import TreesClassifier, TreesRegressor

SEPARATIONS = ("scatter", "divergence", "bhattacharyya", "jeffries_matusita", "mahalanobis", "sample_distance")
TREES = ("tree", "random_forest", "gradient_boosting")
_LIGHTGBM = {"random_state": 0, "n_jobs": 1, "verbose": -1}


def twin_score(criterion, X, y, groups=None, weights=None):
    """J of all the columns of X. Labels are 0, 1, ..., or floats for regression."""
    gaps = np.isnan(X)
    X = np.hstack([X, gaps[:, gaps.sum(axis=0) > 5]])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if criterion["name"] in SEPARATIONS:
            return separation(criterion, preprocessing(criterion).fit_transform(X), y)
        if criterion["name"] == "least_squares":
            X = preprocessing(criterion).fit_transform(X)
            return LinearRegression().fit(X, y, weights).score(X, y, weights)
        return cross_validated(criterion, X, y, groups, weights)


def preprocessing(criterion):
    scaled = criterion.get("scale", "standard") == "standard" and criterion.get("name") != "lightgbm"
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(with_mean=scaled, with_std=scaled))


def separation(criterion, X, y):
    name, inv = criterion["name"], np.linalg.inv
    parts = [X[y == label] for label in np.unique(y)]
    counts = [len(part) for part in parts]
    priors, means = np.array(counts) / len(X), [part.mean(axis=0) for part in parts]
    metric = criterion.get("metric", "euclidean").replace("manhattan", "cityblock")

    def over_pairs(distance):
        return sum(priors[i] * priors[j] * distance(i, j) for i, j in permutations(range(len(parts)), 2))

    if name == "sample_distance" and metric != "mahalanobis":
        return over_pairs(lambda i, j: cdist(parts[i], parts[j], metric).mean())
    covariances = [np.atleast_2d(np.cov(part.T)) for part in parts]
    within = sum(p * c * (n - 1) / n for p, c, n in zip(priors, covariances, counts, strict=True))
    ridge, shrinkage = criterion.get("ridge", 0) * np.eye(X.shape[1]), criterion.get("shrinkage", 0)
    if name == "scatter":
        between = sum(p * np.outer(m - X.mean(0), m - X.mean(0)) for p, m in zip(priors, means, strict=True))
        return np.trace(inv(within + ridge) @ between)
    covariances = [(1 - shrinkage) * c + shrinkage * within + ridge for c in covariances]

    def distance(i, j):
        a, b, gap = covariances[i], covariances[j], means[i] - means[j]
        if name == "sample_distance":
            return cdist(parts[i], parts[j], metric, VI=inv(within + ridge)).mean()
        if name == "divergence":
            return (np.trace(inv(a) @ b + inv(b) @ a) + gap @ (inv(a) + inv(b)) @ gap) / 2 - len(gap)
        if name == "mahalanobis":
            return gap @ inv(((counts[i] - 1) * a + (counts[j] - 1) * b) / (counts[i] + counts[j] - 2)) @ gap
        mean, one, other = (np.linalg.slogdet(c)[1] for c in ((a + b) / 2, a, b))
        bhattacharyya = gap @ inv((a + b) / 2) @ gap / 8 + (mean - (one + other) / 2) / 2
        return bhattacharyya if name == "bhattacharyya" else 2 * (1 - np.exp(-bhattacharyya))

    return over_pairs(distance)


def twin_estimator(criterion, numeric):
    if criterion["name"] in TREES:
        return (TreesRegressor if numeric else TreesClassifier)(criterion)
    return regressor(criterion) if numeric else estimator(criterion)


def regressor(criterion):
    get = criterion.get
    trees = {"random_state": get("seed", 0), "min_samples_leaf": get("min_samples_leaf", 1)}
    return {
        "knn": lambda: KNeighborsRegressor(get("neighbors", 5), metric=get("metric", "euclidean")),
        "linear": lambda: Ridge(get("alpha")) if get("alpha") else LinearRegression(),
        "tree": lambda: DecisionTreeRegressor(max_depth=get("max_depth"), **trees),
        "random_forest": lambda: RandomForestRegressor(get("n_estimators", 100), **trees),
        "gradient_boosting": lambda: GradientBoostingRegressor(n_estimators=get("n_estimators", 100), **trees),
        "lightgbm": lambda: LGBMRegressor(n_estimators=get("n_estimators", 100), **_LIGHTGBM),
    }[criterion["name"]]()


def estimator(criterion):
    get, weight = criterion.get, criterion.get("class_weight")
    weight = {int(label): value for label, value in weight.items()} if isinstance(weight, dict) else weight
    trees = {"random_state": get("seed", 0), "min_samples_leaf": get("min_samples_leaf", 1)}
    return {
        "knn": lambda: KNeighborsClassifier(get("neighbors", 5), metric=get("metric", "euclidean")),
        "lda": LinearDiscriminantAnalysis,
        "qda": lambda: QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=get("shrinkage", 0.01)),
        "naive_bayes": GaussianNB,
        "logistic": lambda: LogisticRegression(C=get("C", 1), class_weight=weight, solver="newton-cholesky", tol=1e-12),
        "svm": lambda: SVC(
            kernel=get("kernel", "rbf"), C=get("C", 1), gamma=get("gamma", "scale"), class_weight=weight
        ),
        "tree": lambda: DecisionTreeClassifier(max_depth=get("max_depth"), class_weight=weight, **trees),
        "random_forest": lambda: RandomForestClassifier(get("n_estimators", 100), class_weight=weight, **trees),
        "gradient_boosting": lambda: GradientBoostingClassifier(n_estimators=get("n_estimators", 100), **trees),
        "lightgbm": lambda: LGBMClassifier(n_estimators=get("n_estimators", 100), class_weight=weight, **_LIGHTGBM),
    }[criterion["name"]]()


def scorer(criterion, classes):
    scoring = criterion.get("scoring", "accuracy")
    if scoring == "neg_cost":
        costs = np.array(criterion["cost_matrix"])
        return metrics.make_scorer(lambda true, predicted: -costs[true, predicted].mean())
    if scoring in ("f1", "precision", "recall"):
        return metrics.make_scorer(
            getattr(metrics, f"{scoring}_score"), labels=[int(criterion["positive_class"])], average="macro"
        )
    if scoring == "average_precision" and "positive_class" in criterion:
        positive = int(criterion["positive_class"])
        return lambda model, X, y: metrics.average_precision_score(y == positive, model.predict_proba(X)[:, positive])
    return "roc_auc_ovr" if scoring == "roc_auc" and classes > 2 else scoring


def cross_validated(criterion, X, y, groups, weights):
    cv, numeric = criterion.get("cv", {}), y.dtype.kind == "f"
    kind, model = cv.get("kind", "plain" if groups is None else "group"), twin_estimator(criterion, numeric)
    criterion = {"scoring": "r2" if numeric else "accuracy", **criterion}
    if kind == "leave_one_out":
        scaled = preprocessing(criterion).fit_transform(X)
        predicted = model_selection.cross_val_predict(model, scaled, y, cv=model_selection.LeaveOneOut())
        return getattr(metrics, criterion["scoring"] + "_score")(y, predicted)
    shuffled = {"n_splits": cv.get("folds", 5), "shuffle": True, "random_state": cv.get("seed", 0)}
    splitter = {
        "plain": (model_selection.KFold if numeric else model_selection.StratifiedKFold)(**shuffled),
        "stratified": model_selection.StratifiedKFold(**shuffled),
        "shuffled": model_selection.KFold(**shuffled),
        "group": (model_selection.GroupKFold if numeric else model_selection.StratifiedGroupKFold)(**shuffled),
        "time": model_selection.TimeSeriesSplit(cv.get("folds", 5)),
        "predefined": model_selection.LeaveOneGroupOut(),
    }[kind]
    model, scoring = make_pipeline(preprocessing(criterion), model), scorer(criterion, len(set(y)))
    if weights is None:
        return model_selection.cross_val_score(
            model, X, y, groups=groups, cv=splitter, scoring=scoring, error_score="raise"
        ).mean()
    scores = []
    for train, test in splitter.split(X, y, groups):
        model.fit(X[train], y[train], **{f"{model.steps[-1][0]}__sample_weight": weights[train]})
        scores.append(metrics.get_scorer(scoring)(model, X[test], y[test], sample_weight=weights[test]))
    return np.mean(scores)


def knn_with_earlier_row_nearer(X, y, neighbors, metric):
    """Leave-one-out accuracy on unscaled whole numbers, where many distances tie."""
    distances = cdist(X, X, {"euclidean": "sqeuclidean", "manhattan": "cityblock"}[metric])
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :neighbors]
    return np.mean([np.bincount(y[rows]).argmax() == label for rows, label in zip(nearest, y, strict=True)])
