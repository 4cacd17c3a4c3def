"""Gradient boosting on any subset of ranked columns: of the log loss for classes, and squared error for numbers."""

import math
from typing import NamedTuple

import numpy as np

from featsieve.compiled.jit import inline, kernel
from featsieve.compiled.tree_growth import Limits, Outputs, Ranked, Room, grow, mixed
from featsieve.compiled.tree_splits import Targets
from featsieve.steps import Steps
from featsieve.targets import Labels, Target
from featsieve.trees.forest import CELLS_A_CALL, NOTHING, Growth
from featsieve.trees.ranks import RankedColumns
from featsieve.types import Floats, Ints


class Stagewise(NamedTuple):
    """Outputs x rows. Two classes have one output, the second's logit, and more have one each."""

    wanted: Floats
    fitted: Floats
    predictions: Floats
    residuals: Floats
    curvatures: Floats
    gains: Floats
    step: float
    classifies: bool


class Boosting:
    def __init__(self, columns: RankedColumns, labels: Labels, target: Target, weights: Floats) -> None:
        classes = len(target.classes)
        self._columns, self._classes = columns, classes
        self._targets = Targets(weights, NOTHING, np.empty(0, np.uint32))
        self._wanted = target.as_outputs(labels)
        means = (self._wanted * weights).sum(axis=1, keepdims=True) / weights.sum()
        priors = means.clip(1e-15, 1 - 1e-15)
        self._start = np.log(priors / (1 - priors) if classes == 2 else priors) if classes else means
        self._room = Room.empty(len(labels), columns.ranked.test.shape[1], len(columns.keys), 0)

    def predict(self, columns: Ints, growth: Growth, rate: float, decisions: Floats) -> Steps[None]:
        """Fill classes x test rows with logits, or for regression with predictions."""
        decisions[0] = 0
        yield from self._boost(columns, growth, rate, decisions[self._classes == 2 :], NOTHING)

    def importances(self, columns: Ints, growth: Growth, rate: float) -> Steps[Floats]:
        predictions, gains = np.empty((len(self._wanted), len(self._room.test_rows))), np.zeros(len(columns))
        yield from self._boost(columns, growth, rate, predictions, gains)
        return gains[self._columns.in_order(columns).argsort()] / (gains.sum() or 1)

    def _boost(self, columns: Ints, growth: Growth, rate: float, predictions: Floats, gains: Floats) -> Steps[None]:
        columns, outputs = columns[self._columns.in_order(columns)], len(self._wanted)
        fitted, residuals, curvatures = np.ones((3, *self._wanted.shape))
        fitted[:], predictions[:] = self._start, self._start
        rate *= (outputs - 1) / outputs or 1
        state = Stagewise(self._wanted, fitted, predictions, residuals, curvatures, gains, rate, self._classes > 0)
        step = 4 * CELLS_A_CALL // (fitted.size * len(columns)) + 1
        for first in range(0, growth.trees, step):
            if first:
                yield
            stages = growth.seed, first, min(first + step, growth.trees)
            _add_stages(
                self._columns.ranked, columns, self._targets, growth.limits(len(columns)), *stages, state, self._room
            )


@inline
def _find_residuals(state: Stagewise) -> None:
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
    targets: Targets,
    limits: Limits,
    seed: int,
    first: int,
    stop: int,
    state: Stagewise,
    room: Room,
) -> None:
    for stage in range(first, stop):
        _find_residuals(state)
        for output in range(len(state.fitted)):
            own = Targets(targets.weights, state.residuals[output], targets.classes)
            predictions = state.predictions[output : output + 1]
            outputs = Outputs(predictions, state.gains, state.fitted[output], state.curvatures[output], state.step)
            grow(ranked, columns, own, limits, mixed(mixed(mixed(seed, 0), stage), output), outputs, room)
