"""A Gaussian criterion prepared for one table."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from featsieve.arrays import bounds_of
from featsieve.compiled.combination import Combination
from featsieve.compiled.factor import Factor, covariances_of
from featsieve.criteria.base import Scorer
from featsieve.criteria.gaussian.formula import PROOF_BYTES, Classes, Formula
from featsieve.criteria.gaussian.moves_kernel import Terms, score_moves
from featsieve.criteria.gaussian.prover import Prover
from featsieve.criteria.gaussian.singularity import AUTO_RIDGE, AUTO_SHRINKAGE, any_singular, within_is_singular
from featsieve.data.design import Design, within_class
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints


class GaussianScorer(Scorer):
    exact = False
    margin = 1e-6
    skips_reference_levels = True
    failure = "a covariance was singular; leave `ridge` and `shrinkage` at auto"

    def __init__(
        self,
        design: Design,
        scale: str,
        formula_of: Callable[[Classes], Formula],
        ridge: float | Literal["auto"],
        shrinkage: float | Literal["auto"] = 0.0,
        pooled: Callable[[Classes], Ints] | None = None,
    ) -> None:
        values = design.scaled(scale)
        rows, counts, means = within_class(values, design.labels)
        singular = within_is_singular(design)
        ridge = AUTO_RIDGE * singular if ridge == "auto" else ridge
        self._regularisation = {"ridge": ridge}
        if pooled:
            fragile = singular or any_singular(design, pooled(Classes(counts, means.T, 0.0)))
            automatic = AUTO_SHRINKAGE * bool(fragile or design.reference.any())
            shrinkage = automatic if shrinkage == "auto" else shrinkage
            self._regularisation["shrinkage"] = shrinkage
            singular = singular or (fragile and not shrinkage)
        self._regular = ridge > 0 or not singular

        classes = Classes(counts, means.T, float(shrinkage))
        formula = formula_of(classes)
        mix = formula.matrices if formula.traced is None else np.concatenate([formula.matrices, formula.traced])
        # A constant column gets the same variance in every matrix, so that it adds nothing and breaks nothing.
        constant = ~design.standardised.any(axis=1)
        rows[constant] = 0
        diagonal = np.zeros((len(mix), len(rows)))
        diagonal[: len(formula.matrices)] = np.where(constant, 1.0, ridge)
        bounds = bounds_of(counts)
        if len(mix) == 1 and np.ptp(mix) == 0:
            mix, bounds = mix[:, :1], bounds[[0, -1]]
        self._covariances = covariances_of(rows, bounds, mix, diagonal)
        self._vectors = np.ascontiguousarray(formula.vectors * ~constant)
        self._combination = Combination(int(formula.link), classes.pairs, classes.pair_weights)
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
