"""Scores any batch of subsets under a Gaussian criterion, by growing the factors of its base.

With A = L D L', the form v' A^-1 v is the sum of (L^-1 v)^2 / D and ln det A the sum of ln D, so each row adds a term.
"""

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
"""A pivot below this share of its column's variance is only rounding."""


class Terms(NamedTuple):
    """What each row of a `Factor` adds to J, and the kernel's scratch."""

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
            residuals=np.zeros((matrices, vectors, capacity)),
            forms=np.zeros((capacity + 1, matrices)),
            log_determinants=np.zeros((capacity + 1, matrices)),
            lane_forms=np.zeros((matrices, WIDTH)),
            lane_log_determinants=np.zeros((matrices, WIDTH)),
            lane_scores=np.zeros(WIDTH),
            direction=np.zeros(capacity),
            no_ridges=np.zeros(matrices),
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
    """Add a new row's terms to the running sums. They are NaN from a singular pivot on."""
    column = factor.columns[row]
    removal = column < 0
    for matrix in range(len(vectors)):
        pivot = factor.pivots[matrix, row]
        regular = pivot < 0 if removal else pivot > _SINGULAR_SHARE * factor.entries[matrix, row, row]
        if not regular:
            pivot = math.nan
        gain = _traced(factor, matrix, row, terms.direction) if len(factor.entries) > len(vectors) else 0.0
        for vector in range(vectors.shape[1]):
            residuals = terms.residuals[matrix, vector]
            own = 0.0 if removal else vectors[matrix, vector, column]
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
    """Fill `scores`. The moves' sums are gathered in lanes, and combined eight at a time."""
    for move in range(len(edits)):
        first = len(base) if move else 0  # The first move leaves the base's rows in place.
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
