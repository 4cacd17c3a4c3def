"""A random forest (Breiman 2001), or a single tree, on any subset of some ranked columns."""

from dataclasses import dataclass

import numpy as np

from featsieve.compiled.arithmetic import fill
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.splitmix import random_below, random_word
from featsieve.compiled.tree_growth import Outputs, Ranked, Scratch, SplitRules, grow
from featsieve.compiled.tree_splits import Responses
from featsieve.data.columns.design import Design
from featsieve.steps import Steps
from featsieve.targets import Classes, Labels, Target
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Floats, Ints

CELLS_A_CALL = 1 << 19
"""Rows times columns tried times trees: some tens of milliseconds."""
NOTHING: Floats = np.empty(0)
NO_CLASSES = np.empty(0, np.uint32)
_ANY_DEPTH = 2**62
_EVEN_WEIGHTS = 1e-12
"""Weights that differ by less than this share differ only by rounding."""
_DRAW_STEPS = 1 << 30
"""How finely a weighted draw falls between 0 and 1."""


@dataclass(frozen=True)
class Growth:
    """How many trees to grow, and how far."""

    trees: int
    depth: int | None = None
    least_leaf: int = 1
    seed: int = 0

    def rules(self, tried: int) -> SplitRules:
        return SplitRules(self.depth or _ANY_DEPTH, self.least_leaf, tried)


class Forest:
    """Predictions and importances from trees that are grown anew for each call."""

    def __init__(self, columns: RankedColumns, labels: Labels, target: Target, weights: Floats) -> None:
        """A target that has no classes is fitted by the squared error of its one output."""
        self._columns = columns
        self._target = target
        if isinstance(target, Classes):
            self._origin = 0.0
            classes = labels.astype(np.uint32) if len(target.classes) > 2 else NO_CLASSES
            self._responses = Responses(weights, labels.astype(float), classes)
        else:
            numbers = target.as_outputs(labels)[0]
            # Measured from its middle, a target with a large offset keeps its digits.
            self._origin = float(np.median(numbers))
            self._responses = Responses(weights, numbers - self._origin, NO_CLASSES)
        uneven = np.ptp(weights) > _EVEN_WEIGHTS * weights.max()
        self._cumulative = weights.cumsum() / weights.sum() if uneven else NOTHING
        self._scratch = Scratch.empty(len(labels), columns.test_rows, len(columns.keys), len(target.classes))

    @staticmethod
    def on(design: Design, columns: RankedColumns | None = None) -> "Forest":
        """For importances on all of a design's rows, in which every class counts the same."""
        if columns is None:
            values, _ = design.scaled("none")
            columns = RankedColumns(values)
        return Forest(columns, design.labels, design.target, design.samples.balanced_weights)

    def predict(self, columns: Ints, growth: Growth, tried: int, draws: int, decisions: Floats) -> Steps[None]:
        """Fill classes x test rows. Each tree draws so many rows by their weights; with 0, it has them all."""
        # With two classes, the trees vote on the second alone.
        binary = self._target.decision_count == 2
        votes = decisions[1:] if binary else decisions
        votes[:] = 0
        outputs = Outputs(predictions=votes, gains=NOTHING, fitted=NOTHING, curvatures=NOTHING, step=1.0)
        yield from self._grow(columns, growth, tried, draws, outputs)
        votes /= growth.trees
        votes += self._origin
        if binary:
            decisions[0] = 1 - decisions[1]

    def importances(self, columns: Ints, growth: Growth, tried: int, draws: int) -> Steps[Floats]:
        """Each column's share of the fall in impurity."""
        votes = np.zeros((self._target.decision_count, self._columns.test_rows))
        gains = np.zeros(len(columns))
        outputs = Outputs(predictions=votes, gains=gains, fitted=NOTHING, curvatures=NOTHING, step=1.0)
        yield from self._grow(columns, growth, tried, draws, outputs)
        return self._columns.shares(columns, gains)

    def _grow(self, columns: Ints, growth: Growth, tried: int, draws: int, outputs: Outputs) -> Steps[None]:
        columns = columns[self._columns.in_order(columns)]
        responses = self._responses
        rows = len(responses.weights)
        if draws:
            # A row's weight in a tree is then how often it was drawn.
            responses = responses._replace(weights=np.empty(rows))
        cells_a_tree = (draws or rows) * tried + self._columns.test_rows
        step = CELLS_A_CALL // cells_a_tree + 1
        for first in range(0, growth.trees, step):
            if first:
                yield
            _grow_each(
                self._columns.ranked,
                columns,
                responses,
                growth.rules(tried),
                draws,
                self._cumulative,
                growth.seed,
                first,
                min(first + step, growth.trees),
                outputs,
                self._scratch,
            )


@inline
def _row_at(cumulative: Floats, point: float) -> int:
    """The first row whose cumulative share is above the point, by bisection."""
    row = 0
    span = len(cumulative)
    while span > 1:
        half = span >> 1
        row += half * (cumulative[np.uint64(row + half - 1)] <= point)  # Avoids a branch that cannot be predicted.
        span -= half
    return row


@inline
def _draw_rows(key: int, draws: int, cumulative: Floats, counts: Floats) -> None:
    """A bootstrap sample, as each row's count. With no cumulative shares, all the rows are equally likely."""
    fill(counts, 0.0, len(counts))
    for draw in range(draws):
        word = random_word(key, draw)
        if len(cumulative):
            row = _row_at(cumulative, random_below(word, _DRAW_STEPS) / _DRAW_STEPS)
        else:
            row = random_below(word, len(counts))
        counts[np.uint64(row)] += 1


@kernel
def _grow_each(
    ranked: Ranked,
    columns: Ints,
    responses: Responses,
    rules: SplitRules,
    draws: int,
    cumulative: Floats,
    seed: int,
    first: int,
    stop: int,
    outputs: Outputs,
    scratch: Scratch,
) -> None:
    """Grow the trees that are numbered from `first` up to `stop`."""
    for tree in range(first, stop):
        key = random_word(random_word(seed, 0), tree)
        if draws:
            _draw_rows(random_word(key, 0), draws, cumulative, responses.weights)
        grow(ranked, columns, responses, rules, random_word(key, 1), outputs, scratch)
