"""The Cox model of one fold, which starts each move's fit from its base's solution."""

import numpy as np

from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.survival.newton import RiskSets, Room, fill_risks, fit_each
from featsieve.steps import Steps
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.types import Floats, Ints

# Bounds on the squared length of the last step, in standard errors. An edited score only shortlists.
_COLD_TOLERANCE = 1e-10
_WARM_TOLERANCE = 1e-4
PRODUCTS_A_CALL = 1 << 27
"""Some tens of milliseconds."""


class CoxModel(FoldModel):
    def __init__(self, fold: Fold, alpha: float) -> None:
        train, self._test = fold.centred()
        self._sets = RiskSets.of(train, fold.labels, fold.row_weights)
        self._alpha = float(alpha)
        self._mean_weight = float(fold.row_weights.mean())
        self._base = NOTHING
        self._base_solution = np.zeros(len(train) + 1)
        """By column, and last a zero for NONE to index."""

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        subsets = moves.afresh().edits
        if len(moves.base):
            solutions = (yield from self._solution_of_base(np.sort(moves.base)))[subsets]
            yield from self._fit(subsets, solutions, _WARM_TOLERANCE)
        else:
            solutions = np.zeros(subsets.shape)
            yield from self._fit(subsets, solutions, _COLD_TOLERANCE)
        fill_risks(self._test, subsets, solutions, decisions)

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        coefficients, _ = yield from self.coefficients(columns)
        return coefficients**2

    def coefficients(self, columns: Ints) -> Steps[tuple[Floats, Floats]]:
        """Those of these columns, and the lower Cholesky factor of their information matrix."""
        solutions = np.zeros((1, len(columns)))
        room = yield from self._fit(np.array([columns], np.int64), solutions, _COLD_TOLERANCE)
        return solutions[0], room.factor

    def _solution_of_base(self, base: Ints) -> Steps[Floats]:
        if not np.array_equal(base, self._base):
            solution = np.zeros(len(self._base_solution))
            solution[base], _ = yield from self.coefficients(base)
            self._base = base
            self._base_solution = solution
        return self._base_solution

    def _fit(self, subsets: Ints, solutions: Floats, tolerance: float) -> Steps[Room]:
        room = Room.of(self._sets, subsets.shape[1])
        rounds = np.zeros(len(subsets), np.int64)
        tolerance *= self._mean_weight
        while not fit_each(self._sets, self._alpha, tolerance, subsets, solutions, rounds, PRODUCTS_A_CALL, room):
            yield
        return room
