"""A labelled table once it has been read."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from featsieve.types import Floats, Ints, Model


class Feature(Model):
    """One column of the caller's table."""

    name: str
    """The column's name."""
    kind: Literal["numeric", "categorical"]
    """A categorical feature is one-hot encoded inside, and is chosen or left out whole."""
    missing: int
    """How many of its cells are missing."""
    constant: bool = False
    """Whether it tells no two rows apart. Such a feature is chosen only if it is included by name."""
    categories: int | None = None
    """How many distinct values a categorical feature has, not counting missing ones."""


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


Format = Literal["csv", "xlsx", "parquet", "arff", "libsvm", "json"]


class Source(Model):
    """How a file was read. What does not apply to its format is null."""

    format: Format
    """The file's format. `csv` is any delimited text."""
    gzipped: bool = False
    """Whether it was unpacked first."""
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
    title_rows: int = 0
    """How many rows of titles or comments above the table were passed over."""
    dropped_rows: int = 0
    """How many rows were dropped, for having no label or for being notes, totals or the header again."""


class TableInfo(Model):
    """All that is known of a table without its cells: enough to check a spec and to estimate its cost."""

    rows: int
    """How many labelled rows it has."""
    target: str
    """The column that holds the labels."""
    features: list[Feature]
    """The features. A feature's index is its place here, from 0."""
    classes: list[ClassCount]
    """The classes, sorted as numbers where every label is a number, else as text."""
    row_group: str | None = None
    """The column that says which rows belong together, such as a patient. It is never a feature."""
    row_groups: int | None = None
    """How many groups that column names."""
    ignored: list[IgnoredColumn] = Field(default_factory=list)
    """The columns that were set aside."""
    warnings: list[str] = Field(default_factory=list)
    """What to check before trusting a result on this table."""
    source: Source | None = None
    """How the file was read, to check against what was meant."""


@dataclass(frozen=True, eq=False)
class Table:
    info: TableInfo
    values: Floats
    """Features by rows, C-contiguous. NaN is a missing cell; a categorical cell is its place in `categories`."""
    labels: Ints
    """Each row's place in `info.classes`."""
    categories: dict[int, list[str]]
    """The sorted values of each categorical feature, by feature index."""
    groups: Ints | None = None
    """Each row's group, numbered from 0 in the sorted order of the `row_group` column's values."""
