"""Gradient boosting (Friedman 2001) on any subset of ranked columns: of the log loss for classes, and otherwise of the
squared error."""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.splitmix import random_word
from featsieve.compiled.tree_growth import Outputs, Ranked, Scratch, SplitRules, grow
from featsieve.compiled.tree_splits import Responses
from featsieve.steps import Steps
from featsieve.targets import Classes, Labels, Target
from featsieve.trees.forest import CELLS_A_CALL, NO_CLASSES, NOTHING, Growth
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Floats, Ints

_CELLS_A_CALL = 4 * CELLS_A_CALL
"""Its trees are shallow, and take about a quarter of the time of a forest's."""
_LEAST_PRIOR = 1e-15
"""Keeps the logit of a class that has no weight finite."""


class Stagewise(NamedTuple):
    """A fit so far, as outputs x rows. Two classes have one output, the second's logit, and more have one each."""

    wanted: Floats
    fitted: Floats
    predictions: Floats
    """For the test rows."""
    residuals: Floats
    curvatures: Floats
    gains: Floats
    """By place in the subset. Empty where they are not wanted."""
    step: float
    classifies: bool


class Boosting:
    """Predictions and importances from stages that are fitted anew for each call."""

    def __init__(self, columns: RankedColumns, labels: Labels, target: Target, weights: Floats) -> None:
        self._columns = columns
        self._target = target
        self._responses = Responses(weights, NOTHING, NO_CLASSES)
        self._wanted = target.as_outputs(labels)
        self._start = self._first_guess(weights)
        self._scratch = Scratch.empty(len(labels), columns.test_rows, len(columns.keys), classes=0)

    def _first_guess(self, weights: Floats) -> Floats:
        """Outputs x 1: the constant that fits best."""
        means: Floats = (self._wanted * weights).sum(axis=1, keepdims=True) / weights.sum()
        if not isinstance(self._target, Classes):
            return means
        priors = means.clip(_LEAST_PRIOR, 1 - _LEAST_PRIOR)
        if self._target.decision_count == 2:
            return np.asarray(np.log(priors / (1 - priors)))
        return np.asarray(np.log(priors))

    def predict(self, columns: Ints, growth: Growth, rate: float, decisions: Floats) -> Steps[None]:
        """Fill classes x test rows with logits, or for a target that has no classes with predictions."""
        decisions[0] = 0  # The logit of the first of two classes, which has no output.
        yield from self._boost(columns, growth, rate, decisions[-len(self._wanted) :], NOTHING)

    def importances(self, columns: Ints, growth: Growth, rate: float) -> Steps[Floats]:
        """Each column's share of the fall in squared error."""
        predictions = np.empty((len(self._wanted), self._columns.test_rows))
        gains = np.zeros(len(columns))
        yield from self._boost(columns, growth, rate, predictions, gains)
        return self._columns.shares(columns, gains)

    def _boost(self, columns: Ints, growth: Growth, rate: float, predictions: Floats, gains: Floats) -> Steps[None]:
        columns = columns[self._columns.in_order(columns)]
        fitted, residuals, curvatures = np.ones((3, *self._wanted.shape))
        fitted[:] = self._start
        predictions[:] = self._start
        outputs = len(self._wanted)
        if outputs > 1:
            rate *= (outputs - 1) / outputs  # Friedman's factor for several classes.
        classifies = isinstance(self._target, Classes)
        state = Stagewise(self._wanted, fitted, predictions, residuals, curvatures, gains, float(rate), classifies)
        rules = growth.rules(len(columns))
        step = _CELLS_A_CALL // (fitted.size * len(columns)) + 1
        for first in range(0, growth.trees, step):
            if first:
                yield
            stop = min(first + step, growth.trees)
            _add_stages(
                self._columns.ranked, columns, self._responses, rules, growth.seed, first, stop, state, self._scratch
            )


@inline
def _find_residuals(state: Stagewise) -> None:
    """The loss's slope, negated, and for classes its curvature. For squared error that stays 1."""
    outputs, rows = state.fitted.shape
    for row in range(rows):
        if not state.classifies:
            state.residuals[0, row] = state.wanted[0, row] - state.fitted[0, row]
            continue
        # With one output, the other class has a logit of 0.
        highest = 0.0 if outputs == 1 else -math.inf
        for output in range(outputs):
            highest = max(highest, state.fitted[output, row])
        mass = math.exp(-highest) if outputs == 1 else 0.0
        for output in range(outputs):
            state.residuals[output, row] = math.exp(state.fitted[output, row] - highest)
            mass += state.residuals[output, row]
        for output in range(outputs):
            chance = state.residuals[output, row] / mass
            state.residuals[output, row] = state.wanted[output, row] - chance
            state.curvatures[output, row] = chance * (1 - chance)


@kernel
def _add_stages(
    ranked: Ranked,
    columns: Ints,
    responses: Responses,
    rules: SplitRules,
    seed: int,
    first: int,
    stop: int,
    state: Stagewise,
    scratch: Scratch,
) -> None:
    """Fit the stages that are numbered from `first` up to `stop`. Each grows one tree for each output."""
    for stage in range(first, stop):
        _find_residuals(state)
        stage_key = random_word(random_word(seed, 0), stage)
        for output in range(len(state.fitted)):
            residuals = Responses(responses.weights, state.residuals[output], responses.classes)
            predictions = state.predictions[output : output + 1]
            outputs = Outputs(predictions, state.gains, state.fitted[output], state.curvatures[output], state.step)
            grow(ranked, columns, residuals, rules, random_word(stage_key, output), outputs, scratch)
