"""How a feature that is more than one plain number becomes columns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from featsieve.data.rows.dealing import shuffled_splits
from featsieve.data.rows.samples import Samples
from featsieve.data.table import Feature, Table, TableInfo
from featsieve.types import Floats, Ints

RARE_SHARE = 0.01
"""A level, or a gap, in a smaller share of the rows gets no column of its own."""
MANY_LEVELS = 30
"""With more levels than this, most would have too few rows for a column each."""
_FEW_GAPS = 5
_CROSS_FITTING_FOLDS = 5
"""As in scikit-learn's `TargetEncoder`."""


class Encoder(Protocol):
    """Makes `width` numeric columns of one feature."""

    @property
    def width(self) -> int: ...

    def encode(self, train: Floats, test: Floats, samples: Samples) -> tuple[Floats, Floats]:
        """Columns x rows from a feature's cells. `samples` are the training rows, which alone it may learn from."""


class WithGaps:
    """A number, and whether it is missing."""

    width = 2

    def encode(self, train: Floats, test: Floats, samples: Samples) -> tuple[Floats, Floats]:
        return np.array([train, np.isnan(train)]), np.array([test, np.isnan(test)])


@dataclass(frozen=True)
class OneHot:
    """A column of 0 and 1 for each category that is not rare."""

    column_of: Ints
    """By category, and last for a missing cell. Rare ones share the last column."""
    width: int
    commonest: int

    @staticmethod
    def fit(cells: Floats, categories: int, training: Ints) -> "OneHot":
        codes = _codes(cells, categories)
        common = np.bincount(codes[training], minlength=categories + 1) >= RARE_SHARE * len(training)
        column_of = np.where(common, common.cumsum() - 1, common.sum())
        counts = np.bincount(column_of[codes])
        return OneHot(column_of, len(counts), int(counts.argmax()))

    def encode(self, train: Floats, test: Floats, samples: Samples) -> tuple[Floats, Floats]:
        columns = np.arange(self.width)[:, None]
        train, test = ((self.column_of[_codes(cells, -1)] == columns).astype(float) for cells in (train, test))
        return train, test


@dataclass(frozen=True)
class TargetMeans:
    """Each category's mean target, as scikit-learn's `TargetEncoder`: one column, or one for each of many classes.

    A training row gets its category's mean over the other folds, so that the columns never hold its own label.
    """

    categories: int
    classes: list[str]
    """The classes that have a column. Empty where the target has none."""

    @property
    def width(self) -> int:
        return len(self.classes) or 1

    def encode(self, train: Floats, test: Floats, samples: Samples) -> tuple[Floats, Floats]:
        codes = _codes(train, self.categories)
        targets = self._outputs(samples)
        crossed = np.zeros(targets.shape)
        for fitted, left_out in shuffled_splits(
            samples, _CROSS_FITTING_FOLDS, seed=0, stratified=True, blocks=samples.blocks
        ):
            crossed[:, left_out] = self._means(codes[fitted], targets[:, fitted])[:, codes[left_out]]
        return crossed, self._means(codes, targets).take(_codes(test, self.categories), axis=1)

    def _outputs(self, samples: Samples) -> Floats:
        """The training rows may lack a class, whose column must still be there."""
        if not self.classes:
            return samples.target.as_outputs(samples.labels)
        places = {label: place for place, label in enumerate(samples.classes)}
        return np.array([samples.labels == places.get(label) for label in self.classes], float)

    def _means(self, codes: Ints, targets: Floats) -> Floats:
        """Columns x categories, each drawn towards the overall mean as far as it is uncertain."""
        counts = np.bincount(codes, minlength=self.categories + 1)
        shrunk = np.empty((len(targets), len(counts)))
        for own, target in zip(shrunk, targets, strict=True):
            means = np.bincount(codes, target, len(counts)) / np.maximum(counts, 1)
            variances = np.bincount(codes, (target - means[codes]) ** 2, len(counts)) / np.maximum(counts, 1)
            evidence = target.var() * counts
            own[:] = target.mean() + (means - target.mean()) * evidence / np.maximum(evidence + variances, 1e-300)
        return shrunk


def has_many_levels(feature: Feature) -> bool:
    return (feature.categories or 0) > MANY_LEVELS


def shows_gaps(feature: Feature, rows: int) -> bool:
    """Whether a number gets a second column, which says where it is missing."""
    return not feature.categories and _FEW_GAPS < feature.missing < rows and feature.missing >= RARE_SHARE * rows


def encoders_of(table: Table, training: Ints) -> dict[int, Encoder]:
    """By feature. Which categories are rare is decided on the `training` rows, without their labels."""
    info = table.info
    encoders: dict[int, Encoder] = {}
    for index, feature in enumerate(info.features):
        if has_many_levels(feature):
            encoders[index] = TargetMeans(len(table.categories[index]), _encoded_classes(info))
        elif index in table.categories:
            encoders[index] = OneHot.fit(table.take(np.array([index]))[0], len(table.categories[index]), training)
        elif feature.missing and shows_gaps(feature, info.rows):
            encoders[index] = WithGaps()
    return encoders


def widths_of(info: TableInfo) -> Ints:
    """The most columns that each feature can become."""

    def width(feature: Feature) -> int:
        if has_many_levels(feature):
            return len(_encoded_classes(info)) or 1
        if feature.categories:
            return feature.categories + 1 if feature.missing else feature.categories
        return WithGaps.width if shows_gaps(feature, info.rows) else 1

    return np.array([width(each) if each.categories or each.missing else 1 for each in info.features])


def _encoded_classes(info: TableInfo) -> list[str]:
    """With two classes, the second's column implies the first's."""
    labels = [each.label for each in info.classes]
    return labels[1:] if len(labels) == 2 else labels


def _codes(cells: Floats, for_missing: int) -> Ints:
    return np.where(np.isnan(cells), for_missing, cells).astype(np.int64)
