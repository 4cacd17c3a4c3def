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


class Layout(NamedTuple):
    """What the loops below run over. A kernel that passes constants gets a copy of them with those loops unrolled."""

    matrices: int
    rows: int
    traced: bool
    link: int


# With two classes the loops are so short that counting through them takes most of the time.
TWO_MEANS = Layout(1, _VECTORS + 1, False, int(Link.SUM))
TWO_TRACES = Layout(2, _VECTORS + 1, True, int(Link.SUM))


@inline
def layout_of(tree: Tree, combination: Combination) -> Layout:
    return Layout(len(tree.levels), tree.levels.shape[2], len(tree.matrices) > len(tree.levels), combination.link)


@inline
def _pivot_row(tree: Tree, matrix: int, level: int, pivot: int, start: int) -> Lanes:
    levels, taken = tree.levels[matrix], spread(0.0)
    for above in range(level):
        taken = fma(load(levels[above, _PIVOT_ROW], start), levels[above, _MULTIPLIERS, pivot], taken)
    return load(tree.matrices[matrix, pivot], start) - taken


@inline
def _traced_row(tree: Tree, matrix: int, level: int, pivot: int, start: int, multipliers: Lanes) -> Lanes:
    """With multipliers u, T becomes T - u s' - s u'. This is s: T's pivot row less half its pivot times u."""
    levels, other = tree.levels[matrix], spread(0.0)
    taken = multipliers * (levels[level, _TRACED_DIAGONAL, pivot] / 2)
    for above in range(level):
        taken = fma(load(levels[above, _TRACED_ROW], start), levels[above, _MULTIPLIERS, pivot], taken)
        other = fma(load(levels[above, _MULTIPLIERS], start), levels[above, _TRACED_ROW, pivot], other)
    return load(tree.matrices[len(tree.levels) + matrix, pivot], start) - (taken + other)


@inline
def _form_below(tree: Tree, layout: Layout, matrix: int, level: int, pivot: int, inverse: float) -> float:
    here = tree.levels[matrix, level]
    gain = here[_TRACED_DIAGONAL, pivot] if layout.traced else 0.0
    for row in range(_VECTORS, layout.rows):
        gain += here[row, pivot] ** 2
    return float(tree.forms[level, matrix] + tree.sign * gain * inverse)


@inline
def descend(tree: Tree, layout: Layout, level: int, pivot: int, first: int) -> None:
    """Fill the next level by eliminating column `pivot`, for the columns from `first` on."""
    level, pivot = max(level, 0), max(pivot, 0)  # Spares every index below the check for a negative one.
    for matrix in range(layout.matrices):
        here, below = tree.levels[matrix, level], tree.levels[matrix, level + 1]
        inverse = 1.0 / here[_DIAGONAL, pivot]
        tree.forms[level + 1, matrix] = _form_below(tree, layout, matrix, level, pivot, inverse)
        if layout.link != Link.SUM:
            tree.log_determinants[level + 1, matrix] = tree.log_determinants[level, matrix] - np.log(inverse)
        for start in range(first & -WIDTH, here.shape[1], WIDTH):
            entries = _pivot_row(tree, matrix, level, pivot, start)
            multipliers = entries * inverse
            store(here[_PIVOT_ROW], start, entries)
            store(here[_MULTIPLIERS], start, multipliers)
            store(below[_DIAGONAL], start, load(here[_DIAGONAL], start) - entries * multipliers)
            for row in range(_VECTORS, layout.rows):
                store(below[row], start, fma(multipliers, -here[row, pivot], load(here[row], start)))
            if layout.traced:
                entries = _traced_row(tree, matrix, level, pivot, start, multipliers)
                store(here[_TRACED_ROW], start, entries)
                store(
                    below[_TRACED_DIAGONAL],
                    start,
                    fma(entries * -2.0, multipliers, load(here[_TRACED_DIAGONAL], start)),
                )


@inline
def children(tree: Tree, layout: Layout, combination: Combination, level: int, pivot: int, start: int) -> Lanes:
    """J after eliminating `pivot`, unless that is negative, and then one more column: each of eight from `start`."""
    level, summed = max(level, 0), spread(0.0)
    for matrix in range(layout.matrices):
        here, form, multipliers, first_pivot = tree.levels[matrix, level], tree.forms[level, matrix], spread(0.0), 1.0
        pivots, gain = (
            load(here[_DIAGONAL], start),
            load(here[_TRACED_DIAGONAL], start) if layout.traced else spread(0.0),
        )
        if pivot >= 0:
            entries, first_pivot = _pivot_row(tree, matrix, level, pivot, start), here[_DIAGONAL, pivot]
            multipliers = entries * (1.0 / first_pivot)
            form = _form_below(tree, layout, matrix, level, pivot, 1.0 / first_pivot)
            pivots -= entries * multipliers
            if layout.traced:
                gain = fma(_traced_row(tree, matrix, level, pivot, start, multipliers) * -2.0, multipliers, gain)
        for row in range(_VECTORS, layout.rows):
            residuals = load(here[row], start)
            if pivot >= 0:
                residuals = fma(multipliers, -here[row, pivot], residuals)
            gain = fma(residuals, residuals, gain)
        forms = fma(gain / pivots, tree.sign, form)
        if layout.link == Link.SUM:
            summed += forms
        else:
            store(tree.lane_forms, matrix * WIDTH, forms)
            logarithms = log(pivots * first_pivot) + tree.log_determinants[level, matrix]
            store(tree.lane_log_determinants, matrix * WIDTH, logarithms)
    return summed if layout.link == Link.SUM else combine(combination, tree.lane_forms, tree.lane_log_determinants)
