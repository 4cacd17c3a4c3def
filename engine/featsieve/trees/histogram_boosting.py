"""Gradient boosting on binned columns: of the log loss for classes, and of the squared error for any other target.

With many classes, one tree serves them all. It is grown on a random weighted sum of their gradients, and each leaf then
takes a Newton step for each class (Iosipoi and Vakhrushev, SketchBoost, 2022).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featsieve.compiled.jit import inline, kernel
from featsieve.costs.boosters import MOST_COLUMNS_A_TREE
from featsieve.steps import Steps
from featsieve.targets import Classes, Labels, Target
from featsieve.trees.histogram_growth import HALF_WORD, Codes, Scratch, SplitRule, grow
from featsieve.types import Floats, Ints

_WORD_RANGE = 2.0**30
"""Gradients and hessians are rounded so that each adds up to this at most, which half a word holds."""
_PENALTY_SHARE = 0.5
"""Each leaf is shrunk as if it had this share of its least size in rows with nothing to learn."""
_GREATEST_LOGIT = 300.0
_CELLS_A_STEP = 1 << 25
"""Rows times columns times trees: some tens of milliseconds."""
_EDGE_ROWS = 4000
"""The quantiles of so many rows are as good as those of all."""


class BinnedColumns:
    """Each column cut at its quantiles, when it is first wanted. One with few enough values keeps them all apart."""

    def __init__(self, train: Floats, test: Floats, bins: int) -> None:
        """Both are columns x rows, with no missing cell."""
        self.bins = bins
        self._values = train, test
        self._codes = np.empty(train.shape, np.uint8), np.empty(test.shape, np.uint8)
        self._is_binned = np.zeros(len(train), bool)
        self._keys = np.zeros(len(train))

    def blocks(self, columns: Ints, count: int) -> list[tuple[Ints, Codes, Codes]]:
        """The columns dealt into blocks: their places in `columns`, and their training and test rows x columns.

        The dealing follows from the cells, so the order of the table's columns changes nothing.
        """
        self._bin(columns[~self._is_binned[columns]])
        order = np.argsort(self._keys[columns], kind="stable")
        dealt = (order[first::count] for first in range(count))
        train, test = self._codes
        return [(places, train[columns[places]].T.copy(), test[columns[places]].T.copy()) for places in dealt]

    def _bin(self, columns: Ints) -> None:
        if not len(columns):
            return
        train, test = self._values
        sample = np.sort(train[columns, :: train.shape[1] // _EDGE_ROWS + 1])
        edges = np.empty(self.bins)
        _bin_each(columns, sample, train, test, edges, *self._codes, self._keys)
        self._is_binned[columns] = True


@inline
def _find_edges(sample: Floats, edges: Floats) -> None:
    """Halfway between the sorted sample's values. A value that fills many bins leaves the spare ones to the rest."""
    distinct = 1
    for row in range(1, len(sample)):
        distinct += sample[row] != sample[row - 1]
    count = 0
    start = 0
    for row in range(1, len(sample)):
        if sample[row] == sample[row - 1]:
            continue
        distinct -= 1
        bins_left = len(edges) - count
        is_full = (row - start) * bins_left >= len(sample) - start
        if bins_left > 1 and (is_full or distinct < bins_left):
            edges[count] = sample[row - 1] / 2 + sample[row] / 2
            count += 1
            start = row
    for place in range(count, len(edges)):
        edges[place] = math.inf


@inline
def _find_codes(cells: Floats, edges: Floats, codes: Codes) -> None:
    for row in range(len(cells)):
        # A binary search with no branch.
        code = 0
        span = len(edges)
        while span > 1:
            half = span >> 1
            code += half * (edges[np.uint64(code + half - 1)] < cells[row])
            span -= half
        codes[row] = code


@kernel
def _bin_each(
    columns: Ints,
    samples: Floats,
    train: Floats,
    test: Floats,
    edges: Floats,
    codes: Codes,
    test_codes: Codes,
    keys: Floats,
) -> None:
    for place, column in enumerate(columns):
        _find_edges(samples[place], edges)
        _find_codes(train[column], edges, codes[column])
        _find_codes(test[column], edges, test_codes[column])
        # A hash of the codes, with a multiplier and a prime that scatter the rows' numbers.
        keys[column] = 0.0
        for row in range(codes.shape[1]):
            keys[column] += codes[column, row] * (row * 40503 % 65521)


@dataclass(frozen=True)
class BoostingSettings:
    """How many trees to add, and how each may grow."""

    trees: int
    learning_rate: float
    leaves: int
    least_leaf_rows: int
    seed: int


class Stage(NamedTuple):
    """What one tree hands to the next. The large arrays are rows x outputs."""

    wanted: Floats
    weights: Floats
    fitted: Floats
    predicted: Floats
    """For the test rows."""
    gradients: Floats
    hessians: Floats
    sums: Floats
    """2 x outputs: a leaf's gradients and hessians."""
    classifies: bool


class Booster:
    """Fits any subset of some binned columns."""

    def __init__(self, columns: BinnedColumns, labels: Labels, target: Target, weights: Floats) -> None:
        self._columns = columns
        self._classifies = isinstance(target, Classes)
        self._weights = weights / weights.mean()
        self._wanted = np.ascontiguousarray(target.as_outputs(labels).T)
        means = self._weights @ self._wanted / len(labels)
        self._unit = 1.0
        self._start = means
        if not self._classifies:
            # In units of its own reach, no target overflows when it is squared.
            self._unit = float(np.abs(self._wanted - means).max()) or 1.0
            self._wanted = self._wanted / self._unit
            self._start = means / self._unit
        elif len(means) == 1:
            priors = means.clip(1e-15, 1 - 1e-15)
            self._start = np.log(priors / (1 - priors))
        else:
            self._start = np.log(np.maximum(means, 1e-15))

    def fit(self, columns: Ints, settings: BoostingSettings) -> Steps[tuple[Floats, Floats]]:
        """The test rows' logits or predictions, as outputs x rows, and each column's gain."""
        blocks = self._columns.blocks(columns, -(-len(columns) // MOST_COLUMNS_A_TREE))
        rows, outputs = self._wanted.shape
        test_rows = len(blocks[0][2])
        stage = Stage(
            wanted=self._wanted,
            weights=self._weights,
            fitted=np.tile(self._start, (rows, 1)),
            predicted=np.tile(self._start, (test_rows, 1)),
            gradients=np.empty((rows, outputs)),
            hessians=np.empty((rows, outputs)),
            sums=np.empty((2, outputs)),
            classifies=self._classifies,
        )
        widths = {len(places) for places, _, _ in blocks}
        scratches = {
            width: Scratch.empty(rows, test_rows, settings.leaves, self._columns.bins, width) for width in widths
        }
        sketches = _sketches(settings, outputs)
        block_gains = [np.zeros(len(places)) for places, _, _ in blocks]
        limits = settings.learning_rate, settings.least_leaf_rows
        trees_a_step = _CELLS_A_STEP // (rows * (max(widths) + 8 * outputs)) + 1
        for tree in range(settings.trees):
            places, codes, test_codes = blocks[tree % len(blocks)]
            gains = block_gains[tree % len(blocks)]
            _add_tree(codes, test_codes, sketches[tree], *limits, gains, stage, scratches[len(places)])
            if (tree + 1) % trees_a_step == 0:
                yield
        by_column = np.zeros(len(columns))
        for (places, _, _), gains in zip(blocks, block_gains, strict=True):
            by_column[places] = gains
        return stage.predicted.T * self._unit, by_column


def _sketches(settings: BoostingSettings, outputs: int) -> Floats:
    """Trees x outputs: how each tree weighs the outputs' gradients. Those add up to 0, and so may the weights."""
    if outputs == 1:
        return np.ones((settings.trees, 1))
    weights = np.random.default_rng(settings.seed).normal(size=(settings.trees, outputs))
    weights -= weights.mean(axis=1, keepdims=True)
    return np.asarray(weights / weights.std(axis=1, keepdims=True))


@inline
def _find_gradients(stage: Stage) -> None:
    """Of the loss, with the sign that a step should take, and times each row's weight."""
    rows, outputs = stage.fitted.shape
    for row in range(rows):
        weight = stage.weights[row]
        if not stage.classifies:
            stage.gradients[row, 0] = weight * (stage.wanted[row, 0] - stage.fitted[row, 0])
            stage.hessians[row, 0] = weight
            continue
        # With one output, the other class has a logit of 0.
        mass = 1.0 if outputs == 1 else 0.0
        for output in range(outputs):
            stage.gradients[row, output] = _exp(stage.fitted[row, output])
            mass += stage.gradients[row, output]
        inverse = 1 / mass
        for output in range(outputs):
            chance = stage.gradients[row, output] * inverse
            stage.gradients[row, output] = weight * (stage.wanted[row, output] - chance)
            stage.hessians[row, output] = weight * chance * (1 - chance)


@inline
def _exp(value: float) -> float:
    return math.exp(min(value, _GREATEST_LOGIT))


@inline
def _pack_words(stage: Stage, sketch: Floats, words: Ints) -> tuple[float, float]:
    """Returns the sums of the hessians and of the gradients' sizes, each of which is rounded to `_WORD_RANGE`."""
    rows, outputs = stage.fitted.shape
    reach = 1e-100
    curvature = 1e-100
    for row in range(rows):
        gradient = 0.0
        for output in range(outputs):
            gradient += sketch[output] * stage.gradients[row, output]
            curvature += stage.hessians[row, output]
        reach += abs(gradient)
    gradient_scale = _WORD_RANGE / reach
    hessian_scale = _WORD_RANGE / curvature
    for row in range(rows):
        gradient = 0.0
        hessian = 0.0
        for output in range(outputs):
            gradient += sketch[output] * stage.gradients[row, output]
            hessian += stage.hessians[row, output]
        words[row] = (np.int64(gradient * gradient_scale) << HALF_WORD) + np.int64(hessian * hessian_scale)
    return curvature, reach


@inline
def _step_leaf(leaf: int, rate: float, penalty: float, stage: Stage, scratch: Scratch) -> None:
    leaves = scratch.leaves
    rows = scratch.rows[leaves.starts[leaf] : leaves.stops[leaf]]
    steps = stage.sums[0]
    curvatures = stage.sums[1]
    for output in range(len(steps)):
        steps[output] = 0.0
        curvatures[output] = penalty
    for row in rows:
        for output in range(len(steps)):
            steps[output] += stage.gradients[row, output]
            curvatures[output] += stage.hessians[row, output]
    for output in range(len(steps)):
        steps[output] *= rate / curvatures[output]
    for row in rows:
        for output in range(len(steps)):
            stage.fitted[row, output] += steps[output]
    for row in scratch.test_rows[leaves.test_starts[leaf] : leaves.test_stops[leaf]]:
        for output in range(len(steps)):
            stage.predicted[row, output] += steps[output]


@kernel
def _add_tree(
    codes: Codes,
    test_codes: Codes,
    sketch: Floats,
    rate: float,
    least_leaf_rows: int,
    gains: Floats,
    stage: Stage,
    scratch: Scratch,
) -> None:
    _find_gradients(stage)
    curvature, reach = _pack_words(stage, sketch, scratch.words)
    # Rows are counted by their hessians, as LightGBM counts them.
    row_hessian = _WORD_RANGE / len(codes)
    rule = SplitRule(
        least_hessian=(least_leaf_rows - 0.5) * row_hessian,
        penalty=_PENALTY_SHARE * least_leaf_rows * row_hessian,
        to_loss=reach**2 / curvature / _WORD_RANGE,
    )
    for leaf in range(grow(codes, test_codes, rule, gains, scratch)):
        _step_leaf(leaf, rate, _PENALTY_SHARE * least_leaf_rows * curvature / len(codes), stage, scratch)
