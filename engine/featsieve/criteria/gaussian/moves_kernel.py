"""Scores any batch of subsets under a Gaussian criterion, by growing the factors of its base."""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, dot, fill
from featsieve.compiled.combination import Combination, combine
from featsieve.compiled.factor import Covariances, Factor, edit_at, extend
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, store
from featsieve.compiled.link import Link
from featsieve.types import Floats, Ints

_SINGULAR_SHARE = 1e-14


class Terms(NamedTuple):
    residuals: Floats
    """Matrices x vectors x rows: L^-1 of each vector."""
    forms: Floats
    """Rows + 1 x matrices: the running sums down to each row of the factor."""
    log_determinants: Floats
    lane_forms: Floats
    lane_log_determinants: Floats
    lane_scores: Floats
    direction: Floats
    no_ridges: Floats

    @staticmethod
    def empty(matrices: int, vectors: int, capacity: int) -> "Terms":
        return Terms(
            np.zeros((matrices, vectors, capacity)),
            np.zeros((capacity + 1, matrices)),
            np.zeros((capacity + 1, matrices)),
            np.zeros((matrices, WIDTH)),
            np.zeros((matrices, WIDTH)),
            np.zeros(WIDTH),
            np.zeros(capacity),
            np.zeros(matrices),
        )


@inline
def _traced(factor: Factor, matrix: int, row: int, direction: Floats) -> float:
    """z' T z, where z is this row of L^-1."""
    fill(direction, 0.0, row)
    direction[row] = 1.0
    for later in range(row, 0, -1):
        add_scaled(direction, -direction[later], factor.lower[matrix, later], later)
    traced = factor.entries[len(factor.lower) + matrix]
    form = 0.0
    for i in range(row + 1):
        if factor.columns[i] >= 0:
            form += direction[i] * (2 * dot(traced[i], direction, i) + traced[i, i] * direction[i])
    return form


@inline
def _accumulate(vectors: Floats, link: int, factor: Factor, terms: Terms, row: int) -> None:
    column = factor.columns[row]
    for matrix in range(len(vectors)):
        pivot = factor.pivots[matrix, row]
        if not (pivot < 0 if column < 0 else pivot > _SINGULAR_SHARE * factor.entries[matrix, row, row]):
            pivot = math.nan
        gain = _traced(factor, matrix, row, terms.direction) if len(factor.entries) > len(vectors) else 0.0
        for vector in range(vectors.shape[1]):
            residuals = terms.residuals[matrix, vector]
            own = vectors[matrix, vector, column] if column >= 0 else 0.0
            residuals[row] = own - dot(factor.lower[matrix, row], residuals, row)
            gain += residuals[row] ** 2
        terms.forms[row + 1, matrix] = terms.forms[row, matrix] + gain / pivot
        if link != Link.SUM:
            terms.log_determinants[row + 1, matrix] = terms.log_determinants[row, matrix] + math.log(abs(pivot))


@kernel
def score_moves(
    covariances: Covariances,
    vectors: Floats,
    combination: Combination,
    factor: Factor,
    terms: Terms,
    base: Ints,
    edits: Ints,
    drops: int,
    scores: Floats,
) -> None:
    for move in range(len(edits)):
        first = len(base) if move else 0
        row = first
        for place in range(first, len(base) + edits.shape[1]):
            used, column = edit_at(base, edits[move], drops, place)
            if used:
                if extend(covariances, factor, row, column, terms.no_ridges):
                    _accumulate(vectors, combination.link, factor, terms, row)
                row += 1
        lane = move % WIDTH
        scores[move] = 0.0
        for matrix in range(len(vectors)):
            terms.lane_forms[matrix, lane] = terms.forms[row, matrix]
            terms.lane_log_determinants[matrix, lane] = terms.log_determinants[row, matrix]
            scores[move] += 0.0 * terms.forms[row, matrix]  # Carries a NaN past `exp`, which would clamp it.
        if lane == WIDTH - 1 or move == len(edits) - 1:
            store(terms.lane_scores, 0, combine(combination, terms.lane_forms, terms.lane_log_determinants))
            for each in range(lane + 1):
                scores[move - lane + each] += terms.lane_scores[each]
