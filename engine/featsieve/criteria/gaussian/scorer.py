"""A Gaussian criterion, or least squares, prepared for one table."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.combination import Combination
from featsieve.compiled.factor import Covariances, Factor, block_of, covariances_of
from featsieve.compiled.link import Link
from featsieve.criteria.base import Scorer
from featsieve.criteria.gaussian.formula import PROOF_BYTES, Classes, Formula
from featsieve.criteria.gaussian.moves_kernel import Terms, score_moves
from featsieve.criteria.gaussian.prover import Prover
from featsieve.criteria.gaussian.singularity import AUTO_RIDGE, AUTO_SHRINKAGE, Spread, is_singular
from featsieve.data.columns.design import Design
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_LEAST_SHARE = 1e-9
"""A column counts as collinear where the others leave less of its variance than this, which is then the ridge."""


class GaussianScorer(Scorer):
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
        self._covariances, self._vectors, self._combination = covariances, np.ascontiguousarray(vectors), combination
        self._regularisation, self._regular = regularisation, regular
        self._make_room(16)

    @property
    def regularisation(self) -> dict[str, float]:
        return self._regularisation

    def _make_room(self, capacity: int) -> None:
        matrices, vectors, _ = self._vectors.shape
        self._factor = Factor.empty(len(self._covariances.mix), matrices, capacity)
        self._terms = Terms.empty(matrices, vectors, capacity)

    def score_moves(self, moves: Moves) -> Floats:
        needed = len(moves.base) + moves.edits.shape[1]
        if needed > len(self._factor.columns):
            self._make_room(needed + 16)
        scores = np.empty(moves.total)
        score_moves(
            self._covariances, self._vectors, self._combination, self._factor, self._terms, *moves.arrays, scores
        )
        return scores

    def complete_search(self, starts: Ints, columns: Ints) -> Prover | None:
        if not self._regular or 8 * len(self._covariances.mix) * len(columns) ** 2 > PROOF_BYTES:
            return None
        return Prover(self._covariances, self._vectors, self._combination, starts, columns)


def separation_scorer(
    design: Design,
    scale: str,
    formula_of: Callable[[Classes], Formula],
    ridge: float | Literal["auto"],
    shrinkage: float | Literal["auto"] = 0.0,
    pooled: Callable[[Classes], Ints] | None = None,
) -> GaussianScorer:
    """`pooled` gives the sets of classes whose covariances the formula inverts, where that is not all of them."""
    spread = Spread(design, scale)
    singular, rows = spread.singular, spread.rows
    regularisation = {"ridge": AUTO_RIDGE * singular if ridge == "auto" else ridge}
    if pooled:
        fragile = singular or spread.any_singular(pooled(Classes(spread.counts, spread.means.T, 0.0)))
        automatic = AUTO_SHRINKAGE * bool(fragile or design.reference.any())
        regularisation["shrinkage"] = automatic if shrinkage == "auto" else shrinkage
        singular = singular or (fragile and not regularisation["shrinkage"])
    classes = Classes(spread.counts, spread.means.T, regularisation.get("shrinkage", 0.0))
    formula = formula_of(classes)
    mix = formula.matrices if formula.traced is None else np.concatenate([formula.matrices, formula.traced])
    # A constant column gets the same variance in every matrix, so that it adds nothing and breaks nothing.
    rows[spread.constant] = 0
    diagonal = np.zeros((len(mix), len(rows)))
    diagonal[: len(formula.matrices)] = np.where(spread.constant, 1.0, regularisation["ridge"])
    bounds = bounds_of(spread.counts)
    if len(mix) == 1 and np.ptp(mix) == 0:
        mix, bounds = mix[:, :1], bounds[[0, -1]]
    return GaussianScorer(
        covariances_of(rows, bounds, mix, diagonal),
        formula.vectors * ~spread.constant,
        Combination(int(formula.link), classes.pairs, classes.pair_weights),
        regularisation,
        regular=regularisation["ridge"] > 0 or not singular,
    )


def least_squares_scorer(design: Design) -> GaussianScorer:
    """R squared is c' C^-1 c, for the columns' correlations C with each other and c with the target."""
    rows, scaling = design.scaled()
    shares = design.samples.row_weights / design.samples.row_weights.sum()
    target = (design.labels - shares @ design.labels) * np.sqrt(shares)
    target /= np.abs(target).max() or 1
    if design.samples.weights is not None:
        rows -= (rows * shares).sum(axis=1, keepdims=True)
        rows *= np.sqrt(shares * len(shares))
    correlations = np.einsum("ij,j->i", rows, target) / np.sqrt(len(shares) * (target @ target or 1))
    judged = np.flatnonzero(~scaling.constant & ~design.reference)
    bounds, mix, diagonal = (
        np.array([0, len(shares)]),
        np.array([[1 / len(shares)]]),
        scaling.constant[None].astype(float),
    )
    singular = not design.is_whole or len(judged) >= len(shares)
    singular = singular or is_singular(block_of(covariances_of(rows, bounds, mix, diagonal), judged)[0], _LEAST_SHARE)
    ridge = _LEAST_SHARE * singular
    covariances = covariances_of(rows, bounds, mix, diagonal + ridge)
    summed = Combination(int(Link.SUM), np.empty((0, 2), np.int64), np.empty(0))
    return GaussianScorer(covariances, correlations[None, None], summed, {"ridge": ridge}, regular=True)
