"""Newton's method on Cox's partial likelihood (1972), with Efron's ties (1977) and a ridge penalty.

Rows are weighed as in Therneau and Grambsch, "Modeling Survival Data", 7.3: tied events share their mean weight.
"""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.arithmetic import add_scaled, aligned_zeros, copy, dot, exp, fill, length_of, log
from featsieve.compiled.jit import inline, kernel, subroutine
from featsieve.compiled.lanes import WIDTH, fma, greatest, load, maximum, padded, spread, store, total
from featsieve.targets import Labels, Survival
from featsieve.types import Floats, Ints

_MOST_ROUNDS = 60
"""Without a penalty, a column that orders the events perfectly has no finite optimum."""
_LEAST_PIVOT = 1e-11
"""A column of which the earlier ones leave a smaller share unexplained is their copy, and is not moved."""
_LEAST_STEP = 1e-10
_LOSS_ROUNDING = 1e-13


class RiskSets(NamedTuple):
    """Training rows from the last to leave to the first, so that those at risk at any time are the leading ones.

    What is by row or by event is padded to whole lanes, with weights of 0.
    """

    train: Floats
    """Columns x rows."""
    weights: Floats
    event_weights: Floats
    """By row: its weight, or 0 where it was censored."""
    event_rows: Ints
    """By event: its row. Tied events are neighbours, and follow the rows that were censored at their time."""
    tie_starts: Ints
    """By event: the first row of its tie."""
    tie_stops: Ints
    tie_shares: Floats
    """By event: how much of its tie is still at risk, which by Efron's rule is 1/d, 2/d, ... 1."""
    tie_weights: Floats
    """By event: the mean weight of its tie."""

    @staticmethod
    def of(train: Floats, labels: Labels, weights: Floats) -> "RiskSets":
        order = np.lexsort((Survival.events(labels), -np.abs(labels)))
        order = order[weights[order] > 0]
        event_rows = np.flatnonzero(Survival.events(labels[order]))
        events = order[event_rows]
        _, firsts, ties, counts = np.unique(-labels[events], return_index=True, return_inverse=True, return_counts=True)
        starts = event_rows[firsts][ties]
        return RiskSets(
            train=_padded(train[:, order]),
            weights=_padded(weights[order]),
            event_weights=_padded(np.where(Survival.events(labels), weights, 0.0)[order]),
            event_rows=event_rows,
            tie_starts=starts,
            tie_stops=starts + counts[ties],
            tie_shares=(event_rows - starts + 1) / counts[ties],
            tie_weights=_padded((np.bincount(ties, weights[events]) / counts)[ties]),
        )


def _padded(values: Floats) -> Floats:
    room = aligned_zeros(*values.shape[:-1], padded(values.shape[-1]))
    room[..., : values.shape[-1]] = values
    return room


class Room(NamedTuple):
    """The working arrays of fits of up to so many terms."""

    hazards: Floats
    """By row: its weight times its relative hazard."""
    expected: Floats
    """By row: how many events the model expects of it, times its weight."""
    by_row: Floats
    sums: Floats
    """Running sums over the rows, from 0."""
    at_risk: Floats
    """By event: the sum of the hazards at risk."""
    means: Floats
    """Terms x events: each column's mean over those at risk, times the root of the event's weight."""
    factor: Floats
    """The lower Cholesky factor of the Hessian. A term that is not moved has an infinite diagonal."""
    gradient: Floats
    step: Floats
    trial: Floats

    @staticmethod
    def of(sets: RiskSets, terms: int) -> "Room":
        rows = len(sets.weights)
        events = len(sets.tie_weights)
        return Room(
            hazards=np.zeros(rows),
            expected=np.zeros(rows),
            by_row=np.zeros(rows),
            sums=np.zeros(rows + 1),
            at_risk=np.ones(events),
            means=np.zeros((terms, events)),
            factor=np.zeros((terms, terms)),
            gradient=np.zeros(terms),
            step=np.zeros(terms),
            trial=np.zeros(terms),
        )


@subroutine
def _sum_at_risk(sets: RiskSets, by_row: Floats, sums: Floats, by_event: Floats) -> None:
    running = 0.0
    for row in range(len(by_row)):
        running += by_row[row]
        sums[row + 1] = running
    for event in range(len(sets.event_rows)):
        # Unsigned indices spare the test for a negative one.
        before = sums[np.uint64(sets.tie_starts[event])]
        by_event[event] = before + sets.tie_shares[event] * (sums[np.uint64(sets.tie_stops[event])] - before)


@subroutine
def _loss(sets: RiskSets, alpha: float, columns: Ints, coefficients: Floats, room: Room) -> float:
    """Minus the penalised log likelihood. It leaves `hazards` and `at_risk` for the derivatives."""
    rows = len(sets.weights)
    risks = room.by_row
    fill(risks, 0.0, rows)
    for term in range(len(columns)):
        add_scaled(risks, coefficients[term], sets.train[columns[term]], rows)
    highest = spread(-math.inf)
    for row in range(0, rows, WIDTH):
        highest = maximum(highest, load(risks, row))
    shift = greatest(highest)
    losses = spread(0.0)
    for row in range(0, rows, WIDTH):
        risk = load(risks, row) - shift
        store(room.hazards, row, exp(risk) * load(sets.weights, row))
        losses -= risk * load(sets.event_weights, row)
    _sum_at_risk(sets, room.hazards, room.sums, room.at_risk)
    for event in range(0, len(room.at_risk), WIDTH):
        losses = fma(log(load(room.at_risk, event)), load(sets.tie_weights, event), losses)
    return float(total(losses)) + alpha * dot(coefficients, coefficients, len(columns)) / 2


@inline
def _expect_events(sets: RiskSets, room: Room) -> None:
    """Each row's hazard times the baseline's, which has risen at each event that the row was at risk of."""
    rows = len(sets.weights)
    rises = room.by_row
    fill(rises, 0.0, rows)
    for event in range(len(sets.event_rows)):
        rise = sets.tie_weights[event] / room.at_risk[event]
        rises[sets.tie_stops[event] - 1] += sets.tie_shares[event] * rise
        if sets.tie_starts[event] and sets.tie_shares[event] < 1:
            rises[sets.tie_starts[event] - 1] += (1 - sets.tie_shares[event]) * rise
    baseline = 0.0
    for row in range(rows - 1, -1, -1):
        baseline += rises[row]
        room.expected[row] = room.hazards[row] * baseline


@inline
def _multiply(product: Floats, a: Floats, b: Floats) -> None:
    for i in range(0, len(product), WIDTH):
        store(product, i, load(a, i) * load(b, i))


@subroutine
def _differentiate(sets: RiskSets, alpha: float, columns: Ints, coefficients: Floats, room: Room) -> None:
    """Fill `gradient` and `factor`, at the coefficients whose loss was taken last."""
    rows = len(sets.weights)
    events = len(sets.event_rows)
    factor = room.factor
    _expect_events(sets, room)
    for term in range(len(columns)):
        cells = sets.train[columns[term]]
        excess = dot(room.expected, cells, rows) - dot(sets.event_weights, cells, rows)
        room.gradient[term] = excess + alpha * coefficients[term]

        means = room.means[term]
        _multiply(room.by_row, room.hazards, cells)
        _sum_at_risk(sets, room.by_row, room.sums, means)
        for event in range(events):
            means[event] *= math.sqrt(sets.tie_weights[event]) / room.at_risk[event]

        _multiply(room.by_row, room.expected, cells)
        for other in range(term):
            entry = dot(room.by_row, sets.train[columns[other]], rows) - dot(means, room.means[other], events)
            factor[term, other] = (entry - dot(factor[term], factor[other], other)) / factor[other, other]
        whole = dot(room.by_row, cells, rows) + alpha
        pivot = whole - dot(means, means, events) - dot(factor[term], factor[term], term)
        factor[term, term] = math.sqrt(pivot) if pivot > _LEAST_PIVOT * whole else math.inf


@inline
def _solve_for_step(room: Room, terms: int) -> None:
    step = room.step
    for term in range(terms):
        step[term] = (room.gradient[term] - dot(room.factor[term], step, term)) / room.factor[term, term]
    for term in range(terms - 1, -1, -1):
        step[term] /= room.factor[term, term]
        add_scaled(step, -step[term], room.factor[term], term)


@subroutine
def _descend(sets: RiskSets, alpha: float, columns: Ints, coefficients: Floats, loss: float, room: Room) -> float:
    """Take the step, halved until the loss falls. Returns the new loss, or NaN where no step lowers it."""
    share = 1.0
    while share > _LEAST_STEP:
        copy(room.trial, coefficients, len(columns))
        add_scaled(room.trial, -share, room.step, len(columns))
        reached = _loss(sets, alpha, columns, room.trial, room)
        if reached <= loss + _LOSS_ROUNDING * abs(loss):
            copy(coefficients, room.trial, len(columns))
            return reached
        share /= 2
    return math.nan


@kernel
def fit_each(
    sets: RiskSets,
    alpha: float,
    tolerance: float,
    subsets: Ints,
    solutions: Floats,
    rounds: Ints,
    effort: int,
    room: Room,
) -> bool:
    """Improve each subset's row of `solutions` until the Newton decrement is within `tolerance`.

    Returns False once it has spent `effort` products. A later call goes on from `rounds`, which start at 0.
    """
    for move in range(len(subsets)):
        if rounds[move] == _MOST_ROUNDS:
            continue
        columns = subsets[move, : length_of(subsets[move])]
        terms = len(columns)
        coefficients = solutions[move]
        loss = _loss(sets, alpha, columns, coefficients, room)
        while rounds[move] < _MOST_ROUNDS and math.isfinite(loss):
            if effort <= 0:
                return False
            effort -= len(sets.weights) * (terms + 8) ** 2
            rounds[move] += 1
            _differentiate(sets, alpha, columns, coefficients, room)
            _solve_for_step(room, terms)
            if dot(room.gradient, room.step, terms) <= tolerance:
                # This near the optimum a whole step is safe, and squares the error.
                add_scaled(coefficients, -1.0, room.step, terms)
                break
            loss = _descend(sets, alpha, columns, coefficients, loss, room)
        rounds[move] = _MOST_ROUNDS
    return True


@kernel
def fill_risks(test: Floats, subsets: Ints, solutions: Floats, decisions: Floats) -> None:
    """Each subset's linear predictor for the test rows."""
    for move in range(len(subsets)):
        risks = decisions[move, 0]
        fill(risks, 0.0, len(risks))
        for term in range(length_of(subsets[move])):
            add_scaled(risks, solutions[move, term], test[subsets[move, term]], len(risks))
