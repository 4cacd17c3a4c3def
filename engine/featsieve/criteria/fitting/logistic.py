"""Logistic regression by L-BFGS, preconditioned with the Hessian, starting each move from its base's solution."""

import math

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, aligned_zeros, copy, dot, fill, length_of
from featsieve.compiled.jit import inline, kernel, subroutine
from featsieve.compiled.lanes import padded
from featsieve.compiled.logistic_objective import (
    FULL_HESSIAN_TERMS,
    Objective,
    evaluate,
    precondition,
    refresh_hessian,
)
from featsieve.criteria.cross_validated.fold import Fold, FoldModel
from featsieve.steps import Steps
from featsieve.subsets.moves import NONE, NOTHING, Moves
from featsieve.types import Floats, Ints

_MEMORY = 12
_MOST_ROUNDS = 2000
# Bounds on the predicted fall in loss, as shares of the loss. An edited score only shortlists, so it may be rougher.
_COLD_TOLERANCE = 1e-15
_WARM_TOLERANCE = 1e-9
_GRADIENT, _DIRECTION, _TRIAL, _TRIAL_GRADIENT, _SOLUTION, _STEPS = range(6)
_CHANGES = _STEPS + _MEMORY
# What a call that ran out of effort leaves for the next: the subset, -1 for the base, and how far its fit had come.
_MOVE, _TURNS, _ROUNDS, _LOSS, _REFRESHED_AT, _EFFORT = range(6)
_FAILED, _FITTED, _UNFINISHED = range(3)
CELLS_A_CALL = 1 << 27


class LogisticModel(FoldModel):
    def __init__(self, fold: Fold, weights: Floats) -> None:
        """`weights` are C times each training row's weight."""
        train, self._test = fold.centred()
        (width, rows), classes = train.shape, len(fold.classes)
        outputs, room = (1 if classes == 2 else classes), min(width + 1, FULL_HESSIAN_TERMS)
        self._objective = Objective(
            aligned_zeros(width + 1, padded(rows)),
            aligned_zeros(outputs, padded(rows)),
            aligned_zeros(padded(rows)),
            aligned_zeros(outputs, padded(rows)),
            aligned_zeros(2, padded(rows)),
            np.zeros((outputs, room, room)),
            np.zeros((outputs, width + 1)),
        )
        self._objective.train[:-1, :rows], self._objective.train[-1] = train, 1
        self._objective.targets[:, :rows] = fold.labels == np.arange(classes)[-outputs:, None]
        self._objective.weights[:rows] = weights
        self._base, self._seated = NOTHING, np.zeros(outputs)

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        subsets = moves.afresh().edits
        work = np.empty((_CHANGES + _MEMORY, len(self._objective.targets) * (subsets.shape[1] + 1)))
        columns, history = np.empty(subsets.shape[1] + 1, np.int64), np.empty((2, _MEMORY))
        base, seated, known = np.sort(moves.base), np.zeros(work.shape[1]), not len(moves.base)
        if not known and np.array_equal(base, self._base):
            seated, known = self._seated, True
        objective, progress = self._objective, np.array([known - 1.0, 0, 0, 0, 0, CELLS_A_CALL])
        while not _fit_each(objective, self._test, base, seated, progress, subsets, columns, work, history, decisions):
            objective = _with_own_room(objective) if objective is self._objective else objective
            progress[_EFFORT] = CELLS_A_CALL
            yield
        if len(base):
            self._base, self._seated = base, seated

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        decisions = np.empty((1, max(len(self._objective.targets), 2), self._test.shape[1]))
        yield from self.decide(Moves.adding(columns, np.array([NONE])), decisions)
        coefficients = self._seated[: len(self._objective.targets) * (len(columns) + 1)].reshape(-1, len(columns) + 1)
        return np.asarray((coefficients[:, :-1] ** 2).sum(axis=0))


def _with_own_room(objective: Objective) -> Objective:
    """Others may use the model while a fit is set aside, so that fit goes on in copies of the working arrays."""
    copies = [aligned_zeros(*array.shape) for array in objective[3:]]
    for own, array in zip(copies, objective[3:], strict=True):
        own[:] = array
    return Objective(*objective[:3], *copies)


@inline
def _find_direction(objective: Objective, terms: int, work: Floats, history: Floats, rounds: int) -> None:
    """The two loops of L-BFGS: the inverse Hessian times the gradient."""
    count, direction = len(objective.targets) * terms, work[_DIRECTION]
    curvatures, shares = history[0], history[1]
    copy(direction, work[_GRADIENT], count)
    for past in range(rounds - 1, max(rounds - _MEMORY, 0) - 1, -1):
        slot = past % _MEMORY
        shares[slot] = dot(work[_STEPS + slot], direction, count) / curvatures[slot]
        add_scaled(direction, -shares[slot], work[_CHANGES + slot], count)
    precondition(objective, terms, direction)
    for past in range(max(rounds - _MEMORY, 0), rounds):
        slot = past % _MEMORY
        correction = shares[slot] - dot(work[_CHANGES + slot], direction, count) / curvatures[slot]
        add_scaled(direction, correction, work[_STEPS + slot], count)


@subroutine
def _minimise(
    objective: Objective,
    columns: Ints,
    solution: Floats,
    tolerance: float,
    work: Floats,
    history: Floats,
    progress: Floats,
) -> int:
    count = len(objective.targets) * len(columns)
    gradient, direction, trial, trial_gradient = work[_GRADIENT], work[_DIRECTION], work[_TRIAL], work[_TRIAL_GRADIENT]
    first, rounds = int(progress[_TURNS]), int(progress[_ROUNDS])
    loss, refreshed_at, progress[_TURNS] = progress[_LOSS], progress[_REFRESHED_AT], 0
    if not first:
        loss, rounds, refreshed_at = evaluate(objective, columns, solution, gradient), 0, math.inf
    for turn in range(first, _MOST_ROUNDS):
        progress[_EFFORT] -= (count + 16) * len(objective.weights)
        if progress[_EFFORT] < 0 and turn > first:
            progress[_TURNS], progress[_ROUNDS] = turn, rounds
            progress[_LOSS], progress[_REFRESHED_AT] = loss, refreshed_at
            return _UNFINISHED
        # The curvature follows the loss: once that has fallen by a third, what was learned of it is out of date.
        if loss < refreshed_at / 1.5:
            refresh_hessian(objective, columns)
            rounds, refreshed_at = 0, loss
        _find_direction(objective, len(columns), work, history, rounds)
        fall = dot(gradient, direction, count)
        if not fall > tolerance * loss:
            break
        step = 1.0
        while True:
            copy(trial, solution, count)
            add_scaled(trial, -step, direction, count)
            trial_loss = evaluate(objective, columns, trial, trial_gradient)
            if trial_loss <= loss * (1 + 1e-13) - 1e-4 * step * fall:
                break
            if step < 1e-12:
                return _FITTED if math.isfinite(loss) else _FAILED
            step *= max(0.1, step * fall / (2 * (trial_loss - loss + step * fall)))
        moved, changed = work[_STEPS + rounds % _MEMORY], work[_CHANGES + rounds % _MEMORY]
        for i in range(count):
            moved[i], changed[i] = trial[i] - solution[i], trial_gradient[i] - gradient[i]
            solution[i], gradient[i] = trial[i], trial_gradient[i]
        history[0, rounds % _MEMORY] = dot(moved, changed, count)
        rounds = rounds + 1 if history[0, rounds % _MEMORY] > 0 else 0
        loss = trial_loss
    return _FITTED if math.isfinite(loss) else _FAILED


@inline
def _take_columns(subset: Ints, intercept: int, columns: Ints) -> int:
    size = length_of(subset)
    for place in range(size):
        columns[place] = subset[place]
    columns[size] = intercept
    return size + 1


@kernel
def _fit_each(
    objective: Objective,
    test: Floats,
    base: Ints,
    seated: Floats,
    progress: Floats,
    subsets: Ints,
    room: Ints,
    work: Floats,
    history: Floats,
    decisions: Floats,
) -> bool:
    """Go on from `progress`, and say if all is done. The base and subsets are ascending. `seated` solves the base."""
    solution, outputs, intercept = work[_SOLUTION], len(objective.targets), len(test)
    if progress[_MOVE] < 0:
        columns = room[: _take_columns(base, intercept, room)]
        if _minimise(objective, columns, seated, _WARM_TOLERANCE, work, history, progress) == _UNFINISHED:
            return False
    for move in range(max(int(progress[_MOVE]), 0), len(subsets)):
        progress[_MOVE] = move
        columns = room[: _take_columns(subsets[move], intercept, room)]
        terms, place = len(columns), 0
        for term, column in enumerate(columns[: 0 if progress[_TURNS] else terms]):
            while place < len(base) and base[place] < column:
                place += 1
            inherited = column == (base[place] if place < len(base) else intercept)
            for output in range(outputs):
                solution[output * terms + term] = seated[output * (len(base) + 1) + place] if inherited else 0.0
        tolerance = _WARM_TOLERANCE if len(base) else _COLD_TOLERANCE
        outcome = _minimise(objective, columns, solution, tolerance, work, history, progress)
        if outcome == _UNFINISHED:
            return False
        fill(decisions[move, 0], 0.0, test.shape[1])
        for output in range(outputs):
            logits, own = decisions[move, output + (outputs == 1)], solution[output * terms :]
            fill(logits, own[terms - 1], len(logits))
            for term in range(terms - 1):
                add_scaled(logits, own[term], test[columns[term]], len(logits))
        if outcome == _FAILED:
            decisions[move, 0, 0] = math.nan
    return True
