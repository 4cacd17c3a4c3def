"""Trains a machine for each pair of classes and lets them vote on the test rows, as libsvm does (Chang and Lin 2011).

A call does a bounded amount of work, and the next goes on where it stopped.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, aligned_zeros, copy, fill, length_of
from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.svm_solver import BLOCK, Dual, kernel_row, solve
from featsieve.types import Floats, Ints

_MOST_ROUNDS = 10_000_000
"""libsvm's own limit, after which a fit has failed."""
# The places in `SvmWork.progress`.
_SUBSET, _PAIR, _ROUNDS, _ROW = range(4)


class SvmData(NamedTuple):
    """A fold's cells, as columns x rows."""

    train: Floats
    """Sorted by class."""
    bounds: Ints
    """Where each class's rows start, and where the last one's end."""
    prices: Floats
    """C times each training row's weight."""
    test: Floats
    """Padded to whole blocks."""


class SvmWork(NamedTuple):
    """The machines of the subset that is being fitted, and the kernel's scratch."""

    point: Floats
    test_points: Floats
    test_kernel: Floats
    coefficients: Floats
    """Training rows x classes: each row's coefficient against each other class."""
    margins: Floats
    """Classes x classes x test rows: what the first class's rows add to its contest with the second."""
    constants: Floats
    """Classes x classes."""
    progress: Ints
    """The subset, its pair of classes, the rounds spent on that, and the training row that the margins have reached."""

    @staticmethod
    def empty(data: SvmData, size: int) -> "SvmWork":
        classes = len(data.bounds) - 1
        test_rows = data.test.shape[1]
        return SvmWork(
            point=np.empty(size),
            test_points=aligned_zeros(size * test_rows),
            test_kernel=np.empty(test_rows, np.float32),
            coefficients=np.zeros((data.train.shape[1], classes)),
            margins=np.empty((classes, classes, test_rows)),
            constants=np.empty((classes, classes)),
            progress=np.zeros(_ROW + 1, np.int64),
        )


@inline
def _start_pair(data: SvmData, columns: Ints, gamma: float, first: int, second: int, count: int, dual: Dual) -> None:
    """Fill `count` rows of the dual problem: the first class's, the second's, and then padding."""
    bounds = data.bounds
    firsts = bounds[first + 1] - bounds[first]
    seconds = bounds[second + 1] - bounds[second]
    for row in range(count):
        dual.slack[row] = 1.0 if row < firsts else -1.0
        dual.coefficients[row] = 0.0
        dual.cached[row] = -1
        dual.upper[row] = data.prices[bounds[first] + row] if row < firsts else 0.0
        dual.lower[row] = -data.prices[bounds[second] + row - firsts] if firsts <= row < firsts + seconds else 0.0
    fill(dual.own_kernel, 1.0 if gamma else 0.0, count)
    for place, column in enumerate(columns):
        points = dual.points[place * count :]
        copy(points, data.train[column][bounds[first] :], firsts)
        copy(points[firsts:], data.train[column][bounds[second] :], seconds)
        if not gamma:
            for row in range(count):
                dual.own_kernel[row] += points[row] ** 2


@inline
def _train_pair(
    data: SvmData, columns: Ints, gamma: float, first: int, second: int, dual: Dual, work: SvmWork, effort: int
) -> int:
    """Returns about how much of the effort is left, or -1 if the fit needs another call."""
    bounds = data.bounds
    firsts = bounds[first + 1] - bounds[first]
    seconds = bounds[second + 1] - bounds[second]
    count = -(-(firsts + seconds) // BLOCK) * BLOCK
    if not work.progress[_ROUNDS]:
        _start_pair(data, columns, gamma, first, second, count, dual)
    rounds = effort // count + 1
    constant = solve(dual, count, work.point[: len(columns)], gamma, rounds)
    work.progress[_ROUNDS] += rounds
    if math.isnan(constant) and work.progress[_ROUNDS] < _MOST_ROUNDS:
        return -1
    work.progress[_ROUNDS] = 0
    work.constants[first, second] = constant
    for row in range(firsts):
        work.coefficients[bounds[first] + row, second] = dual.coefficients[row]
    for row in range(seconds):
        work.coefficients[bounds[second] + row, first] = dual.coefficients[firsts + row]
    return max(int(effort - count * count // 2), 0)


@inline
def _add_margins(data: SvmData, columns: Ints, gamma: float, work: SvmWork, among: range) -> None:
    """What these training rows add to the margins of the test rows."""
    classes = len(work.constants)
    count = data.test.shape[1]
    point = work.point[: len(columns)]
    for place, column in enumerate(columns):
        copy(work.test_points[place * count :], data.test[column], count)
    for own in range(classes):
        if not among.start:
            for other in range(classes):
                fill(work.margins[own, other], 0.0, count)
        for row in range(max(data.bounds[own], among.start), min(data.bounds[own + 1], among.stop)):
            # Only a support vector needs its kernel row, and that serves all of its contests.
            computed = False
            for other in range(classes):
                if not work.coefficients[row, other]:
                    continue
                if not computed:
                    for place, column in enumerate(columns):
                        point[place] = data.train[column, row]
                    kernel_row(work.test_points, count, point, gamma, work.test_kernel)
                    computed = True
                add_scaled(work.margins[own, other], work.coefficients[row, other], work.test_kernel, count)


@inline
def _vote(work: SvmWork, decisions: Floats) -> None:
    """The decisions are votes, or with two classes the margin itself."""
    classes = len(work.constants)
    for label in range(classes):
        fill(decisions[label], 0.0, decisions.shape[1])
    for first in range(classes):
        for second in range(first + 1, classes):
            constant = work.constants[first, second]
            for row in range(decisions.shape[1]):
                margin = work.margins[first, second, row] + work.margins[second, first, row] + constant
                if classes == 2:
                    decisions[0, row] = margin
                else:
                    winner = first if margin > 0 else second
                    decisions[winner, row] += 1
            if math.isnan(constant):
                decisions[0, 0] = math.nan


@kernel
def fit_each(
    data: SvmData, subsets: Ints, gammas: Floats, dual: Dual, work: SvmWork, effort: int, decisions: Floats
) -> bool:
    """Go on from `work.progress` for about `effort` entries of the kernel matrix. Returns whether all is done."""
    classes = len(work.constants)
    train_rows = data.bounds[-1]
    progress = work.progress
    while progress[_SUBSET] < len(subsets):
        move = progress[_SUBSET]
        columns = subsets[move, : length_of(subsets[move])]
        while progress[_PAIR] < classes**2:
            first, second = divmod(progress[_PAIR], classes)
            if first < second:
                if not effort:
                    return False
                effort = _train_pair(data, columns, gammas[move], first, second, dual, work, effort)
                if effort < 0:
                    return False
            progress[_PAIR] += 1
        stop = min(progress[_ROW] + effort // data.test.shape[1] + 1, train_rows)
        _add_margins(data, columns, gammas[move], work, range(progress[_ROW], stop))
        if stop < train_rows:
            progress[_ROW] = stop
            return False
        _vote(work, decisions[move])
        progress[_SUBSET] += 1
        progress[_PAIR] = 0
        progress[_ROW] = 0
    return True
