"""Logistic regression by L-BFGS (Liu and Nocedal 1989), preconditioned with the Hessian, starting each move from its
base's solution."""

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

CELLS_A_CALL = 1 << 27
"""Rows times coefficients times rounds: some tens of milliseconds."""
_SOFTMAX_CELLS = 16
"""A row's exponentials and logarithm take as long as so many of its cells."""
_MEMORY = 12
"""How many past steps L-BFGS learns from."""
_MOST_ROUNDS = 2000
# Bounds on the predicted fall in loss, as shares of the loss. An edited score only shortlists, so it may be rougher.
_COLD_TOLERANCE = 1e-15
_WARM_TOLERANCE = 1e-9
_STALE_AFTER_FALL = 1.5
"""The curvature follows the loss: once that has fallen by this factor, what was learned of it is out of date."""
# The line search backtracks by Armijo's rule, with the constants of Nocedal and Wright, Numerical Optimization.
_SUFFICIENT_FALL = 1e-4
_GREATEST_CUT = 0.1
_LEAST_STEP = 1e-12
_LOSS_ROUNDING = 1e-13

# The rows of the working array. The past steps follow, and then the changes in gradient that they made.
_GRADIENT, _DIRECTION, _TRIAL, _TRIAL_GRADIENT, _SOLUTION, _STEPS = range(6)
_CHANGES = _STEPS + _MEMORY
# The rows of the history.
_CURVATURES, _SHARES = range(2)
# What a call that ran out of effort leaves for the next: the subset, -1 for the base, and how far its fit had come.
_MOVE, _TURNS, _ROUNDS, _LOSS, _REFRESHED_AT, _EFFORT = range(6)
_FAILED, _FITTED, _UNFINISHED = range(3)


class LogisticModel(FoldModel):
    """Its decisions are logits. It keeps the solution for the last base, which the next batch often shares."""

    def __init__(self, fold: Fold, weights: Floats) -> None:
        """`weights` are C times each training row's weight."""
        train, self._test = fold.centred()
        width, rows = train.shape
        indicators = fold.target.as_outputs(fold.labels)
        self._outputs = len(indicators)
        factored = min(width + 1, FULL_HESSIAN_TERMS)
        self._objective = Objective(
            train=aligned_zeros(width + 1, padded(rows)),
            targets=aligned_zeros(self._outputs, padded(rows)),
            weights=aligned_zeros(padded(rows)),
            probabilities=aligned_zeros(self._outputs, padded(rows)),
            row_work=aligned_zeros(2, padded(rows)),
            factors=np.zeros((self._outputs, factored, factored)),
            diagonals=np.zeros((self._outputs, width + 1)),
        )
        self._objective.train[:-1, :rows] = train
        self._objective.train[-1] = 1
        self._objective.targets[:, :rows] = indicators
        self._objective.weights[:rows] = weights
        self._base = NOTHING
        self._base_solution = np.zeros(self._outputs)

    def decide(self, moves: Moves, decisions: Floats) -> Steps[None]:
        subsets = moves.afresh().edits
        terms = subsets.shape[1] + 1
        work = np.empty((_CHANGES + _MEMORY, self._outputs * terms))
        history = np.empty((2, _MEMORY))
        columns = np.empty(terms, np.int64)
        progress = np.zeros(_EFFORT + 1)
        progress[_EFFORT] = CELLS_A_CALL

        base = np.sort(moves.base)
        base_solution = np.zeros(self._outputs * terms)
        if len(base) and np.array_equal(base, self._base):
            base_solution = self._base_solution
        elif len(base):
            progress[_MOVE] = -1

        objective = self._objective
        while not _fit_each(
            objective, self._test, base, base_solution, progress, subsets, columns, work, history, decisions
        ):
            if objective is self._objective:
                objective = _with_own_scratch(objective)
            progress[_EFFORT] = CELLS_A_CALL
            yield
        if len(base):
            self._base = base
            self._base_solution = base_solution

    def importances(self, columns: Ints) -> Steps[Floats | None]:
        # A move that edits nothing leaves the columns' solution behind, as that of its base.
        decisions = np.empty((1, max(self._outputs, 2), self._test.shape[1]))
        yield from self.decide(Moves.adding(columns, np.array([NONE])), decisions)
        terms = len(columns) + 1
        coefficients = self._base_solution[: self._outputs * terms].reshape(-1, terms)
        return np.asarray((coefficients[:, :-1] ** 2).sum(axis=0))


def _with_own_scratch(objective: Objective) -> Objective:
    """Others may use the model while a fit is set aside, so that fit goes on in copies of the working arrays."""
    return objective._replace(
        probabilities=_aligned_copy(objective.probabilities),
        row_work=_aligned_copy(objective.row_work),
        factors=objective.factors.copy(),
        diagonals=objective.diagonals.copy(),
    )


def _aligned_copy(array: Floats) -> Floats:
    copied = aligned_zeros(*array.shape)
    copied[:] = array
    return copied


@inline
def _find_direction(objective: Objective, terms: int, work: Floats, history: Floats, rounds: int) -> None:
    """The two loops of L-BFGS: the inverse Hessian times the gradient."""
    count = len(objective.targets) * terms
    direction = work[_DIRECTION]
    curvatures = history[_CURVATURES]
    shares = history[_SHARES]
    oldest = max(rounds - _MEMORY, 0)
    copy(direction, work[_GRADIENT], count)
    for past in range(rounds - 1, oldest - 1, -1):
        slot = past % _MEMORY
        shares[slot] = dot(work[_STEPS + slot], direction, count) / curvatures[slot]
        add_scaled(direction, -shares[slot], work[_CHANGES + slot], count)
    precondition(objective, terms, direction)
    for past in range(oldest, rounds):
        slot = past % _MEMORY
        correction = shares[slot] - dot(work[_CHANGES + slot], direction, count) / curvatures[slot]
        add_scaled(direction, correction, work[_STEPS + slot], count)


@inline
def _search_line(
    objective: Objective, columns: Ints, solution: Floats, loss: float, fall: float, work: Floats
) -> float:
    """Leave a better point and its gradient in the trial rows, and return its loss; or NaN if there is none."""
    count = len(objective.targets) * len(columns)
    trial = work[_TRIAL]
    step = 1.0
    while True:
        copy(trial, solution, count)
        add_scaled(trial, -step, work[_DIRECTION], count)
        trial_loss = evaluate(objective, columns, trial, work[_TRIAL_GRADIENT])
        if trial_loss <= loss * (1 + _LOSS_ROUNDING) - _SUFFICIENT_FALL * step * fall:
            return trial_loss
        if step < _LEAST_STEP:
            return math.nan
        # To the lowest point of the parabola that has the two losses and the slope.
        step *= max(_GREATEST_CUT, step * fall / (2 * (trial_loss - loss + step * fall)))


@inline
def _accept_trial(solution: Floats, count: int, work: Floats, history: Floats, slot: int) -> bool:
    """Move to the trial point, and remember the step in this slot. False if it showed no curvature."""
    trial = work[_TRIAL]
    gradient = work[_GRADIENT]
    trial_gradient = work[_TRIAL_GRADIENT]
    moved = work[_STEPS + slot]
    changed = work[_CHANGES + slot]
    for i in range(count):
        moved[i] = trial[i] - solution[i]
        changed[i] = trial_gradient[i] - gradient[i]
        solution[i] = trial[i]
        gradient[i] = trial_gradient[i]
    history[_CURVATURES, slot] = dot(moved, changed, count)
    return bool(history[_CURVATURES, slot] > 0)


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
    """Improve the solution in place. `turn` counts all the steps, and `rounds` those that the history remembers."""
    count = len(objective.targets) * len(columns)
    first = int(progress[_TURNS])
    progress[_TURNS] = 0
    if first:
        rounds = int(progress[_ROUNDS])
        loss = progress[_LOSS]
        refreshed_at = progress[_REFRESHED_AT]
    else:
        rounds = 0
        loss = evaluate(objective, columns, solution, work[_GRADIENT])
        refreshed_at = math.inf
    for turn in range(first, _MOST_ROUNDS):
        progress[_EFFORT] -= (count + _SOFTMAX_CELLS) * len(objective.weights)
        if progress[_EFFORT] < 0 and turn > first:
            progress[_TURNS] = turn
            progress[_ROUNDS] = rounds
            progress[_LOSS] = loss
            progress[_REFRESHED_AT] = refreshed_at
            return _UNFINISHED
        if loss < refreshed_at / _STALE_AFTER_FALL:
            refresh_hessian(objective, columns)
            rounds = 0
            refreshed_at = loss
        _find_direction(objective, len(columns), work, history, rounds)
        fall = dot(work[_GRADIENT], work[_DIRECTION], count)
        if not fall > tolerance * loss:
            break
        trial_loss = _search_line(objective, columns, solution, loss, fall, work)
        if math.isnan(trial_loss):
            break
        loss = trial_loss
        curved = _accept_trial(solution, count, work, history, rounds % _MEMORY)
        rounds = rounds + 1 if curved else 0
    return _FITTED if math.isfinite(loss) else _FAILED


@inline
def _list_terms(subset: Ints, intercept: int, columns: Ints) -> int:
    """Write the subset's columns and then the intercept's to `columns`. Returns how many they are."""
    size = length_of(subset)
    for place in range(size):
        columns[place] = subset[place]
    columns[size] = intercept
    return size + 1


@inline
def _start_from_base(base: Ints, base_solution: Floats, columns: Ints, outputs: int, solution: Floats) -> None:
    """Each term starts with its coefficients in the base's solution, or at 0 if it is new."""
    terms = len(columns)
    intercept = columns[terms - 1]
    place = 0
    for term, column in enumerate(columns):
        while place < len(base) and base[place] < column:
            place += 1
        base_column = base[place] if place < len(base) else intercept
        for output in range(outputs):
            inherited = base_solution[output * (len(base) + 1) + place]
            solution[output * terms + term] = inherited if column == base_column else 0.0


@inline
def _fill_logits(test: Floats, columns: Ints, solution: Floats, outputs: int, decisions: Floats) -> None:
    terms = len(columns)
    fill(decisions[0], 0.0, test.shape[1])  # The first of two classes has no output.
    for output in range(outputs):
        logits = decisions[len(decisions) - outputs + output]
        own = solution[output * terms :]
        fill(logits, own[terms - 1], len(logits))
        for term in range(terms - 1):
            add_scaled(logits, own[term], test[columns[term]], len(logits))


@kernel
def _fit_each(
    objective: Objective,
    test: Floats,
    base: Ints,
    base_solution: Floats,
    progress: Floats,
    subsets: Ints,
    scratch_columns: Ints,
    work: Floats,
    history: Floats,
    decisions: Floats,
) -> bool:
    """Go on from `progress`, and say if all is done. The base and the subsets are ascending."""
    solution = work[_SOLUTION]
    outputs = len(objective.targets)
    intercept = len(test)
    if progress[_MOVE] < 0:
        columns = scratch_columns[: _list_terms(base, intercept, scratch_columns)]
        if _minimise(objective, columns, base_solution, _WARM_TOLERANCE, work, history, progress) == _UNFINISHED:
            return False
    tolerance = _WARM_TOLERANCE if len(base) else _COLD_TOLERANCE
    for move in range(max(int(progress[_MOVE]), 0), len(subsets)):
        progress[_MOVE] = move
        columns = scratch_columns[: _list_terms(subsets[move], intercept, scratch_columns)]
        if not progress[_TURNS]:
            _start_from_base(base, base_solution, columns, outputs, solution)
        outcome = _minimise(objective, columns, solution, tolerance, work, history, progress)
        if outcome == _UNFINISHED:
            return False
        _fill_logits(test, columns, solution, outputs, decisions[move])
        if outcome == _FAILED:
            decisions[move, 0, 0] = math.nan
    return True
