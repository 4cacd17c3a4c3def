"""What a caller can say about a table, and how large one may be."""

from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from featsieve.data.table import Format
from featsieve.errors import TableTooLargeError
from featsieve.targets import Task
from featsieve.types import Model

MISSING_MARKS = ("?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
_DELIMITER_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "spaces": " ",
    "whitespace": " ",
}

Cell = float | str | bool | None
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class ColumnOptions(Model):
    """What the columns are for. A name matches exactly, or else without regard to case and spaces."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    target: str | None = None
    """The column to predict. Without a header, its number from 1. ARFF and LIBSVM have their own."""
    task: Task | None = None
    """Whether the target holds classes or numbers. By default its values decide. With `event` it is `survival`."""
    event: str | None = None
    """The column that says whether each time in `target` ended in an event (1, true, yes, dead) or was censored."""
    ignore: list[str] = Field(default_factory=list)
    """Columns to leave out."""
    keep: list[str] = Field(default_factory=list)
    """Columns to use as features although they look like row counters, identifiers or the rows' order."""
    row_group: str | None = None
    """The column that says which rows belong together, such as a patient. Folds never split a group. By default,
    an identifier whose many values repeat."""
    row_order: str | None = None
    """The column of dates or numbers that puts the rows in time order. Folds then test on later rows only. By default,
    a column of dates that is already sorted, if there is no `row_group`."""
    row_weight: str | None = None
    """The column that weighs each row in fitting and scoring."""
    categorical: list[str] = Field(default_factory=list)
    """Columns whose values are categories although they look like numbers."""
    missing: list[str] = Field(default_factory=list)
    """The cells that mean "missing", besides empty ones. They replace the usual `?`, `NA`, `N/A`, `null` and so on."""
    date_order: DateOrder | None = None
    """The order of day, month and year in dates such as 01/02/03. Needed only where the column does not show it."""

    @field_validator("ignore", "keep", "categorical", "missing", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value


class ReadOptions(ColumnOptions):
    """How to read a table. Whatever is left out is taken from the file."""

    format: Format | None = None
    """The file's format. `csv` is any delimited text. A gzip or zip file is unpacked first."""
    delimiter: str | None = None
    """What separates the cells of delimited text: one character, `tab`, or `space` for runs of spaces and tabs."""
    decimal: DecimalMark | None = None
    """The decimal mark. The other of the two may then separate thousands."""
    encoding: str | None = None
    """The text's encoding, such as `utf-8`, `utf-16` or `cp1251`."""
    header: bool | None = None
    """Whether a row names the columns. Without one they are named 1, 2, ..."""
    sheet: str | None = None
    """The workbook's sheet, by name or by number from 1."""
    transpose: bool = False
    """Whether each row of the file is a feature and each column a sample. For delimited text and workbooks."""
    sample: int | None = Field(default=None, ge=10)
    """Keep a random sample of about this many rows, with each `row_group` whole and enough of a rare class."""
    sample_seed: int = Field(default=0, ge=0)
    """Seeds the `sample`."""

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        delimiter = _DELIMITER_NAMES.get(value.lower(), value) if value else None
        if delimiter and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n'):
            raise ValueError("give one ASCII character other than a quote or a line break, or `tab` or `space`")
        return delimiter


class JsonTable(ColumnOptions):
    """A table as JSON: `features`, `X` and `y`, or `records` and `target`."""

    features: list[str] | None = None
    """The names of the columns of `X`. Left out, they are 1, 2, ..."""
    X: list[list[Cell]] | None = None
    """The rows. A cell is a number, text, or null where it is missing."""
    y: list[Cell] | None = None
    """Each row's class or number. Left out, `target` names the column of `X` that holds the labels."""
    records: list[dict[str, Cell]] | None = None
    """The rows as objects from column name to cell, in place of `X`. A key left out is a missing cell."""


class Limits(Model):
    """How large a table may be."""

    model_config = ConfigDict(frozen=True)

    bytes: int = Field(default=256 * 2**20, gt=0)
    """The size of the file, and of its contents once unpacked."""
    rows: int = Field(default=10_000_000, gt=0)
    """Rows below the header, empty ones included."""
    columns: int = Field(default=100_000, gt=0)
    """Columns, but for those in `ignore`."""
    cells: int = Field(default=64_000_000, gt=0)
    """Rows times columns, or a sparse table's non-zeros. A cell takes 8 bytes once read."""
    categories: int = Field(default=1_000, gt=0)
    """Classes of the target."""

    def check(self, **sizes: int) -> None:
        """Refuse a table with any of these sizes past the limit of the same name."""
        for name, size in sizes.items():
            if size > (limit := getattr(self, name)):
                raise TableTooLargeError(
                    f"The table has at least {size:,} {name}, and the limit on {name} is {limit:,}. "
                    "Send a smaller table, or have the limit raised."
                )

    def check_shape(self, rows: int, columns: int) -> None:
        self.check(rows=rows, columns=columns, cells=rows * columns)


DEFAULT_LIMITS = Limits()
