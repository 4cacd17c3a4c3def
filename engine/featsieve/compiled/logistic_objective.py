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
_LEAST_CURVATURE = 1e-9
"""Added to each row's p (1 - p), so that the intercept has a curvature even where every row is certain."""
_LEAST_PIVOT_SHARE = 1e-13
"""Of a term's own diagonal entry. Below it, a pivot is only rounding."""


class Objective(NamedTuple):
    """A fold's training rows, and the working arrays of a fit to them."""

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
    """Outputs x terms: those factors' diagonals."""


@inline
def _logits_to_probabilities(objective: Objective) -> float:
    """Apply the softmax to `probabilities`, which holds logits. Returns the weighted log loss."""
    logits = objective.probabilities
    outputs, rows = logits.shape
    losses = spread(0.0)
    for row in range(0, rows, WIDTH):
        # With one output, the other class has a logit of 0.
        highest = spread(0.0 if outputs == 1 else -math.inf)
        of_truth = spread(0.0)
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
    return float(total(losses))


@subroutine
def evaluate(objective: Objective, columns: Ints, coefficients: Floats, gradient: Floats) -> float:
    """Fill the gradient, and return the loss. Coefficients and gradient are outputs x terms, flat."""
    logits = objective.probabilities
    outputs, rows = logits.shape
    terms = len(columns)
    intercept = terms - 1
    penalty = 0.0
    for output in range(outputs):
        own = coefficients[output * terms :]
        penalty += dot(own, own, intercept) / 2
        fill(logits[output], own[intercept], rows)
        for term in range(intercept):
            add_scaled(logits[output], own[term], objective.train[columns[term]], rows)
    log_loss = _logits_to_probabilities(objective)
    errors = objective.row_work[0]
    for output in range(outputs):
        for row in range(0, rows, WIDTH):
            error = load(objective.probabilities[output], row) - load(objective.targets[output], row)
            store(errors, row, error * load(objective.weights, row))
        for term in range(terms):
            of_penalty = coefficients[output * terms + term] if term < intercept else 0.0
            gradient[output * terms + term] = dot(errors, objective.train[columns[term]], rows) + of_penalty
    return penalty + log_loss


@subroutine
def refresh_hessian(objective: Objective, columns: Ints) -> None:
    """Factor each output's block of the Hessian, at the probabilities that `evaluate` last left."""
    curvature = objective.row_work[0]
    weighted = objective.row_work[1]
    terms = len(columns)
    for output in range(len(objective.targets)):
        for row in range(0, len(curvature), WIDTH):
            chance = load(objective.probabilities[output], row)
            store(curvature, row, fma(chance, 1.0 - chance, _LEAST_CURVATURE) * load(objective.weights, row))
        factor = objective.factors[output]
        diagonal = objective.diagonals[output]
        for term in range(terms):
            cells = objective.train[columns[term]]
            for row in range(0, len(curvature), WIDTH):
                store(weighted, row, load(curvature, row) * load(cells, row))
            of_penalty = 1.0 if term < terms - 1 else 0.0
            own = dot(weighted, cells, len(cells)) + of_penalty
            pivot = own
            if terms <= FULL_HESSIAN_TERMS:
                for other in range(term):
                    entry = dot(weighted, objective.train[columns[other]], len(cells))
                    factor[term, other] = (entry - dot(factor[term], factor[other], other)) / diagonal[other]
                pivot -= dot(factor[term], factor[term], term)
            diagonal[term] = math.sqrt(max(pivot, _LEAST_PIVOT_SHARE * own))


@inline
def precondition(objective: Objective, terms: int, vector: Floats) -> None:
    """Multiply the vector by the inverse of what `refresh_hessian` factored: forward and then back substitution."""
    outputs = len(objective.targets)
    full = terms <= FULL_HESSIAN_TERMS
    for output in range(outputs):
        own = vector[output * terms :]
        factor = objective.factors[output]
        diagonal = objective.diagonals[output]
        for term in range(terms):
            known = dot(factor[term], own, term) if full else 0.0
            own[term] = (own[term] - known) / diagonal[term]
        for term in range(terms - 1, -1, -1):
            own[term] /= diagonal[term]
            if full:
                add_scaled(own, -own[term], factor[term], term)
    if outputs == 1:
        return
    # Moving every class's coefficients alike changes no probability, and the optimum's sum to zero.
    for term in range(terms):
        mean = 0.0
        for output in range(outputs):
            mean += vector[output * terms + term] / outputs
        for output in range(outputs):
            vector[output * terms + term] -= mean
