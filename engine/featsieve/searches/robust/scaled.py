"""Columns and targets in the form that the linear model and the smoother take them."""

from dataclasses import dataclass

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.columns.scaling import Scaling
from featsieve.data.rows.samples import Samples, Split
from featsieve.types import Floats, Ints

_MOST_DEVIATIONS = 4
_SAMPLED_ROWS = 500
_TIME_BLOCKS = 20


@dataclass(frozen=True)
class Scaled:
    values: Floats
    """Columns x rows, centred."""
    targets: Floats
    """Outputs x rows, centred and with a total variance of 1: the number, or an indicator of each class."""
    weights: Floats
    """They add up to 1, and every class has the same share."""
    classes: Ints
    """Each row's class, or 0 for regression."""
    blocks: Ints
    """Rows that share this number are too alike to vouch for one another: copies, or of one group or one time."""

    def take(self, rows: Ints) -> "Scaled":
        weights = self.weights[rows]
        shares = np.bincount(self.classes, self.weights) / np.maximum(
            np.bincount(self.classes[rows], weights, self.classes.max() + 1), 1e-300
        )
        values, targets = self.values.take(rows, axis=1), self.targets.take(rows, axis=1)
        return Scaled(values, targets, weights * shares[self.classes[rows]], self.classes[rows], self.blocks[rows])

    def covariances(self) -> tuple[Floats, Floats]:
        """Of the columns with one another, and with the targets."""
        weighted = self.values * self.weights
        return weighted @ self.values.T, weighted @ self.targets.T


def scaled_rows(design: Design) -> Scaled:
    everyone = np.arange(len(design.samples))
    return scaled_split(design, (everyone, everyone[:1]))[0]


def scaled_split(design: Design, split: Split) -> tuple[Scaled, Scaled]:
    """Both are scaled as the training rows are."""
    train, test = (design.samples.take(rows) for rows in split)
    weights, labels = train.balanced_weights, [design.labels[rows] for rows in split]
    values = _tamed(*design.split_values(split), weights, np.isin(design.features, list(design.table.categories)))
    # A text feature counts as one number would, however many columns it has.
    features = np.unique(design.features, return_inverse=True)[1]
    spreads = np.sqrt(np.bincount(features, values[0] ** 2 @ weights))[features]
    values = values[0] / np.maximum(spreads, 1e-9)[:, None], values[1] / np.maximum(spreads, 1e-9)[:, None]
    if design.classes:
        targets = [1.0 * (own == np.arange(len(design.classes))[:, None]) for own in labels]
    else:
        targets = list(_tamed(labels[0][None].copy(), labels[1][None].copy(), weights, np.zeros(1, bool)))
    mean = (targets[0] @ weights)[:, None]
    spread = max(np.sqrt(((targets[0] - mean) ** 2 @ weights).sum()), 1e-9)
    first, second = (
        Scaled(own, (target - mean) / spread, samples.balanced_weights, design.samples.strata[rows], _blocks(samples))
        for own, target, samples, rows in zip(values, targets, (train, test), split, strict=True)
    )
    return first, second


def _tamed(train: Floats, test: Floats, weights: Floats, is_text: np.ndarray) -> tuple[Floats, Floats]:
    """Centred, with gaps filled. Numbers are standardised, and pulled in so that no wild cell flattens the rest."""
    test = Scaling.fit(train).impute(test)
    sample = np.sort(train[:, :: train.shape[1] // _SAMPLED_ROWS + 1])
    low, high = sample[:, [sample.shape[1] // 20]], sample[:, [-1 - sample.shape[1] // 20]]
    reach = np.where(high > low, 5 * (high - low), np.inf)
    train, test = train.clip(low - reach, high + reach), test.clip(low - reach, high + reach)
    scaling = Scaling.fit(train)
    limit, unit = (
        np.where(is_text, np.inf, _MOST_DEVIATIONS)[:, None],
        np.where(is_text, scaling.deviations, 1)[:, None],
    )
    train, test = (scaling.standardise(part).clip(-limit, limit) * unit for part in (train, test))
    mean = (train @ weights)[:, None]
    return train - mean, test - mean


def _blocks(samples: Samples) -> Ints:
    if samples.order is not None:
        return samples.order.argsort(kind="stable").argsort() * _TIME_BLOCKS // len(samples)
    return np.arange(len(samples)) if samples.blocks is None else samples.blocks
