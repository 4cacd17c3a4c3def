"""A Gaussian criterion, or least squares, prepared for one table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.combination import Combination
from featsieve.compiled.factor import Covariances, Factor, block_of, covariances_of
from featsieve.compiled.link import Link
from featsieve.costs.filters import PROOF_BYTES
from featsieve.criteria.base import Scorer
from featsieve.criteria.gaussian.formula import ClassMoments, Formula
from featsieve.criteria.gaussian.moves_kernel import Terms, score_moves
from featsieve.criteria.gaussian.prover import Prover
from featsieve.criteria.gaussian.singularity import AUTO_RIDGE, AUTO_SHRINKAGE, WithinClass, is_singular
from featsieve.data.columns.design import Design
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_LEAST_SHARE = 1e-9
"""A column counts as collinear where the others leave less of its variance than this, which is then the ridge."""
_SPARE_ROWS = 16
"""A factor has room for so many more rows than it needs, so that a growing subset seldom makes a new one."""


class GaussianScorer(Scorer):
    """Scores a `Formula`. It keeps the factor of the last subset, whose leading rows the next can often use."""

    exact = False
    margin = 1e-6
    failure = "a covariance was singular; leave `ridge` and `shrinkage` at auto"

    def __init__(
        self,
        covariances: Covariances,
        vectors: Floats,
        combination: Combination,
        regularisation: dict[str, float],
        regular: bool,
    ) -> None:
        """`regular` says that the matrices can be inverted on all the columns, as the complete searches need."""
        self._covariances = covariances
        self._vectors = np.ascontiguousarray(vectors)
        self._combination = combination
        self._regularisation = regularisation
        self._regular = regular
        self._allocate(_SPARE_ROWS)

    @property
    def regularisation(self) -> dict[str, float]:
        return self._regularisation

    def _allocate(self, capacity: int) -> None:
        matrices, vectors, _ = self._vectors.shape
        self._factor = Factor.empty(len(self._covariances.mix), matrices, capacity)
        self._terms = Terms.empty(matrices, vectors, capacity)

    def score_moves(self, moves: Moves) -> Floats:
        needed = len(moves.base) + moves.edits.shape[1]
        if needed > len(self._factor.columns):
            self._allocate(needed + _SPARE_ROWS)
        scores = np.empty(moves.total)
        score_moves(
            self._covariances, self._vectors, self._combination, self._factor, self._terms, *moves.arrays, scores
        )
        return scores

    def complete_search(self, starts: Ints, columns: Ints) -> Prover | None:
        table_bytes = 8 * len(self._covariances.mix) * len(columns) ** 2
        if not self._regular or table_bytes > PROOF_BYTES:
            return None
        return Prover(self._covariances, self._vectors, self._combination, starts, columns)


def separation_scorer(
    design: Design,
    scale: str,
    formula_of: Callable[[ClassMoments], Formula],
    ridge: float | Literal["auto"],
    shrinkage: float | Literal["auto"] = 0.0,
    pooled: Callable[[ClassMoments], Ints] | None = None,
) -> GaussianScorer:
    """`pooled` gives the sets of classes whose covariances the formula inverts, where that is not all of them."""
    within = WithinClass(design, scale)
    singular = within.singular
    if ridge == "auto":
        ridge = AUTO_RIDGE if singular else 0.0
    regularisation = {"ridge": ridge}
    classes = ClassMoments(within.counts, within.means.T, shrinkage=0.0)
    if pooled:
        fragile = singular or within.any_singular(pooled(classes))
        if shrinkage == "auto":
            shrinkage = AUTO_SHRINKAGE if fragile or design.reference.any() else 0.0
        regularisation["shrinkage"] = shrinkage
        classes = replace(classes, shrinkage=shrinkage)
        if fragile and not shrinkage:
            singular = True
    formula = formula_of(classes)
    return GaussianScorer(
        _covariances_for(formula, within, ridge),
        np.where(within.constant, 0.0, formula.vectors),
        Combination(int(formula.link), classes.pairs, classes.pair_weights),
        regularisation,
        regular=ridge > 0 or not singular,
    )


def _covariances_for(formula: Formula, within: WithinClass, ridge: float) -> Covariances:
    mix = formula.matrices
    if formula.traced is not None:
        mix = np.concatenate([mix, formula.traced])
    # A constant column gets the same variance in every matrix, so that it adds nothing and breaks nothing.
    rows = within.rows
    rows[within.constant] = 0
    diagonal = np.zeros((len(mix), len(rows)))
    diagonal[: len(formula.matrices)] = np.where(within.constant, 1.0, ridge)
    bounds = bounds_of(within.counts)
    if len(mix) == 1 and np.ptp(mix) == 0:
        # Classes that all weigh the same can be summed as one.
        mix = mix[:, :1]
        bounds = bounds[[0, -1]]
    return covariances_of(rows, bounds, mix, diagonal)


def least_squares_scorer(design: Design) -> GaussianScorer:
    """R squared is c' C^-1 c, for the columns' correlations C with each other and c with the target."""
    rows, scaling = design.scaled()
    count = len(design.labels)
    shares = design.samples.row_weights / design.samples.row_weights.sum()
    target = (design.labels - shares @ design.labels) * np.sqrt(shares)
    target /= np.abs(target).max() or 1  # So that its square cannot overflow.
    if design.samples.weights is not None:
        rows -= (rows * shares).sum(axis=1, keepdims=True)
        rows *= np.sqrt(shares * count)
    correlations = np.einsum("ij,j->i", rows, target) / np.sqrt(count * (target @ target or 1))

    def covariances_with(ridge: float) -> Covariances:
        diagonal = np.where(scaling.constant, 1.0, 0.0) + ridge
        return covariances_of(rows, np.array([0, count]), np.array([[1 / count]]), diagonal[None])

    tested = np.flatnonzero(~scaling.constant & ~design.reference)
    singular = not design.is_whole or len(tested) >= count
    if not singular:
        singular = is_singular(block_of(covariances_with(0.0), tested)[0], _LEAST_SHARE)
    ridge = _LEAST_SHARE if singular else 0.0
    summed = Combination(int(Link.SUM), pairs=np.empty((0, 2), np.int64), weights=np.empty(0))
    return GaussianScorer(covariances_with(ridge), correlations[None, None], summed, {"ridge": ridge}, regular=True)
