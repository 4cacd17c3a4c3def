"""Predicts each row by a weighted mean of the targets of the rows near it: a smooth stand-in for nonlinear models."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.arrays import bounds_of, ranges
from featsieve.compiled.jit import kernel
from featsieve.compiled.lanes import WIDTH, fma, load, spread, total
from featsieve.searches.robust.scaled import Scaled
from featsieve.types import Floats, Ints

Singles = NDArray[np.float32]
_ONE = np.float32(1)
_NO_COLUMNS: Ints = np.empty(0, np.int64)
_BLUNTEST, _SHARPEST, _STEP = -2.0, 6.0, 0.5
"""Of the sharpness, which is the logarithm of the inverse of the width."""


class Rows(NamedTuple):
    known: Singles
    """Columns x known rows, sorted by class and with each class padded to whole lanes."""
    weights: Singles
    bounds: Ints
    numbers: Floats
    """For regression, the known rows' targets."""
    centres: Floats
    """Classes x outputs: the targets of a row of each class."""
    asked: Singles
    targets: Floats
    """Asked rows x outputs."""
    shares: Floats


class Smoother:
    def __init__(self, known: Scaled, asked: Scaled | None = None) -> None:
        """Without `asked`, each known row is predicted from those outside its block."""
        counts = np.bincount(known.classes)
        bounds, order = bounds_of(-(-counts // WIDTH) * WIDTH), np.argsort(known.classes, kind="stable")
        rows, weights = np.zeros(bounds[-1], np.int64), np.zeros(bounds[-1], np.float32)
        places = ranges(bounds[:-1], counts)
        rows[places], weights[places] = order, known.weights[order] * len(order)
        own, numeric = asked or known, len(known.targets) == 1
        self._rows = Rows(
            known.values.take(rows, axis=1).astype(np.float32),
            weights,
            bounds,
            known.targets[0, rows] if numeric else np.empty(0),
            np.ascontiguousarray(known.targets.T[rows[np.minimum(bounds[:-1], len(rows) - 1)]]),
            own.values.astype(np.float32),
            np.ascontiguousarray(own.targets.T),
            own.weights,
        )
        self._distances = np.zeros((len(own.weights), len(rows)), np.float32)
        if asked is None:
            self._distances[known.blocks[:, None] == known.blocks[rows]] = np.inf
        self._variances, self._variance = known.values**2 @ known.weights, 0.0
        self._work, self._sums = np.empty(len(rows), np.float32), np.empty(len(known.targets))
        self._sharpness = 2.0

    def add(self, columns: Ints, sign: int = 1) -> None:
        _add(self._rows, columns, np.float32(sign), self._distances)
        self._variance += sign * self._variances[columns].sum()

    def tuned_loss(self) -> float:
        """The loss at the best width, which is looked for downhill from the last one."""
        best = self._loss(_NO_COLUMNS, start := self._sharpness)
        for step in (_STEP, -_STEP):
            while _BLUNTEST <= (tried := self._sharpness + step) <= _SHARPEST:
                if (loss := self._loss(_NO_COLUMNS, tried)) >= best:
                    break
                best, self._sharpness = loss, tried
            if self._sharpness != start:
                break
        return best

    def loss_without(self, columns: Ints) -> float:
        return self._loss(columns, self._sharpness)

    def _loss(self, without: Ints, sharpness: float) -> float:
        """The mean squared error, which for classes is the Brier score. Guessing the mean scores 1."""
        scale = np.float32(2**sharpness / 4 / max(self._variance - self._variances[without].sum(), 0.5))
        return _loss(self._rows, self._distances, without, scale, self._work, self._sums)


@kernel
def _add(rows: Rows, columns: Ints, sign: np.float32, distances: Singles) -> None:
    for asked in range(len(distances)):
        own = distances[asked]
        for column in columns:
            cells, cell = rows.known[column], rows.asked[column, asked]
            for row in range(len(own)):
                own[row] += sign * (cells[row] - cell) * (cells[row] - cell)


@kernel
def _loss(rows: Rows, distances: Singles, without: Ints, scale: np.float32, work: Singles, sums: Floats) -> float:
    """A row's weight is (1 + scale d)^-8 at squared distance d, which is near to a Gaussian and needs no `exp`."""
    loss = 0.0
    for asked in range(len(distances)):
        # A loop that may read the array that it writes, under another name, is not vectorised.
        own_distances = distances[asked]
        for row in range(len(work)):
            work[row] = own_distances[row]
        for column in without:
            cells, cell = rows.known[column], rows.asked[column, asked]
            for row in range(len(work)):
                work[row] -= (cells[row] - cell) * (cells[row] - cell)
        for row in range(len(work)):
            nearness = _ONE / (_ONE + scale * work[row])
            nearness *= nearness
            nearness *= nearness
            work[row] = nearness * nearness * rows.weights[row]
        mass = 1e-30
        for output in range(len(sums)):
            sums[output] = 0.0
        for label in range(len(rows.bounds) - 1):
            own, weighted = spread(0.0), spread(0.0)
            for row in range(rows.bounds[label], rows.bounds[label + 1], WIDTH):
                own += load(work, row)
                if len(rows.numbers):
                    weighted = fma(load(work, row), load(rows.numbers, row), weighted)
            share = total(own)
            mass += share
            for output in range(len(sums)):
                sums[output] += total(weighted) if len(rows.numbers) else share * rows.centres[label, output]
        for output in range(len(sums)):
            loss += rows.shares[asked] * (sums[output] / mass - rows.targets[asked, output]) ** 2
    return loss
