"""A k-d tree (Bentley 1975) over training rows, so that a block of test rows can pass over those out of reach.

The tree is implicit: node n has children 2n and 2n + 1, and each leaf is the next LEAF rows in the tree's order.
"""

import math

import numpy as np

from featsieve.compiled.knn_distances import LEAF
from featsieve.types import Floats, Ints

NO_TREE: Floats = np.empty((0, 2, 0))


def tree_order(values: Floats, leaf: int) -> Ints:
    """The rows of columns x rows, halved again and again along each column in turn, down to runs of `leaf`."""
    if len(values) == 1:
        return np.argsort(values.ravel())
    count = values.shape[1]
    depth = _depth(count, leaf)
    filled = np.full((len(values), leaf << depth), np.inf)
    filled[:, :count] = values
    order = np.arange(leaf << depth)
    for level in range(depth):
        run = leaf << (depth - level)
        runs = order[: math.ceil(count / run) * run].reshape(-1, run)
        halved = filled[level % len(values)].take(runs).argpartition(run // 2, axis=1)
        runs[:] = runs.take(halved + run * np.arange(len(runs))[:, None])
    return order.compress(order < count)


def boxes_of(ordered: Floats) -> Floats:
    """Nodes x (least, greatest) x columns. A node with no rows lies at infinity."""
    width, rows = ordered.shape
    leaves = 1 << _depth(rows, LEAF)
    starts = np.arange(0, rows, LEAF)
    boxes = np.empty((2 * leaves, 2, width))
    for side, (extreme, nothing) in enumerate([(np.minimum, np.inf), (np.maximum, -np.inf)]):
        bounds = boxes[:, side]
        bounds[leaves:] = nothing
        bounds[leaves : leaves + len(starts)] = extreme.reduceat(ordered, starts, axis=1).T
        level = leaves
        while level > 1:
            bounds[level // 2 : level] = extreme(bounds[level : 2 * level : 2], bounds[level + 1 : 2 * level : 2])
            level //= 2
    return boxes


def _depth(count: int, leaf: int) -> int:
    return ((count - 1) // leaf).bit_length()
