"""The one place that hands out numeric columns. It copies only the cells that are asked for, dense table or sparse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsieve.arrays import bounds_of, ranges
from featsieve.data.columns.encoding import Encoder, OneHot, encoders_of
from featsieve.data.columns.scaling import Scaling
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import Table
from featsieve.targets import Target
from featsieve.types import Bools, Floats, Ints

_NO_ROWS: Ints = np.empty(0, np.int64)
_BLOCK_CELLS = 1 << 22
_RELEVANCE_GRID = 2**20
"""On a grid, sums are exact in any order, and copies of a column tie however they were scaled."""


@dataclass(frozen=True, eq=False)
class Design:
    """Some of a table's rows, and all or some of its columns."""

    table: Table
    samples: Samples
    encoders: dict[int, Encoder]
    starts: Ints
    """Of all the table's columns, feature f has those from starts[f] up to starts[f + 1]."""
    columns: Ints
    """Which of those this design has, ascending."""
    reference: Bools
    """Marks the column of each text feature's commonest level, which the other levels imply."""

    @staticmethod
    def of(table: Table, samples: Samples | None = None, training: Ints | None = None) -> "Design":
        """Which categories are rare is decided on the table's rows `training`, by default those of `samples`."""
        samples = Samples.of(table) if samples is None else samples
        encoders = encoders_of(table, samples.rows if training is None else training)
        widths = np.ones(table.values.shape[0], np.int64)
        widths[list(encoders)] = [encoder.width for encoder in encoders.values()]
        starts = bounds_of(widths)
        reference = np.zeros(starts[-1], bool)
        for feature, encoder in encoders.items():
            if isinstance(encoder, OneHot):
                reference[starts[feature] + encoder.commonest] = encoder.width > 1
        return Design(table, samples, encoders, starts, np.arange(starts[-1]), reference)

    @property
    def labels(self) -> NDArray[Any]:
        return self.samples.labels

    @property
    def target(self) -> Target:
        return self.samples.target

    @property
    def classes(self) -> list[str]:
        return self.samples.classes

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def is_whole(self) -> bool:
        return bool(self.width == self.starts[-1])

    @cached_property
    def features(self) -> Ints:
        """Each column's feature."""
        return self.starts.searchsorted(self.columns, "right") - 1

    def columns_of(self, features: Sequence[int] | Ints) -> Ints:
        """Among all the table's columns."""
        features = np.asarray(features, np.int64)
        return ranges(self.starts[features], self.starts[features + 1] - self.starts[features])

    def on_rows(self, places: Ints) -> "Design":
        if len(places) == len(self.samples) and (places == np.arange(len(places))).all():
            return self
        return replace(self, samples=self.samples.take(places))

    def on_columns(self, columns: Ints) -> "Design":
        return replace(self, columns=self.columns[columns], reference=self.reference[columns])

    def split_values(self, split: Split) -> tuple[Floats, Floats]:
        """Columns x training rows, and columns x test rows, with NaN for a missing number. Both are new arrays."""
        features = self.features
        train, test = (self._cells(features, places) for places in split)
        encoded = sorted(self.encoders.keys() & features.tolist()) if self.encoders else []
        if not encoded:
            return train, test
        training = self.samples.take(split[0])
        for feature in encoded:
            own = slice(*features.searchsorted([feature, feature + 1]))
            wanted = self.columns[own] - self.starts[feature]
            encoded_train, encoded_test = self.encoders[feature].encode(train[own.start], test[own.start], training)
            train[own] = encoded_train[wanted]
            test[own] = encoded_test[wanted]
        return train, test

    def _cells(self, features: Ints, places: Ints) -> Floats:
        return self.table.take(features, self.samples.rows[places]) if len(places) else np.empty((len(features), 0))

    def values(self) -> Floats:
        """A new array of columns x rows, with NaN for a missing number."""
        return self.split_values((np.arange(len(self.samples)), _NO_ROWS))[0]

    def scaled(self, scale: str = "standard") -> tuple[Floats, Scaling]:
        """A new array of columns x rows with no missing cell, and the scaling fitted to all the rows."""
        values = self.values()
        scaling = Scaling.fit(values)
        if scale == "standard":
            values -= scaling.means[:, None]
            values /= scaling.deviations[:, None]
        return values, scaling

    @cached_property
    def relevance(self) -> Floats:
        """Each feature's own F statistic against the target; the mean of its columns', where it has several."""
        from featsieve.data.columns.relevance import f_statistics

        ratios = f_statistics(self.table.values, self.samples)[self.features]
        if self.encoders:
            encoded = self.columns_of(sorted(self.encoders))
            step = _BLOCK_CELLS // len(self.samples) + 1
            for block in np.split(encoded, range(step, len(encoded), step)):
                own = replace(self.samples, rows=np.arange(len(self.samples)))
                ratios[block] = f_statistics(self.on_columns(block).values(), own)
        per_feature = np.add.reduceat(ratios, self.starts[:-1]) / np.diff(self.starts)
        coarse = per_feature.astype(np.float32).astype(np.float64)
        return np.asarray(np.round(coarse * _RELEVANCE_GRID) / _RELEVANCE_GRID)
