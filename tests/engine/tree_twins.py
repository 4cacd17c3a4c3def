"""Trees, forests and boosting straight from the textbook. They share only their random draws with the engine."""

from functools import reduce

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight

WORD = 2**64


def mixed(key, number):
    bits = (int(key) + (int(number) + 1) * 0x9E3779B97F4A7C15) % WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
    return bits ^ bits >> 31


def below(word, count):
    return (word >> 32) * count >> 32


def column_order(X):
    def key(column):
        ranks = np.unique(column, return_inverse=True)[1]
        return (reduce(int.__xor__, (mixed(row << 32, rank) for row, rank in enumerate(ranks))) + WORD // 2) % WORD

    return np.argsort(np.array([key(column) for column in X.T], np.uint64), kind="stable")


def explained(sides, Y, weights):
    """For each row of `sides`, a mask of rows: their weight times the squared length of their mean."""
    return ((sides * weights @ Y) ** 2).sum(axis=1) / (sides @ weights)


def grown(X, Y, weights, rows, key, depth, least_leaf, tried, leaf):
    """A function from one row to the value of its leaf. Y has a column for each output."""
    tolerance = 1e-10 * weights[rows].sum() * np.ptp(Y[rows], axis=0).max() ** 2
    best, split, columns, varied = -2 * tolerance, None, list(range(X.shape[1])), False
    for drawn in range(len(columns) if tolerance and depth else 0):
        if drawn >= tried and varied:
            break
        other = drawn + below(mixed(key, drawn + 2), len(columns) - drawn)
        columns[drawn], columns[other] = columns[other], columns[drawn]
        cells = X[rows, columns[drawn]]
        values = np.unique(cells)
        varied |= len(values) > 1
        thresholds = values[:-1] + np.diff(values) * (0.5 + 1e-9)
        lefts, centred = cells <= thresholds[:, None], Y[rows] - np.average(Y[rows], axis=0, weights=weights[rows])
        gains = explained(lefts, centred, weights[rows]) + explained(~lefts, centred, weights[rows])
        for threshold, left, count, gain in zip(thresholds, lefts, lefts.sum(axis=1), gains, strict=True):
            if gain > best + tolerance and min(count, len(rows) - count) >= least_leaf:
                best, split = gain, (columns[drawn], threshold, (rows[left], rows[~left]))
    if split is None:
        value = leaf(rows)
        return lambda row: value
    column, threshold, sides = split
    left, right = (grown(X, Y, weights, sides[s], mixed(key, s), depth - 1, least_leaf, tried, leaf) for s in (0, 1))
    return lambda row: left(row) if row[column] <= threshold else right(row)


class Trees(BaseEstimator):
    def __init__(self, criterion):
        self.criterion = criterion

    def fit(self, X, y, sample_weight=None):
        get, weights = self.criterion.get, np.ones(len(y)) if sample_weight is None else sample_weight
        self.order_, Y = column_order(X), y[:, None]
        if isinstance(self, ClassifierMixin):
            self.classes_ = np.unique(y)
            Y = 1.0 * (self.classes_[len(self.classes_) == 2 :] == Y)
            by_class = get("class_weight")
            by_class = (
                {int(label): value for label, value in by_class.items()} if isinstance(by_class, dict) else by_class
            )
            own = None if get("name") == "tree" else weights
            weights = (
                weights
                * compute_class_weight(by_class, classes=self.classes_, y=y, sample_weight=own)[
                    self.classes_.searchsorted(y)
                ]
            )
        fit = self._boost if get("name") == "gradient_boosting" else self._bag
        self.outputs_ = fit(X[:, self.order_], Y, weights, mixed(get("seed", 0), 0), get("min_samples_leaf", 1))
        return self

    def _bag(self, X, Y, weights, seed, least_leaf):
        get, trees, (rows, tried) = self.criterion.get, [], X.shape
        bagged = get("name") == "random_forest"
        if bagged and isinstance(self, ClassifierMixin):
            tried = int(tried**0.5)
        for tree in range(get("n_estimators", 100) if bagged else 1):
            key, counts = mixed(seed, tree), weights
            if bagged:
                words = [mixed(mixed(key, 0), draw) for draw in range(rows)]
                drawn = [below(word, rows) for word in words]
                if np.ptp(weights) > 1e-12:
                    drawn = (weights.cumsum() / weights.sum()).searchsorted(
                        [(word >> 34) / 2**30 for word in words], "right"
                    )
                counts = np.bincount(drawn, minlength=rows) * 1.0

            def mean(rows, counts=counts):
                return np.average(Y[rows], axis=0, weights=counts[rows])

            trees.append(
                grown(
                    X, Y, counts, np.flatnonzero(counts), mixed(key, 1), get("max_depth") or -1, least_leaf, tried, mean
                )
            )

        def outputs(X):
            means = np.array([[tree(row) for row in X] for tree in trees]).mean(axis=0)
            return np.hstack([1 - means, means]) if len(getattr(self, "classes_", ())) == 2 else means

        return outputs

    def _boost(self, X, Y, weights, seed, least_leaf):
        get, count, classifies = self.criterion.get, Y.shape[1], isinstance(self, ClassifierMixin)
        start, stages = np.average(Y, axis=0, weights=weights), []
        if classifies:
            start = np.log(start / (1 - start) if count == 1 else start)

        def outputs(X):
            sums = np.array([start + sum(np.array([tree(row) for tree in stage]) for stage in stages) for row in X])
            return softmax(np.hstack([0 * sums, sums]) if count == 1 else sums, axis=1) if classifies else sums

        for stage in range(get("n_estimators", 100)):
            fitted, trees = outputs(X)[:, -count:], []
            for output in range(count):
                residuals, chances = (Y - fitted)[:, output], fitted[:, output]
                curvatures = chances * (1 - chances) if classifies else np.ones(len(Y))

                def step(rows, residuals=residuals, curvatures=curvatures):
                    newton = weights[rows] @ residuals[rows] / (weights[rows] @ curvatures[rows])
                    return get("learning_rate", 0.1) * newton * ((count - 1) / count or 1)

                key, depth = mixed(mixed(seed, stage), output), get("max_depth", 3)
                trees.append(
                    grown(
                        X,
                        residuals[:, None],
                        weights,
                        np.flatnonzero(weights),
                        key,
                        depth,
                        least_leaf,
                        X.shape[1],
                        step,
                    )
                )
            stages.append(trees)
        return outputs


class TreesClassifier(ClassifierMixin, Trees):
    def predict_proba(self, X):
        return self.outputs_(X[:, self.order_])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class TreesRegressor(RegressorMixin, Trees):
    def predict(self, X):
        return self.outputs_(X[:, self.order_])[:, 0]
