"""A fold's rows as the nearest-neighbour kernel wants them: weighted, and on tall tables in the order of a tree."""

import math
from functools import cached_property

import numpy as np

from featsieve.compiled.arithmetic import aligned_zeros
from featsieve.compiled.knn_distances import LEAF, KnnData
from featsieve.compiled.lanes import WIDTH, padded
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.fitting.knn.kd_tree import NO_TREE, boxes_of, tree_order
from featsieve.criteria.fitting.knn.kernel import RANKS_A_PASS, TILE, vote
from featsieve.steps import Steps
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.targets import Classes
from featsieve.types import Floats, Ints

_MOST_BOXED = 8
"""A tree over more columns than this splits each too seldom to rule rows out."""
_TERMS_A_STEP = 1 << 31
"""Pairs of rows times columns: about a tenth of a second."""
_WEIGHT_BITS = 36
"""Weights this short multiply whole numbers exactly, so rows equally far apart stay so once scaled."""
_LEAST_ROW_BITS = 20
"""A key gives up at least so many bits, so that the same distances tie in folds of any size up to a million."""
_SPREAD_SAMPLE_ROWS = 256
_STACK_HEIGHT = 64
"""One node waits for each level of the tree."""


class KnnModel(FoldModel):
    """Its decisions are each class's share of the neighbours, or their mean target."""

    def __init__(self, fold: Fold, neighbors: int, manhattan: bool, tree_up_to: int) -> None:
        """Subsets of up to `tree_up_to` columns are searched through a k-d tree."""
        self._tree_up_to = tree_up_to
        rows = len(fold.labels)
        neighbors = min(neighbors, rows - 1 if fold.leaves_self_out else rows)
        origin = fold.train[:, :1]
        train = fold.train - origin
        test = _padded(fold.test - origin)
        spans = np.maximum(train.max(axis=1), test.max(axis=1)) - np.minimum(train.min(axis=1), test.min(axis=1))
        weights = _column_weights(fold)
        train *= weights[:, None]
        test *= weights[:, None]
        if isinstance(fold.target, Classes):
            labels = fold.labels
            votes = np.ones(rows)
        else:
            labels = np.zeros(rows, np.int64)
            votes = fold.labels
        self._data = KnnData(
            train=train,
            test=test,
            numbers=np.arange(rows),
            labels=labels,
            votes=votes / neighbors,
            reaches=_reaches(spans * weights, manhattan),
            boxed=NOTHING,
            boxes=NO_TREE,
            neighbors=neighbors,
            manhattan=manhattan,
            leaves_self_out=fold.leaves_self_out,
            row_mask=2 ** max(_LEAST_ROW_BITS, rows.bit_length()) - 1,
        )
        self._tiles = aligned_zeros(3, TILE * WIDTH)
        ranks = math.ceil(neighbors / RANKS_A_PASS) * RANKS_A_PASS
        self._nearest = np.empty((0, ranks * WIDTH))

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        size = len(moves.base) + moves.edits.shape[1] - 2 * moves.drops
        if not self._tree_up_to or size > self._tree_up_to:
            yield from self._vote(self._data, moves, decisions)
            return
        shared = np.setdiff1d(moves.base, moves.edits[:, : moves.drops])
        if len(shared):
            yield from self._vote_by_tree(shared, moves, decisions)
            return
        for move in range(moves.total):
            alone = slice(move, move + 1)
            yield from self._vote_by_tree(np.array(moves.subset(move)), moves.take(alone), decisions[alone])

    @cached_property
    def _spreads(self) -> Floats:
        """High for a column whose values are far apart and distinct, so that splitting on it rules most rows out."""
        sample = self._data.train[:, :: len(self._data.labels) // _SPREAD_SAMPLE_ROWS]
        spreads: Floats = np.sqrt(np.diff(np.sort(sample))).sum(axis=1)
        return spreads

    def _vote_by_tree(self, shared: Ints, moves: Moves, decisions: Floats) -> Steps[None]:
        """Through a tree over some of the columns that all the moves share."""
        data = self._data
        boxed = shared[np.argsort(-self._spreads[shared], kind="stable")[:_MOST_BOXED]]
        # The test rows are ordered too, so that each block of them lies close together.
        test_order = tree_order(data.test[boxed, : decisions.shape[2]], WIDTH)
        order = test_order if data.leaves_self_out else tree_order(data.train[boxed], LEAF)
        columns, moves = moves.compacted()
        boxed = columns.searchsorted(boxed)
        train = data.train[columns].take(order, axis=1)
        ordered = data._replace(
            train=train,
            test=_padded(data.test[columns].take(test_order, axis=1)),
            numbers=order,
            reaches=data.reaches[columns],
            boxed=boxed,
            boxes=boxes_of(train[boxed]),
        )
        yield from self._vote(ordered, moves, decisions)
        decisions[..., test_order] = decisions.copy()

    def _vote(self, data: KnnData, moves: Moves, decisions: Floats) -> Steps[None]:
        if moves.total > len(self._nearest):
            self._nearest = aligned_zeros(moves.total, self._nearest.shape[1])
        nearest = self._nearest
        nearest_bits = nearest.view(np.int64)
        stack = np.empty(_STACK_HEIGHT, np.int64)
        anchors = np.empty(moves.total)
        test_rows = decisions.shape[2]
        terms = len(data.labels) * (len(moves.base) + moves.edits.size + moves.total)
        step = (_TERMS_A_STEP // terms // WIDTH + 1) * WIDTH
        for first in range(0, test_rows, step):
            if first:
                yield
            stop = min(first + step, test_rows)
            vote(data, *moves.arrays, first, stop, anchors, stack, self._tiles, nearest, nearest_bits, decisions)


def _column_weights(fold: Fold) -> Floats:
    exact = 1 / fold.scaling.deviations if fold.standard else np.ones(len(fold.train))
    fractions, exponents = np.frexp(exact)
    return np.asarray(np.ldexp(np.round(fractions * 2**_WEIGHT_BITS), exponents - _WEIGHT_BITS))


def _reaches(spans: Floats, manhattan: bool) -> Floats:
    """For each column, a power of two above any term that it can add to a distance; 0 for a constant one."""
    _, exponents = np.frexp(spans)
    if not manhattan:
        exponents *= 2
    return np.where(spans > 0, np.ldexp(1.0, exponents), 0.0)


def _padded(test: Floats) -> Floats:
    """With the last row repeated, up to whole lanes."""
    return test.take(np.arange(padded(test.shape[1])), axis=1, mode="clip")
