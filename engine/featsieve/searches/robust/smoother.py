"""Predicts each row by a weighted mean of the targets of the rows near it (Nadaraya and Watson, 1964).

It is a smooth stand-in for nonlinear models. Each row is predicted from those outside its own block.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsieve.arrays import bounds_of, ranges
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.lanes import WIDTH, fma, load, spread, total
from featsieve.searches.robust.scaled import Scaled
from featsieve.types import Floats, Ints

Singles = NDArray[np.float32]
_ONE = np.float32(1)
_NO_COLUMNS: Ints = np.empty(0, np.int64)
_BLUNTEST = -2.0
_USUAL = 2.0
_SHARPEST = 6.0
_STEP = 0.5
"""Of the sharpness, which is the logarithm of the inverse of the width."""


class SmootherRows(NamedTuple):
    """The rows twice over: as the neighbours that are averaged, and as those that are asked about."""

    neighbours: Singles
    """Columns x rows, sorted by class and with each class padded to whole lanes."""
    weights: Singles
    bounds: Ints
    numbers: Floats
    """The neighbours' targets, where those are numbers."""
    centres: Floats
    """Classes x outputs: the targets of a row of each class."""
    asked: Singles
    targets: Floats
    """Asked rows x outputs."""
    shares: Floats


class Smoother:
    """Keeps the squared distances between the rows, to which columns are added and from which they are taken."""

    def __init__(self, scaled: Scaled) -> None:
        counts = np.bincount(scaled.classes)
        bounds = bounds_of(-(-counts // WIDTH) * WIDTH)
        order = np.argsort(scaled.classes, kind="stable")
        places = ranges(bounds[:-1], counts)
        rows = np.zeros(bounds[-1], np.int64)
        rows[places] = order
        weights = np.zeros(bounds[-1], np.float32)
        weights[places] = scaled.weights[order] * len(order)
        first_of_class = rows[np.minimum(bounds[:-1], len(rows) - 1)]
        self._rows = SmootherRows(
            neighbours=scaled.values.take(rows, axis=1).astype(np.float32),
            weights=weights,
            bounds=bounds,
            numbers=scaled.targets[0, rows] if len(scaled.targets) == 1 else np.empty(0),
            centres=np.ascontiguousarray(scaled.targets.T[first_of_class]),
            asked=scaled.values.astype(np.float32),
            targets=np.ascontiguousarray(scaled.targets.T),
            shares=scaled.weights,
        )
        self._distances = np.zeros((len(order), len(rows)), np.float32)
        self._distances[scaled.blocks[:, None] == scaled.blocks[rows]] = np.inf
        self._variances = scaled.values**2 @ scaled.weights
        self._variance = 0.0
        self._work = np.empty(len(rows), np.float32)
        self._sums = np.empty(len(scaled.targets))
        self._sharpness = _USUAL

    def add(self, columns: Ints, sign: int = 1) -> None:
        _add(self._rows, columns, np.float32(sign), self._distances)
        self._variance += sign * self._variances[columns].sum()

    def tuned_loss(self) -> float:
        """The loss at the best width, which is looked for downhill from the last one."""
        start = self._sharpness
        best = self._loss(_NO_COLUMNS, start)
        for step in (_STEP, -_STEP):
            while _BLUNTEST <= (tried := self._sharpness + step) <= _SHARPEST:
                loss = self._loss(_NO_COLUMNS, tried)
                if loss >= best:
                    break
                best = loss
                self._sharpness = tried
            if self._sharpness != start:
                break
        return best

    def loss_without(self, columns: Ints) -> float:
        return self._loss(columns, self._sharpness)

    def _loss(self, without: Ints, sharpness: float) -> float:
        """The mean squared error, which for classes is the Brier score. Guessing the mean scores 1."""
        variance = max(self._variance - self._variances[without].sum(), 0.5)
        scale = np.float32(2**sharpness / 4 / variance)
        return _loss(self._rows, self._distances, without, scale, self._work, self._sums)


@kernel
def _add(rows: SmootherRows, columns: Ints, sign: np.float32, distances: Singles) -> None:
    for asked in range(len(distances)):
        own = distances[asked]
        for column in columns:
            cells = rows.neighbours[column]
            cell = rows.asked[column, asked]
            for row in range(len(own)):
                own[row] += sign * (cells[row] - cell) * (cells[row] - cell)


@inline
def _weigh(rows: SmootherRows, asked: int, distances: Singles, without: Ints, scale: np.float32, work: Singles) -> None:
    """A row's weight is (1 + scale d)^-8 at squared distance d, which is near to a Gaussian and needs no `exp`."""
    # A loop that may read the array that it writes, under another name, is not vectorised.
    for row in range(len(work)):
        work[row] = distances[row]
    for column in without:
        cells = rows.neighbours[column]
        cell = rows.asked[column, asked]
        for row in range(len(work)):
            work[row] -= (cells[row] - cell) * (cells[row] - cell)
    for row in range(len(work)):
        nearness = _ONE / (_ONE + scale * work[row])
        nearness *= nearness
        nearness *= nearness
        work[row] = nearness * nearness * rows.weights[row]


@kernel
def _loss(
    rows: SmootherRows, distances: Singles, without: Ints, scale: np.float32, work: Singles, sums: Floats
) -> float:
    loss = 0.0
    for asked in range(len(distances)):
        _weigh(rows, asked, distances[asked], without, scale, work)
        mass = 1e-30
        for output in range(len(sums)):
            sums[output] = 0.0
        for label in range(len(rows.bounds) - 1):
            own = spread(0.0)
            weighted = spread(0.0)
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
