"""Linear discriminants from the factor of a fold's within-class covariance: each row of it adds one term."""

import math

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, copy, dot, fill
from featsieve.compiled.factor import Covariances, Factor, covariances_of, edit_at, extend
from featsieve.compiled.jit import inline, kernel
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.data.design import within_class
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_LEAST_VARIANCE = 1e-8
"""scikit-learn's SVD solver drops directions with no more variance, once each column's is 1 within the classes."""
_SAFE_PIVOT = 1e-5
_SEPARATING = 1e-3
_NO_RIDGE = np.zeros(1)


class LdaModel(FoldModel):
    def __init__(self, fold: Fold) -> None:
        rows, counts, means = within_class(fold.scaling.standardise(fold.train), fold.labels)
        within = np.sqrt(np.einsum("ij,ij->i", rows, rows) / len(fold.labels))
        # A column that no class varies in separates perfectly, if at all. It gets a tiny variance of its own.
        self._flat = within < 1e-7
        within[self._flat] = math.sqrt(_LEAST_VARIANCE)
        rows[self._flat] = 0
        rows /= within[:, None]
        self._rows = rows
        self._means = means / within[:, None]
        self._test = fold.scaling.standardise(fold.test) / within[:, None]
        self._log_priors = np.log(counts / len(fold.labels))
        self._freedom = len(fold.labels) - len(counts)
        bounds, mix = np.array([0, len(fold.labels)]), np.array([[1 / len(fold.labels)]])
        self._covariances = covariances_of(rows, bounds, mix, self._flat[None].astype(float))
        self._seated = np.empty((len(counts), fold.test.shape[1]))
        self._make_room(16)

    def _make_room(self, capacity: int) -> None:
        self._factor = Factor.empty(1, 1, capacity)
        self._residuals = np.empty((len(self._log_priors), capacity)), np.empty((capacity, self._test.shape[1]))

    def decide(self, moves: Moves, decisions: Floats) -> None:
        needed = min(len(moves.base), self._freedom) + min(moves.edits.shape[1], self._freedom)
        if needed > len(self._factor.columns):
            self._make_room(needed + 16)
        fitted = self._covariances, self._means, self._test, self._log_priors
        of_means, of_test = self._residuals
        base, edits, drops = moves.arrays
        if _discriminate(*fitted, self._factor, of_means, of_test, self._seated, base, edits, drops, decisions):
            singular = np.isnan(decisions[:, 0, 0]).nonzero()[0]
            for move, columns in zip(singular, moves.take(singular).afresh().edits, strict=True):
                decisions[move] = self._decide_singular(columns[columns >= 0])

    def _decide_singular(self, columns: Ints) -> Floats:
        rows, means = self._rows[columns] / math.sqrt(self._rows.shape[1]), self._means[columns]
        flat = self._flat[columns]
        if len(columns) - flat.sum() > self._freedom:
            variances, vectors = np.linalg.eigh(rows.T @ rows)
            vectors, variances = vectors[:, variances > _LEAST_VARIANCE], variances[variances > _LEAST_VARIANCE]
            weights = rows @ (vectors / variances**2 @ (vectors.T @ (rows.T @ means))) + means * flat[:, None]
        else:
            variances, vectors = np.linalg.eigh(rows @ rows.T + np.diag(flat))
            along = vectors.T @ means
            # Of the directions that no class varies in, those in which the classes differ are perfect separators.
            used = (variances > _LEAST_VARIANCE) | (np.abs(along).max(axis=1) > _SEPARATING)
            weights = vectors @ (along * (used / np.maximum(variances, _LEAST_VARIANCE))[:, None])
        offsets = self._log_priors - (weights * means).sum(axis=0) / 2
        logits: Floats = weights.T @ self._test[columns] + offsets[:, None]
        return logits


@inline
def _residualise(means: Floats, test: Floats, factor: Factor, row: int, of_means: Floats, of_test: Floats) -> None:
    """What is left of the row's column, in the class means and the test rows, given the rows above it."""
    column, lower, count = factor.columns[row], factor.lower[0, row], test.shape[1]
    for label in range(len(of_means)):
        own = means[column, label] if column >= 0 else 0.0
        of_means[label, row] = own - dot(lower, of_means[label], row)
    if column >= 0:
        copy(of_test[row], test[column], count)
    else:
        fill(of_test[row], 0.0, count)
    for earlier in range(row):
        if lower[earlier]:
            add_scaled(of_test[row], -lower[earlier], of_test[earlier], count)


@inline
def _add_terms(pivots: Floats, of_means: Floats, of_test: Floats, rows: range, source: Floats, logits: Floats) -> None:
    for label in range(len(logits)):
        offset, own, before = 0.0, logits[label], source[label]
        for row in rows:
            offset -= of_means[label, row] ** 2 / (2 * pivots[row])
        for test_row in range(len(own)):
            own[test_row] = before[test_row] + offset
        for row in rows:
            add_scaled(own, of_means[label, row] / pivots[row], of_test[row], len(own))


@kernel
def _discriminate(
    covariances: Covariances,
    means: Floats,
    test: Floats,
    log_priors: Floats,
    factor: Factor,
    of_means: Floats,
    of_test: Floats,
    seated: Floats,
    base: Ints,
    edits: Ints,
    drops: int,
    decisions: Floats,
) -> int:
    """Returns how many moves were too near singular, and were marked with NaN."""
    pivots, singular = factor.pivots[0], 0
    for move in range(len(edits)):
        first = len(base) if move else 0
        row, regular = first, True
        for place in range(first, len(base) + edits.shape[1]):
            used, column = edit_at(base, edits[move], drops, place)
            if used and regular:
                regular = row < len(pivots)
                if regular and extend(covariances, factor, row, column, _NO_RIDGE):
                    _residualise(means, test, factor, row, of_means, of_test)
                regular = regular and (column < 0 or pivots[row] > _SAFE_PIVOT)
                row += 1
            if not regular and place < len(base):
                for each in range(len(edits)):
                    decisions[each, 0, 0] = math.nan
                return len(edits)
        if move == 0:
            for label in range(len(seated)):
                fill(seated[label], log_priors[label], seated.shape[1])
            _add_terms(pivots, of_means, of_test, range(len(base)), seated, seated)
        if regular:
            _add_terms(pivots, of_means, of_test, range(len(base), row), seated, decisions[move])
        else:
            decisions[move, 0, 0] = math.nan
            singular += 1
    return singular
