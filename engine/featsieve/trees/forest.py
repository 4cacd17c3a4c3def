"""A random forest, or a single tree, on any subset of some ranked columns."""

from dataclasses import dataclass

import numpy as np

from featsieve.compiled.arithmetic import fill
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.tree_growth import Limits, Outputs, Ranked, Room, below, grow, mixed
from featsieve.compiled.tree_splits import Targets
from featsieve.data.columns.design import Design
from featsieve.steps import Steps
from featsieve.targets import Classes, Labels, Target
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Floats, Ints

CELLS_A_CALL = 1 << 19
"""Rows times columns tried times trees: some tens of milliseconds."""
NOTHING: Floats = np.empty(0)


@dataclass(frozen=True)
class Growth:
    trees: int
    depth: int | None = None
    least_leaf: int = 1
    seed: int = 0

    def limits(self, tried: int) -> Limits:
        return Limits(self.depth or 2**62, self.least_leaf, tried)


class Forest:
    def __init__(self, columns: RankedColumns, labels: Labels, target: Target, weights: Floats) -> None:
        classes = len(target.classes)
        if not isinstance(target, Classes):
            labels = target.as_outputs(labels)[0]
        self._columns, self._classes, many = columns, classes, classes > 2
        # Measured from its middle, a target with a large offset keeps its digits.
        self._origin = 0.0 if classes else float(np.median(labels))
        self._targets = Targets(weights, labels - self._origin, labels[: len(labels) * many].astype(np.uint32))
        self._cumulative = weights.cumsum() / weights.sum() if np.ptp(weights) > 1e-12 * weights.max() else NOTHING
        self._room = Room.empty(len(labels), columns.ranked.test.shape[1], len(columns.keys), classes)

    @staticmethod
    def on(design: Design, columns: RankedColumns | None = None) -> "Forest":
        """For importances on all of a design's rows, in which every class counts the same."""
        columns = columns or RankedColumns(design.scaled("none")[0])
        return Forest(columns, design.labels, design.target, design.samples.balanced_weights)

    def usual_importances(self, columns: Ints, growth: Growth, least_share: float = 0) -> Steps[Floats]:
        """With Breiman's settings: a bootstrap sample, and at each node the root of the columns or a third of them."""
        tried = int(max(len(columns) ** 0.5 if self._classes else len(columns) / 3, least_share * len(columns), 1))
        return self.importances(columns, growth, tried, len(self._targets.weights))

    def predict(self, columns: Ints, growth: Growth, tried: int, draws: int, decisions: Floats) -> Steps[None]:
        """Fill classes x test rows. Each tree draws so many rows by their weights; with 0, it has them all."""
        votes = decisions[self._classes == 2 :]
        votes[:] = 0
        yield from self._grow(columns, growth, tried, draws, Outputs(votes, NOTHING, NOTHING, NOTHING, 1.0))
        votes /= growth.trees
        votes += self._origin
        if self._classes == 2:
            decisions[0] = 1 - decisions[1]

    def importances(self, columns: Ints, growth: Growth, tried: int, draws: int) -> Steps[Floats]:
        """Each column's share of the fall in impurity."""
        votes, gains = np.zeros((self._classes or 1, len(self._room.test_rows))), np.zeros(len(columns))
        yield from self._grow(columns, growth, tried, draws, Outputs(votes, gains, NOTHING, NOTHING, 1.0))
        return gains[self._columns.in_order(columns).argsort()] / (gains.sum() or 1)

    def _grow(self, columns: Ints, growth: Growth, tried: int, draws: int, outputs: Outputs) -> Steps[None]:
        columns, targets = columns[self._columns.in_order(columns)], self._targets
        if draws:
            targets = targets._replace(weights=np.empty(len(targets.weights)))
        step = CELLS_A_CALL // ((draws or len(targets.weights)) * tried + len(self._room.test_rows)) + 1
        for first in range(0, growth.trees, step):
            if first:
                yield
            trees = growth.seed, first, min(first + step, growth.trees)
            shape = growth.limits(tried), draws, self._cumulative
            _grow_each(self._columns.ranked, columns, targets, *shape, *trees, outputs, self._room)


@inline
def _draw_rows(key: int, draws: int, cumulative: Floats, counts: Floats) -> None:
    fill(counts, 0.0, len(counts))
    for draw in range(draws):
        word, row, span = mixed(key, draw), 0, len(cumulative)
        point = below(word, 1 << 30) / (1 << 30)
        while span > 1:
            row += (span >> 1) * (cumulative[np.uint64(row + (span >> 1) - 1)] <= point)
            span -= span >> 1
        counts[np.uint64(row if len(cumulative) else below(word, len(counts)))] += 1


@kernel
def _grow_each(
    ranked: Ranked,
    columns: Ints,
    targets: Targets,
    limits: Limits,
    draws: int,
    cumulative: Floats,
    seed: int,
    first: int,
    stop: int,
    outputs: Outputs,
    room: Room,
) -> None:
    for tree in range(first, stop):
        key = mixed(mixed(seed, 0), tree)
        if draws:
            _draw_rows(mixed(key, 0), draws, cumulative, targets.weights)
        grow(ranked, columns, targets, limits, mixed(key, 1), outputs, room)
