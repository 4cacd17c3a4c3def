"""Least squares and ridge regression, from a fold's cross-products."""

import math

import numpy as np

from featsieve.criteria.cross_validated.fold import Fold
from featsieve.criteria.fitting.linear_functions import LinearFunctions
from featsieve.criteria.fitting.truncated_svd import Decomposition
from featsieve.subsets.moves import NONE, NOTHING, Moves
from featsieve.types import Floats, Ints

_LEAST_SINGULAR_VALUE = 1e-6
"""As a share of the greatest. `LinearRegression` drops the directions below it."""
_LEAST_RIDGED_SINGULAR_VALUE = 1e-15
"""With a ridge, only the directions that are rounding are dropped."""
_SAFE_RIDGE = 1e-8
"""A ridge of this share of the total variance lets the normal equations keep half of their digits."""


class LinearModel(LinearFunctions):
    """Its one function is the prediction."""

    def __init__(self, fold: Fold, alpha: float) -> None:
        count = len(fold.labels)
        shares = fold.row_weights / fold.row_weights.sum()
        root_weights = np.sqrt(shares * count)
        rows = fold.scaling.standardise(fold.train)
        centres = (rows * shares).sum(axis=1, keepdims=True)
        rows -= centres
        rows *= root_weights
        mean = float(shares @ fold.labels)
        self._target = (fold.labels - mean) * root_weights
        # The columns are standardised for the arithmetic in any case. Without `scale`, the penalty makes up for that.
        self._units = np.ones(len(rows)) if fold.standard else fold.scaling.deviations
        self._alpha = alpha / fold.row_weights.sum()
        self._decomposed = NOTHING
        self._decomposition: Decomposition | None = None
        super().__init__(
            rows,
            diagonal=np.where(fold.scaling.constant, 1.0, self._alpha / self._units**2),
            means=np.einsum("ij,j->i", rows, self._target)[:, None] / count,
            test=fold.scaling.standardise(fold.test) - centres,
            offsets=np.array([mean]),
            penalty=0.0,
            rank=count - 1,
        )

    def weights(self, columns: Ints) -> Floats:
        """In the units of the standardised columns."""
        units = self._units[columns]
        rows = self._rows_of(columns)
        if self._alpha <= _SAFE_RIDGE * (rows**2).sum():
            least = _LEAST_RIDGED_SINGULAR_VALUE if self._alpha else _LEAST_SINGULAR_VALUE
            coefficients = self._decompose(columns).coefficients(least, self._alpha)
        elif len(columns) > len(self._target):
            duals = np.linalg.solve(rows.T @ rows + self._alpha * np.eye(rows.shape[1]), self._scaled_target)
            coefficients = rows @ duals
        else:
            ridged = rows @ rows.T + self._alpha * np.eye(len(rows))
            coefficients = np.linalg.solve(ridged, self.means[columns, 0] * units)
        return np.asarray((coefficients * units)[:, None])

    def decide_singular(self, moves: Moves) -> Floats:
        """The removals of one column each share their base's decomposition."""
        removes_one = moves.drops == moves.edits.shape[1] == 1 and (moves.edits != NONE).all()
        if self._alpha or not removes_one or moves.total == 1:
            return super().decide_singular(moves)
        base = np.sort(moves.base)
        removed = base.searchsorted(moves.edits[:, 0])
        test = self.test[base] * self._units[base, None]
        predictions = self._decompose(base).predictions_without(removed, _LEAST_SINGULAR_VALUE, test)
        return np.asarray(predictions[:, None] + self.offsets[0])

    @property
    def _scaled_target(self) -> Floats:
        return np.asarray(self._target / math.sqrt(len(self._target)))

    def _rows_of(self, columns: Ints) -> Floats:
        """In the units that the penalty is in, and scaled so that their products are the covariances."""
        return np.asarray(self.rows[columns] * self._units[columns, None] / math.sqrt(len(self._target)))

    def _decompose(self, columns: Ints) -> Decomposition:
        """The last one is kept, since the winner of one backward step is the base of the next."""
        if self._decomposition is None or not np.array_equal(columns, self._decomposed):
            self._decomposition = Decomposition.of(self._rows_of(columns), self._scaled_target)
            self._decomposed = columns
        return self._decomposition
