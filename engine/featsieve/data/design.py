"""A table's features as numeric columns, and the imputing and scaling that are fitted to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsieve.arrays import bounds_of, ranges
from featsieve.data.table import Table
from featsieve.types import Bools, Floats, Ints

RARE_SHARE = 0.01
_GREATEST_F = 1e9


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


@dataclass(frozen=True, eq=False)
class Design:
    values: Floats
    """Columns x rows, with NaN for a missing number."""
    starts: Ints
    """Feature f is the columns from starts[f] up to starts[f + 1]."""
    reference: Bools
    """Marks the commonest level of each text feature, which the other levels imply."""
    labels: Ints
    classes: list[str]
    groups: Ints | None

    @staticmethod
    def of(table: Table, training: Ints | None = None) -> "Design":
        """Encode a table. Which categories are rare is decided on the `training` rows, by default all."""
        cells = table.values if isinstance(table.values, np.ndarray) else table.take(np.arange(table.values.shape[0]))
        levels = {
            feature: _pooled_levels(cells[feature], len(names), training) for feature, names in table.categories.items()
        }
        widths = np.ones(len(cells), np.int64)
        widths[list(levels)] = [codes.max() + 1 for codes in levels.values()]
        starts = bounds_of(widths)
        reference = np.zeros(starts[-1], bool)
        values = np.repeat(cells, widths, axis=0) if levels else cells
        for feature, codes in levels.items():
            block = values[starts[feature] : starts[feature + 1]]
            block[:] = codes == np.arange(len(block))[:, None]
            reference[starts[feature] + block.sum(axis=1).argmax()] = len(block) > 1
        return Design(values, starts, reference, table.labels, [c.label for c in table.info.classes], table.groups)

    def on_rows(self, rows: Ints) -> "Design":
        """The same columns on some of the rows, with only the classes that those rows hold."""
        present, labels = np.unique(self.labels[rows], return_inverse=True)
        groups = None if self.groups is None else self.groups[rows]
        classes = [self.classes[label] for label in present]
        return Design(self.values.take(rows, axis=1), self.starts, self.reference, labels, classes, groups)

    def on_features(self, features: Sequence[int]) -> "Design":
        widths = np.diff(self.starts)[list(features)]
        columns = ranges(self.starts[list(features)], widths)
        return replace(self, values=self.values[columns], starts=bounds_of(widths), reference=self.reference[columns])

    def imputed(self) -> tuple[Floats, Scaling]:
        """A copy of the values with no missing cell, and the scaling fitted to all rows."""
        values = self.values.copy()
        return values, Scaling.fit(values)

    @cached_property
    def standardised(self) -> Floats:
        values, scaling = self.imputed()
        return scaling.standardise(values)

    def scaled(self, scale: str) -> Floats:
        return self.standardised if scale == "standard" else self.imputed()[0]

    @cached_property
    def relevance(self) -> Floats:
        """Each feature's own ANOVA F; for a text feature, the mean over its levels."""
        _, counts, means = by_class(self.standardised, self.labels)
        between = (means**2 * counts).sum(axis=1)
        within = np.maximum(len(self.labels) - between, 1e-12)
        ratios = between / within * max(len(self.labels) - len(counts), 1) / max(len(counts) - 1, 1)
        per_feature = np.add.reduceat(np.minimum(ratios, _GREATEST_F), self.starts[:-1]) / np.diff(self.starts)
        # On a grid, sums are exact in any order, and copies of a column tie however they were scaled.
        return np.round(per_feature.astype(np.float32).astype(np.float64) * 2**20) / 2**20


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


def _pooled_levels(cells: Floats, categories: int, training: Ints | None) -> Ints:
    """Each row's one-hot column: missing is a level after the others, and rare levels share the last column."""
    codes = np.where(np.isnan(cells), categories, cells).astype(np.int64)
    seen = codes if training is None else codes[training]
    common = np.bincount(seen, minlength=categories + 1) >= RARE_SHARE * len(seen)
    levels: Ints = np.where(common, common.cumsum() - 1, common.sum())[codes]
    return levels
