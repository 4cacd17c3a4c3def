"""The penalised logistic loss on some of a fold's columns, its gradient, and an approximate inverse of its Hessian.

Two classes have one row of coefficients and more have one each, as in scikit-learn. The last column is the intercept.
"""

import math
from typing import NamedTuple

from featsieve.compiled.arithmetic import add_scaled, dot, exp, fill, log
from featsieve.compiled.jit import inline, subroutine
from featsieve.compiled.lanes import WIDTH, fma, load, maximum, spread, store, total
from featsieve.types import Floats, Ints

FULL_HESSIAN_TERMS = 96
"""With more terms than this, only the Hessian's diagonal is worth its cost."""


class Objective(NamedTuple):
    train: Floats
    """Columns x padded rows, ending with a column of ones."""
    targets: Floats
    """Outputs x padded rows: 1 where the row is of that class."""
    weights: Floats
    """C times each row's class weight; 0 in the padding."""
    probabilities: Floats
    """Outputs x padded rows, as `evaluate` last left them."""
    row_work: Floats
    """2 x padded rows."""
    factors: Floats
    """Outputs x terms x terms: Cholesky factors of each output's own block of the Hessian."""
    diagonals: Floats


@subroutine
def evaluate(objective: Objective, columns: Ints, coefficients: Floats, gradient: Floats) -> float:
    """The loss. Coefficients and gradient are outputs x terms, flat."""
    logits, terms = objective.probabilities, len(columns)
    outputs, rows = logits.shape
    loss = 0.0
    for output in range(outputs):
        own = coefficients[output * terms :]
        loss += dot(own, own, terms - 1) / 2
        fill(logits[output], own[terms - 1], rows)
        for term in range(terms - 1):
            add_scaled(logits[output], own[term], objective.train[columns[term]], rows)
    losses = spread(0.0)
    for row in range(0, rows, WIDTH):
        # With one output, the other class has a logit of 0.
        highest, of_truth = spread(0.0 if outputs == 1 else -math.inf), spread(0.0)
        for output in range(outputs):
            highest = maximum(highest, load(logits[output], row))
            of_truth = fma(load(logits[output], row), load(objective.targets[output], row), of_truth)
        mass = exp(0.0 - highest) if outputs == 1 else spread(0.0)
        for output in range(outputs):
            share = exp(load(logits[output], row) - highest)
            store(logits[output], row, share)
            mass += share
        losses = fma(log(mass) + (highest - of_truth), load(objective.weights, row), losses)
        inverse = 1.0 / mass
        for output in range(outputs):
            store(logits[output], row, load(logits[output], row) * inverse)
    errors = objective.row_work[0]
    for output in range(outputs):
        for row in range(0, rows, WIDTH):
            error = load(objective.probabilities[output], row) - load(objective.targets[output], row)
            store(errors, row, error * load(objective.weights, row))
        for term in range(terms):
            penalty = coefficients[output * terms + term] if term < terms - 1 else 0.0
            gradient[output * terms + term] = dot(errors, objective.train[columns[term]], rows) + penalty
    return loss + float(total(losses))


@subroutine
def refresh_hessian(objective: Objective, columns: Ints) -> None:
    curvature, weighted, terms = objective.row_work[0], objective.row_work[1], len(columns)
    for output in range(len(objective.targets)):
        for row in range(0, len(curvature), WIDTH):
            chance = load(objective.probabilities[output], row)
            store(curvature, row, fma(chance, 1.0 - chance, 1e-9) * load(objective.weights, row))
        factor, diagonal = objective.factors[output], objective.diagonals[output]
        for term in range(terms):
            cells = objective.train[columns[term]]
            for row in range(0, len(curvature), WIDTH):
                store(weighted, row, load(curvature, row) * load(cells, row))
            pivot = own = dot(weighted, cells, len(cells)) + (term < terms - 1)
            if terms <= FULL_HESSIAN_TERMS:
                for other in range(term):
                    entry = dot(weighted, objective.train[columns[other]], len(cells))
                    factor[term, other] = (entry - dot(factor[term], factor[other], other)) / diagonal[other]
                pivot -= dot(factor[term], factor[term], term)
            diagonal[term] = math.sqrt(max(pivot, 1e-13 * own))


@inline
def precondition(objective: Objective, terms: int, vector: Floats) -> None:
    outputs, full = len(objective.targets), terms <= FULL_HESSIAN_TERMS
    for output in range(outputs):
        own, factor, diagonal = vector[output * terms :], objective.factors[output], objective.diagonals[output]
        for term in range(terms):
            own[term] = (own[term] - (dot(factor[term], own, term) if full else 0.0)) / diagonal[term]
        for term in range(terms - 1, -1, -1):
            own[term] /= diagonal[term]
            if full:
                add_scaled(own, -own[term], factor[term], term)
    # Moving every class's coefficients alike changes no probability, and the optimum's sum to zero.
    for term in range(terms if outputs > 1 else 0):
        mean = 0.0
        for output in range(outputs):
            mean += vector[output * terms + term] / outputs
        for output in range(outputs):
            vector[output * terms + term] -= mean
