"""A fold's rows as the nearest-neighbour kernel wants them: weighted, and on tall tables in the order of a tree."""

from functools import cached_property

import numpy as np

from featsieve.compiled.arithmetic import aligned_zeros
from featsieve.compiled.knn_distances import LEAF, Rows
from featsieve.compiled.lanes import WIDTH
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.criteria.fitting.kd_tree import NO_TREE, boxes_of, tree_order
from featsieve.criteria.fitting.knn_kernel import RANKS_A_PASS, TILE, vote
from featsieve.steps import Steps
from featsieve.subsets.moves import NOTHING, Moves
from featsieve.types import Floats

_MOST_BOXED = 8
_TERMS_A_STEP = 1 << 31


class KnnModel(FoldModel):
    def __init__(self, fold: Fold, neighbors: int, manhattan: bool, tree_up_to: int) -> None:
        """Subsets of up to `tree_up_to` columns are searched through a k-d tree."""
        self._tree_up_to = tree_up_to
        neighbors = min(neighbors, len(fold.labels) - fold.leaves_self_out)
        origin = fold.train[:, :1]
        train, test = fold.train - origin, _padded(fold.test - origin)
        spans = np.maximum(train.max(axis=1), test.max(axis=1)) - np.minimum(train.min(axis=1), test.min(axis=1))
        # Weights of 36 bits multiply whole numbers exactly, so rows equally far apart stay so once scaled.
        fractions, exponents = np.frexp(1 / fold.scaling.deviations if fold.standard else np.ones(len(origin)))
        weights = np.ldexp(np.round(fractions * 2**36), exponents - 36)
        train *= weights[:, None]
        test *= weights[:, None]
        self._rows = Rows(
            train,
            test,
            np.arange(len(fold.labels)),
            fold.labels if fold.classes else np.zeros(len(fold.labels), np.int64),
            (np.ones(len(fold.labels)) if fold.classes else fold.labels) / neighbors,
            np.ldexp(1.0, np.frexp(spans * weights)[1] * (1 if manhattan else 2)) * (spans > 0),
            NOTHING,
            NO_TREE,
            neighbors,
            manhattan,
            fold.leaves_self_out,
            2 ** max(20, len(fold.labels).bit_length()) - 1,
        )
        self._tiles = aligned_zeros(3, TILE * WIDTH)
        self._nearest = np.empty((0, -(-neighbors // RANKS_A_PASS) * RANKS_A_PASS * WIDTH))

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        size = len(moves.base) + moves.edits.shape[1] - 2 * moves.drops
        if not self._tree_up_to or size > self._tree_up_to:
            yield from self._vote(self._rows, moves, decisions)
        elif len(shared := np.setdiff1d(moves.base, moves.edits[:, : moves.drops])):
            yield from self._vote_by_tree(shared, moves, decisions)
        else:
            for move in range(moves.total):
                alone = slice(move, move + 1)
                yield from self._vote_by_tree(np.array(moves.subset(move)), moves.take(alone), decisions[alone])

    @cached_property
    def _spreads(self) -> Floats:
        """High for a column whose values are far apart and distinct, so that splitting on it rules most rows out."""
        sample = self._rows.train[:, :: len(self._rows.labels) // 256]
        spreads: Floats = np.sqrt(np.diff(np.sort(sample))).sum(axis=1)
        return spreads

    def _vote_by_tree(self, shared: np.ndarray, moves: Moves, decisions: Floats) -> Steps[None]:
        rows, (columns, moves) = self._rows, moves.compacted()
        boxed = shared[np.argsort(-self._spreads[shared], kind="stable")[:_MOST_BOXED]]
        test_order = tree_order(rows.test[boxed, : decisions.shape[2]], WIDTH)
        order = test_order if rows.leaves_self_out else tree_order(rows.train[boxed], LEAF)
        train, boxed = rows.train[columns].take(order, axis=1), columns.searchsorted(boxed)
        rows = rows._replace(
            train=train,
            test=_padded(rows.test[columns].take(test_order, axis=1)),
            numbers=order,
            reaches=rows.reaches[columns],
            boxed=boxed,
            boxes=boxes_of(train[boxed]),
        )
        yield from self._vote(rows, moves, decisions)
        decisions[..., test_order] = decisions.copy()

    def _vote(self, rows: Rows, moves: Moves, decisions: Floats) -> Steps[None]:
        if moves.total > len(self._nearest):
            self._nearest = aligned_zeros(moves.total, self._nearest.shape[1])
        nearest, stack, anchors = self._nearest, np.empty(64, np.int64), np.empty(moves.total)
        terms = len(rows.labels) * (len(moves.base) + moves.edits.size + moves.total)
        step = (_TERMS_A_STEP // terms // WIDTH + 1) * WIDTH
        for first in range(0, decisions.shape[2], step):
            stop = min(first + step, decisions.shape[2])
            vote(
                rows,
                *moves.arrays,
                first,
                stop,
                anchors,
                stack,
                self._tiles,
                nearest,
                nearest.view(np.int64),
                decisions,
            )
            if stop < decisions.shape[2]:
                yield


def _padded(test: Floats) -> Floats:
    return test.take(np.arange(test.shape[1] + -test.shape[1] % WIDTH), axis=1, mode="clip")
