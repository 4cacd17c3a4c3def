"""Columns and targets in the form that the linear models and the smoother take them."""

from dataclasses import dataclass

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import Scaling
from featsieve.targets import Classes
from featsieve.types import Bools, Floats, Ints

_MOST_DEVIATIONS = 4
_SAMPLED_ROWS = 500
_TAIL_PARTS = 20
_MOST_RANGES = 5
"""A cell is first pulled in to so many times the range between the outer twentieths, lest it set the scale."""
_TINY = 1e-9


@dataclass(frozen=True)
class Scaled:
    values: Floats
    """Columns x rows, centred."""
    targets: Floats
    """Outputs x rows, centred and with a total variance of 1: the number, or an indicator of each class."""
    weights: Floats
    """They add up to 1, and every class has the same share."""
    classes: Ints
    """Each row's class, or 0 where the target has none."""
    blocks: Ints
    """Rows that share this number are too alike to vouch for one another: copies, or of one group or one time."""

    def take(self, rows: Ints) -> "Scaled":
        """Some of the rows, with each class's weight as it was."""
        classes = self.classes[rows]
        totals = np.bincount(self.classes, self.weights)
        taken = np.bincount(classes, self.weights[rows], len(totals))
        weights = self.weights[rows] * (totals / np.maximum(taken, 1e-300))[classes]
        values = self.values.take(rows, axis=1)
        return Scaled(values, self.targets.take(rows, axis=1), weights, classes, self.blocks[rows])

    def covariances(self) -> tuple[Floats, Floats]:
        """Of the columns with one another, and with the targets."""
        weighted = self.values * self.weights
        return weighted @ self.values.T, weighted @ self.targets.T


def scaled_rows(design: Design) -> Scaled:
    samples = design.samples
    weights = samples.balanced_weights
    values = _winsorised(design.values(), weights, np.isin(design.features, list(design.table.categories)))
    # A text feature counts as one number would, however many columns it has.
    features = np.unique(design.features, return_inverse=True)[1]
    spreads = np.sqrt(np.bincount(features, values**2 @ weights))
    values /= np.maximum(spreads, _TINY)[features, None]

    targets = _targets(design, weights)
    targets -= (targets @ weights)[:, None]
    targets /= max(np.sqrt((targets**2 @ weights).sum()), _TINY)
    classes = design.target.class_of(design.labels)
    return Scaled(values, targets, weights, classes, samples.structure.independent_parts)


def _targets(design: Design, weights: Floats) -> Floats:
    if isinstance(design.target, Classes):
        # The smoother treats every class alike, so the first of two needs an indicator too.
        return np.asarray(design.labels == np.arange(design.target.decision_count)[:, None], float)
    return _winsorised(design.target.as_outputs(design.labels), weights, np.zeros(1, bool))


def _winsorised(values: Floats, weights: Floats, is_text: Bools) -> Floats:
    """Centred, with gaps filled. Numbers are standardised, and pulled in so that no wild cell flattens the rest."""
    Scaling.fit(values)
    sample = np.sort(values[:, :: values.shape[1] // _SAMPLED_ROWS + 1])
    tail = sample.shape[1] // _TAIL_PARTS
    low = sample[:, [tail]]
    high = sample[:, [-1 - tail]]
    reach = np.where(high > low, _MOST_RANGES * (high - low), np.inf)
    values = values.clip(low - reach, high + reach)

    scaling = Scaling.fit(values)
    limit = np.where(is_text, np.inf, _MOST_DEVIATIONS)[:, None]
    values = scaling.standardise(values).clip(-limit, limit)
    values[is_text] *= scaling.deviations[is_text, None]
    values -= (values @ weights)[:, None]
    return values
