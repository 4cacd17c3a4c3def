"""A labelled table once it has been read."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PrivateAttr

from featsieve.data.sparse import SparseValues
from featsieve.errors import SpecError
from featsieve.findings import Finding, WithFindings
from featsieve.targets import TARGETS, Numbers, Target, Task
from featsieve.targets.scales import Scale, ScaleName
from featsieve.types import Floats, Ints, Model

_LONG_ROW = 2000
"""From this many rows on, copying feature by feature is quicker than copying twice."""
_FEW_ROWS_SHARE = 1 / 8
"""Below this share of a table's rows, picking single cells is quicker than copying whole features first."""

Kind = Literal["numeric", "categorical", "date"]


class Feature(Model):
    """One column of the caller's table."""

    name: str
    """The column's name."""
    kind: Kind
    """A categorical feature is encoded inside, and is chosen or left out whole. A `date`, which may also be a time or a
    duration, is used as a number of seconds."""
    missing: int
    """How many of its cells are missing."""
    constant: bool = False
    """Whether it tells no two rows apart. Such a feature is chosen only if it is included by name."""
    categories: int | None = None
    """How many distinct values a categorical feature has, not counting missing ones."""
    outliers: bool = False
    """Whether some cell is so far from the others that scaling would flatten them."""
    duration: bool = False
    """Whether a `date` is a time of day or a length of time, and not a point in the calendar."""
    unit: str | None = None
    """The unit that each of its numbers was written with, such as `kg`."""


class ClassCount(Model):
    """One class of the target."""

    label: str
    """The class's label, as text."""
    count: int
    """How many rows carry it."""


class IgnoredColumn(Model):
    """A column that is not a feature."""

    name: str
    """The column's name."""
    reason: str
    """Why it was set aside."""


Format = Literal["csv", "xlsx", "xls", "ods", "parquet", "arff", "libsvm", "json", "spss", "stata", "sas"]


class Source(Model):
    """How a file was read. What does not apply to its format is null."""

    format: Format
    """The file's format. `csv` is any delimited text."""
    address: str | None = None
    """The `source` that it was read from. Null for an upload."""
    files: int = 1
    """How many files that was."""
    gzipped: bool = False
    """Whether it was unpacked first."""
    zip_member: str | None = None
    """The file that was taken from a zip archive."""
    encoding: str | None = None
    """The encoding of its text."""
    delimiter: str | None = None
    """What separates its cells. A space stands for any run of spaces and tabs."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers that are written as text."""
    header: bool | None = None
    """Whether a row names the columns. Without one they are named 1, 2, ..."""
    sheet: str | None = None
    """The workbook's sheet."""
    transposed: bool = False
    """Whether its rows were read as columns."""
    title_rows: int = 0
    """How many rows of titles or comments above the table were passed over."""
    dropped_rows: int = 0
    """How many rows were dropped, for having no label or for being notes, totals or the header again."""


class Sample(Model):
    """What was kept of a larger table."""

    rows: int
    """How many rows were kept."""
    total_rows: int
    """How many labelled rows the whole table has."""
    seed: int
    """The `sample_seed` that drew them."""
    whole_units: bool
    """Whether each `row_group` was kept or left out whole."""
    weighted: bool
    """Whether a rare class was kept at a higher rate. `row_weight` undoes that, so scores describe the whole table."""


class TableInfo(WithFindings):
    """All that is known of a table without its cells: enough to check a spec and to estimate its cost."""

    rows: int
    """How many labelled rows it has."""
    target: str
    """The column that holds the labels."""
    task: Task = "classification"
    """Whether the target holds classes, numbers or survival times."""
    features: list[Feature]
    """The features. A feature's index is its place here, from 0."""
    classes: list[ClassCount]
    """The classes, sorted as numbers where every label is a number, else as text. Empty for other tasks."""
    as_classes: list[ClassCount] = Field(default_factory=list)
    """Where a few whole numbers were taken as counts: the classes that they are to a job that names a classifier."""
    target_scale: ScaleName | None = None
    """For regression, the scale on which a job that names no criterion selects and scores: `linear`; `trimmed`, on
    which wild values count as the median; `scaled`, for huge or tiny numbers; or `log`, for a long tail."""
    least_target: float | None = None
    """For regression, the target's least value."""
    event: str | None = None
    """For survival, the column that says which times ended in an event. It is never a feature."""
    events: int | None = None
    """How many times did."""
    row_group: str | None = None
    """The column that says which rows belong together, such as a patient. It is never a feature."""
    row_groups: int | None = None
    """How many groups that column names."""
    row_order: str | None = None
    """The column that puts the rows in time order. It is never a feature."""
    row_weight: str | None = None
    """The column that weighs the rows. It is never a feature."""
    mean_weight: float | None = None
    """The mean of that column."""
    nonzeros: int | None = None
    """How many cells a sparse table stores. Null for a dense one."""
    ignored: list[IgnoredColumn] = Field(default_factory=list)
    """The columns that were set aside."""
    identifiers: dict[str, Kind] = Field(default_factory=dict)
    """The columns that are no features but are kept, so that exported rows can be matched, and their kinds."""
    source: Source | None = None
    """How the file was read, to check against what was meant."""
    sample: Sample | None = None
    """What `sample` kept. Null where the table is whole."""

    _scale: Scale = PrivateAttr(Scale())

    @property
    def scale(self) -> Scale:
        """The scale that the labels are on. It is linear but in what `Table.on_scale` gives."""
        return self._scale

    @property
    def target_kind(self) -> Target:
        """What differs with the `task`."""
        if self.task == Numbers.task:
            return Numbers(scale=self.scale)
        return TARGETS[self.task](tuple(each.label for each in self.classes))

    def on_scale(self, name: ScaleName | None) -> Self:
        """What a job with this `target_scale` is planned for. Raises SpecError if the target has no such scale."""
        if name in (None, "linear") or (name == "classes" and self.classes):
            return self
        if self.task != Numbers.task:
            raise SpecError("target_scale", f"{name} is for numbers, and the target holds {self.target_kind.noun}")
        if name in ("trimmed", "scaled"):
            return self
        if name == "log":
            # Its logarithms may be negative, which rules out the scorings that need them not to be.
            return self.model_copy(update={"least_target": -1.0})
        if not self.as_classes:
            raise SpecError("target_scale", "classes is for a few whole numbers; set the table's `task` instead")
        unordered: dict[str, object] = {"as_classes": [], "target_scale": None, "least_target": None}
        return self.model_copy(update={"task": "classification", "classes": self.as_classes, **unordered})

    def findings_without(self, features: Collection[int]) -> list[Finding]:
        """The findings for a job that excludes these features."""
        names = {self.features[index].name for index in features}
        return [left for finding in self.findings if (left := finding.without(names))]


@dataclass(frozen=True, eq=False)
class Table:
    """A table's description and its cells."""

    info: TableInfo
    values: Floats | SparseValues
    """Features by rows, C-contiguous. NaN is a missing cell; a categorical cell is its place in `categories`."""
    labels: NDArray[Any]
    """Each row's place in `info.classes`, or for another task a float, as `info.target_kind` says."""
    categories: dict[int, list[str]]
    """The sorted values of each categorical feature, by feature index."""
    groups: Ints | None = None
    """Each row's group, numbered from 0 in the sorted order of the `row_group` column's values."""
    order: Floats | None = None
    """Each row's time: any number that sorts as the `row_order` column does."""
    weights: Floats | None = None
    """Each row's weight. None is negative, and some are positive."""
    identifiers: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The cells of `info.identifiers`, as floats, NumPy's dates or durations, or UTF-8 bytes. No search reads them."""

    @cached_property
    def _scaled(self) -> dict[ScaleName, "Table"]:
        return {}

    def on_scale(self, name: ScaleName | None) -> "Table":
        """The table as a job with this `target_scale` sees it. Only the labels differ: the cells are shared."""
        if name is None or name in ("linear", self.info.scale.name) or (name == "classes" and self.info.classes):
            return self
        # Jobs share what was prepared for a table only if they see the same object.
        if name not in self._scaled:
            self._scaled[name] = self._rescaled(name)
        return self._scaled[name]

    def _rescaled(self, name: ScaleName) -> "Table":
        info = self.info.on_scale(name).model_copy()
        if name == "classes":
            return replace(self, info=info, labels=np.unique(self.labels, return_inverse=True)[1])
        info._scale = Scale.fitted(name, self.labels)
        return replace(self, info=info, labels=info.scale.labels_of(self.labels))

    def take(self, features: Ints, rows: Ints | None = None) -> Floats:
        """A dense copy of some features, by some of the rows or all of them."""
        if isinstance(self.values, SparseValues):
            return self.values.dense(features, rows)
        if rows is None:
            return self.values[features]
        if len(rows) < _LONG_ROW:
            if len(rows) < _FEW_ROWS_SHARE * self.values.shape[1]:
                return self.values[np.ix_(features, rows)]
            return self.values[features].take(rows, axis=1)
        cells = np.empty((len(features), len(rows)))
        for target, feature in zip(cells, features, strict=True):
            self.values[feature].take(rows, out=target, mode="clip")
        return cells
