"""Imputing, scaling and class means, for arrays of columns x rows."""

from dataclasses import dataclass

import numpy as np

from featsieve.types import Bools, Floats, Ints


@dataclass(frozen=True)
class Scaling:
    """What is learned from training rows before any model sees them, one entry a column."""

    medians: Floats
    means: Floats
    deviations: Floats
    """1 for a constant column."""
    constant: Bools

    @staticmethod
    def fit(values: Floats) -> "Scaling":
        """Fit to columns x rows, and fill their missing cells in place."""
        medians = np.zeros(len(values))
        for column in np.flatnonzero(np.isnan(values.sum(axis=1))):
            missing = np.isnan(values[column])
            medians[column] = 0.0 if missing.all() else np.median(values[column, ~missing])
            values[column, missing] = medians[column]
        centred = values - values[:, :1]  # Leaves a constant column exactly zero, and a huge offset out of the sums.
        shift = centred.mean(axis=1)
        centred -= shift[:, None]
        reach = np.maximum(centred.max(axis=1), -centred.min(axis=1))
        constant = reach == 0
        reach[constant] = 1
        centred /= reach[:, None]  # So that the squares neither overflow nor vanish.
        deviations = reach * np.sqrt(np.einsum("ij,ij->i", centred, centred) / values.shape[1])
        return Scaling(medians, values[:, 0] + shift, np.where(constant, 1.0, deviations), constant)

    def impute(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        return np.where(missing, self.medians[:, None], values) if missing.any() else values

    def standardise(self, values: Floats) -> Floats:
        scaled = values - self.means[:, None]
        scaled /= self.deviations[:, None]
        return scaled


def by_class(values: Floats, labels: Ints) -> tuple[Floats, Ints, Floats]:
    """A copy of columns x rows sorted by class, the classes' sizes, and their means as columns x classes."""
    counts = np.bincount(labels)
    ordered = values.take(np.argsort(labels, kind="stable"), axis=1)
    return ordered, counts, np.add.reduceat(ordered, counts.cumsum() - counts, axis=1) / counts


def within_class(values: Floats, labels: Ints) -> tuple[Floats, Ints, Floats]:
    """As `by_class`, with each row less its class's mean."""
    ordered, counts, means = by_class(values, labels)
    for part, mean in zip(np.split(ordered, counts.cumsum()[:-1], axis=1), means.T, strict=True):
        part -= mean[:, None]
    return ordered, counts, means
