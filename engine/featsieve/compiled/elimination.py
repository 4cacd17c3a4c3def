"""Schur complements down one path of a search tree, scoring all of a node's children at once.

Eliminating a column of the covariances adds that column to the subset. Eliminating it from their inverses removes it.
So exhaustive search and branch and bound differ only in the matrices that they start from, and in `sign`.
"""

from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import aligned_zeros, log
from featsieve.compiled.combination import Combination, combine
from featsieve.compiled.jit import inline
from featsieve.compiled.lanes import WIDTH, Lanes, fma, load, padded, spread, store
from featsieve.compiled.link import Link
from featsieve.types import Floats

# The rows that each level keeps for each matrix. The vectors follow them.
_DIAGONAL, _TRACED_DIAGONAL, _PIVOT_ROW, _MULTIPLIERS, _TRACED_ROW, _VECTORS = range(6)


class Tree(NamedTuple):
    matrices: Floats
    """Matrices x columns x padded columns; those that are traced against them follow."""
    levels: Floats
    """Matrices x levels x rows x padded columns."""
    forms: Floats
    """Levels x matrices."""
    log_determinants: Floats
    lane_forms: Floats
    lane_log_determinants: Floats
    sign: float


def tree_of(
    matrices: Floats, vectors: Floats, depth: int, sign: float, forms: Floats | float, log_determinants: Floats | float
) -> Tree:
    count, per_matrix, width = vectors.shape
    tree = Tree(
        aligned_zeros(len(matrices), width, padded(width)),
        aligned_zeros(count, depth + 1, _VECTORS + per_matrix, padded(width)),
        np.zeros((depth + 1, count)),
        np.zeros((depth + 1, count)),
        np.zeros((count, WIDTH)),
        np.zeros((count, WIDTH)),
        sign,
    )
    tree.matrices[..., :width] = matrices
    diagonals = matrices.diagonal(axis1=1, axis2=2)
    tree.levels[:, 0, _DIAGONAL, :width] = diagonals[:count]
    if len(matrices) > count:
        tree.levels[:, 0, _TRACED_DIAGONAL, :width] = diagonals[count:]
    tree.levels[:, 0, _VECTORS:, :width] = vectors
    tree.forms[0], tree.log_determinants[0] = forms, log_determinants
    return tree


@inline
def descend(tree: Tree, link: int, level: int, pivot: int, first: int) -> None:
    """Fill the next level by eliminating column `pivot`, for the columns from `first` on."""
    count, _, rows, width = tree.levels.shape
    traced = len(tree.matrices) > count
    for matrix in range(count):
        levels = tree.levels[matrix]
        here, below = levels[level], levels[level + 1]
        inverse = 1.0 / here[_DIAGONAL, pivot]
        gain = here[_TRACED_DIAGONAL, pivot]
        for row in range(_VECTORS, rows):
            gain += here[row, pivot] ** 2
        tree.forms[level + 1, matrix] = tree.forms[level, matrix] + tree.sign * gain * inverse
        if link != Link.SUM:
            tree.log_determinants[level + 1, matrix] = tree.log_determinants[level, matrix] - np.log(inverse)
        for start in range(first & -WIDTH, width, WIDTH):
            taken = spread(0.0)
            for above in range(level):
                taken = fma(load(levels[above, _PIVOT_ROW], start), levels[above, _MULTIPLIERS, pivot], taken)
            entries = load(tree.matrices[matrix, pivot], start) - taken
            multipliers = entries * inverse
            store(here[_PIVOT_ROW], start, entries)
            store(here[_MULTIPLIERS], start, multipliers)
            store(below[_DIAGONAL], start, load(here[_DIAGONAL], start) - entries * multipliers)
            for row in range(_VECTORS, rows):
                store(below[row], start, fma(multipliers, -here[row, pivot], load(here[row], start)))
            if traced:
                # With multipliers u, T becomes T - u s' - s u', where s is T's pivot row less half its pivot times u.
                taken = multipliers * (here[_TRACED_DIAGONAL, pivot] / 2)
                for above in range(level):
                    taken = fma(load(levels[above, _TRACED_ROW], start), levels[above, _MULTIPLIERS, pivot], taken)
                    taken = fma(load(levels[above, _MULTIPLIERS], start), levels[above, _TRACED_ROW, pivot], taken)
                entries = load(tree.matrices[count + matrix, pivot], start) - taken
                store(here[_TRACED_ROW], start, entries)
                diagonal = load(here[_TRACED_DIAGONAL], start)
                store(below[_TRACED_DIAGONAL], start, fma(entries * -2.0, multipliers, diagonal))


@inline
def children(tree: Tree, combination: Combination, level: int, start: int) -> Lanes:
    """J after eliminating one more column, for each of the eight from `start`."""
    for matrix in range(len(tree.levels)):
        here = tree.levels[matrix, level]
        gain, pivots = load(here[_TRACED_DIAGONAL], start), load(here[_DIAGONAL], start)
        for row in range(_VECTORS, len(here)):
            gain = fma(load(here[row], start), load(here[row], start), gain)
        store(tree.lane_forms, matrix * WIDTH, fma(gain / pivots, tree.sign, tree.forms[level, matrix]))
        if combination.link != Link.SUM:
            store(tree.lane_log_determinants, matrix * WIDTH, log(pivots) + tree.log_determinants[level, matrix])
    return combine(combination, tree.lane_forms, tree.lane_log_determinants)
