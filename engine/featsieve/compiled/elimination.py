"""Schur complements down one path of a search tree, scoring all of a node's children at once.

Eliminating a column of the covariances adds that column to the subset. Eliminating it from their inverses removes it.
So exhaustive search and branch and bound differ only in the matrices that they start from, and in `sign`.
This is Gaussian elimination as Furnival and Wilson use it (Regressions by leaps and bounds, 1974), but a level keeps
only its diagonal and pivot row, and other entries are rebuilt from the levels above when they are needed.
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


class SchurStack(NamedTuple):
    """The Schur complements along the path, one level for each column that has been eliminated."""

    matrices: Floats
    """Matrices x columns x padded columns; those that are traced against them follow."""
    levels: Floats
    """Matrices x levels x rows x padded columns."""
    forms: Floats
    """Levels x matrices."""
    log_determinants: Floats
    """Levels x matrices."""
    lane_forms: Floats
    """Matrices x lanes: scratch for `combine`, as is the next."""
    lane_log_determinants: Floats
    sign: float
    """1 where eliminating a column adds it to the subset, and -1 where it removes it."""


def stack_of(
    matrices: Floats, vectors: Floats, depth: int, sign: float, forms: Floats | float, log_determinants: Floats | float
) -> SchurStack:
    """A stack with room for `depth` eliminations, whose root has these forms and determinants."""
    count, per_matrix, width = vectors.shape
    stack = SchurStack(
        matrices=aligned_zeros(len(matrices), width, padded(width)),
        levels=aligned_zeros(count, depth + 1, _VECTORS + per_matrix, padded(width)),
        forms=np.zeros((depth + 1, count)),
        log_determinants=np.zeros((depth + 1, count)),
        lane_forms=np.zeros((count, WIDTH)),
        lane_log_determinants=np.zeros((count, WIDTH)),
        sign=sign,
    )
    stack.matrices[..., :width] = matrices
    diagonals = matrices.diagonal(axis1=1, axis2=2)
    stack.levels[:, 0, _DIAGONAL, :width] = diagonals[:count]
    if len(matrices) > count:
        stack.levels[:, 0, _TRACED_DIAGONAL, :width] = diagonals[count:]
    stack.levels[:, 0, _VECTORS:, :width] = vectors
    stack.forms[0] = forms
    stack.log_determinants[0] = log_determinants
    return stack


class Layout(NamedTuple):
    """What the loops below run over. A kernel that passes constants gets a copy of them with those loops unrolled."""

    matrices: int
    rows: int
    traced: bool
    link: int


# With two classes the loops are so short that counting through them takes most of the time.
TWO_MEANS = Layout(matrices=1, rows=_VECTORS + 1, traced=False, link=int(Link.SUM))
TWO_TRACES = Layout(matrices=2, rows=_VECTORS + 1, traced=True, link=int(Link.SUM))


@inline
def layout_of(stack: SchurStack, combination: Combination) -> Layout:
    """The layout of any stack, as values that are only known when the kernel runs."""
    matrices = len(stack.levels)
    traced = len(stack.matrices) > matrices
    return Layout(matrices, stack.levels.shape[2], traced, combination.link)


@inline
def _pivot_row(stack: SchurStack, matrix: int, level: int, pivot: int, start: int) -> Lanes:
    """Eight entries of a row of this level's complement: the matrix's own, less what each level above took."""
    levels = stack.levels[matrix]
    taken = spread(0.0)
    for above in range(level):
        taken = fma(load(levels[above, _PIVOT_ROW], start), levels[above, _MULTIPLIERS, pivot], taken)
    return load(stack.matrices[matrix, pivot], start) - taken


@inline
def _traced_row(stack: SchurStack, matrix: int, level: int, pivot: int, start: int, multipliers: Lanes) -> Lanes:
    """With multipliers u, T becomes T - u s' - s u'. This is s: T's pivot row less half its pivot times u."""
    levels = stack.levels[matrix]
    other = spread(0.0)
    taken = multipliers * (levels[level, _TRACED_DIAGONAL, pivot] / 2)
    for above in range(level):
        taken = fma(load(levels[above, _TRACED_ROW], start), levels[above, _MULTIPLIERS, pivot], taken)
        other = fma(load(levels[above, _MULTIPLIERS], start), levels[above, _TRACED_ROW, pivot], other)
    return load(stack.matrices[len(stack.levels) + matrix, pivot], start) - (taken + other)


@inline
def _form_below(stack: SchurStack, layout: Layout, matrix: int, level: int, pivot: int, inverse: float) -> float:
    """The matrix's quadratic form once this column is eliminated. `inverse` is one over its pivot."""
    here = stack.levels[matrix, level]
    gain = here[_TRACED_DIAGONAL, pivot] if layout.traced else 0.0
    for row in range(_VECTORS, layout.rows):
        gain += here[row, pivot] ** 2
    return float(stack.forms[level, matrix] + stack.sign * gain * inverse)


@inline
def descend(stack: SchurStack, layout: Layout, level: int, pivot: int, first: int) -> None:
    """Fill the next level by eliminating column `pivot`, for the columns from `first` on."""
    # These spare every index below the check for a negative one.
    level = max(level, 0)
    pivot = max(pivot, 0)
    for matrix in range(layout.matrices):
        here = stack.levels[matrix, level]
        below = stack.levels[matrix, level + 1]
        inverse = 1.0 / here[_DIAGONAL, pivot]
        stack.forms[level + 1, matrix] = _form_below(stack, layout, matrix, level, pivot, inverse)
        if layout.link != Link.SUM:
            stack.log_determinants[level + 1, matrix] = stack.log_determinants[level, matrix] - np.log(inverse)
        for start in range(first & -WIDTH, here.shape[1], WIDTH):
            entries = _pivot_row(stack, matrix, level, pivot, start)
            multipliers = entries * inverse
            store(here[_PIVOT_ROW], start, entries)
            store(here[_MULTIPLIERS], start, multipliers)
            store(below[_DIAGONAL], start, load(here[_DIAGONAL], start) - entries * multipliers)
            for row in range(_VECTORS, layout.rows):
                store(below[row], start, fma(multipliers, -here[row, pivot], load(here[row], start)))
            if layout.traced:
                entries = _traced_row(stack, matrix, level, pivot, start, multipliers)
                store(here[_TRACED_ROW], start, entries)
                traced_diagonal = fma(entries * -2.0, multipliers, load(here[_TRACED_DIAGONAL], start))
                store(below[_TRACED_DIAGONAL], start, traced_diagonal)


@inline
def children(stack: SchurStack, layout: Layout, combination: Combination, level: int, pivot: int, start: int) -> Lanes:
    """J after eliminating `pivot`, unless that is negative, and then one more column: each of eight from `start`."""
    level = max(level, 0)  # As in `descend`.
    summed = spread(0.0)
    for matrix in range(layout.matrices):
        here = stack.levels[matrix, level]
        form = stack.forms[level, matrix]
        pivots = load(here[_DIAGONAL], start)
        gain = load(here[_TRACED_DIAGONAL], start) if layout.traced else spread(0.0)
        multipliers = spread(0.0)
        first_pivot = 1.0
        if pivot >= 0:
            entries = _pivot_row(stack, matrix, level, pivot, start)
            first_pivot = here[_DIAGONAL, pivot]
            multipliers = entries * (1.0 / first_pivot)
            form = _form_below(stack, layout, matrix, level, pivot, 1.0 / first_pivot)
            pivots -= entries * multipliers
            if layout.traced:
                gain = fma(_traced_row(stack, matrix, level, pivot, start, multipliers) * -2.0, multipliers, gain)
        for row in range(_VECTORS, layout.rows):
            residuals = load(here[row], start)
            if pivot >= 0:
                residuals = fma(multipliers, -here[row, pivot], residuals)
            gain = fma(residuals, residuals, gain)
        forms = fma(gain / pivots, stack.sign, form)
        if layout.link == Link.SUM:
            summed += forms
        else:
            store(stack.lane_forms, matrix * WIDTH, forms)
            logarithms = log(pivots * first_pivot) + stack.log_determinants[level, matrix]
            store(stack.lane_log_determinants, matrix * WIDTH, logarithms)
    if layout.link == Link.SUM:
        return summed
    return combine(combination, stack.lane_forms, stack.lane_log_determinants)
