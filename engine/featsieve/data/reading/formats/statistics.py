"""SPSS, Stata and SAS files, read by pyreadstat."""

import io
from collections.abc import Callable
from typing import Any

import polars as pl

from featsieve.data.levels import as_numbers, cell_text
from featsieve.data.reading.cells import Cells
from featsieve.data.reading.formats.parquet import read_typed
from featsieve.data.reading.options import ReadOptions
from featsieve.data.reading.roles import loosely
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError

ValueLabels = dict[Any, str]

_PROGRAMS = {"spss": ("SPSS", "read_sav"), "stata": ("Stata", "read_dta"), "sas": ("SAS", "read_sas7bdat")}


def read(upload: Upload) -> Cells:
    program, reader = _PROGRAMS[upload.source.format]
    try:
        import pyreadstat
    except ImportError:
        raise TableError(f"{program} files need an extra: pip install 'featsieve[stats]'. Or send CSV.") from None
    load = getattr(pyreadstat, "read_xport" if upload.content.startswith(b"HEADER RECORD") else reader)
    try:
        frame, labels = _load(upload, load)
    except TableError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, TypeError) as error:
        raise TableError(f"The file cannot be read as {program}: {error}. Save it again, or set `encoding`.") from error
    decoded = [_decoded(frame[name], own, upload.options) for name, own in labels.items()]
    return read_typed(upload, frame.with_columns(decoded).lazy())


def _load(upload: Upload, load: Callable[..., Any]) -> tuple[pl.DataFrame, dict[str, ValueLabels]]:
    """The file's columns, and the labels of those that have any."""

    def read_with(**settings: Any) -> Any:
        return load(io.BytesIO(upload.content), encoding=upload.options.encoding, output_format="polars", **settings)

    _, about = read_with(metadataonly=True)
    upload.check_shape(about.number_rows or 0, about.number_columns)
    # Not every format says how many rows it has. One row more than the limits allow is enough to be refused.
    counted_columns = max(1, about.number_columns - len(upload.options.ignore))
    row_limit = min(upload.limits.rows, upload.limits.cells // counted_columns) + 1
    frame, about = read_with(row_limit=row_limit)
    # pyreadstat makes a time of day of every duration, which drops its days and its sign.
    if clocks := [name for name, dtype in frame.schema.items() if dtype == pl.Time]:
        numbers, _ = read_with(row_limit=row_limit, usecols=clocks, disable_datetime_conversion=True)
        microseconds = 1e3 if upload.source.format == "stata" else 1e6
        frame = frame.with_columns(numbers.select((pl.all() * microseconds).round().cast(pl.Duration("us"))))
    return frame, about.variable_value_labels


def _decoded(column: pl.Series, labels: ValueLabels, options: ReadOptions) -> pl.Series:
    """The labels in place of the codes, if every code has one. A scale with only its ends labelled stays numbers.

    `missing` may list a code or its label.
    """
    marks = {mark.strip() for mark in options.missing}
    marks.update(cell_text(float(mark)) or mark for mark in options.missing if as_numbers([mark]))
    values = column.drop_nulls().unique().to_list()
    absent = [value for value in values if cell_text(value) in marks or labels.get(value, "").strip() in marks - {""}]
    if absent:
        column = column.set(column.is_in(absent).fill_null(False), None)
        values = column.drop_nulls().unique().to_list()
    if _measures(column.name, values, options) or not labels.keys() >= set(values):
        return column
    if not any(labels[value].strip() for value in values):
        return column
    names = [labels[value].strip() or cell_text(value) for value in values]
    return column.replace_strict(values, names).cast(pl.Categorical)


def _measures(name: str, values: list[Any], options: ReadOptions) -> bool:
    """Whether the options need the column's numbers, however they are labelled."""
    measured = [options.row_order, options.row_weight]
    if options.task == "regression" or options.event:
        measured.append(options.target)
    if set(values) <= {0, 1}:
        measured.append(options.event)
    return loosely(name) in [loosely(each) for each in measured if each]
