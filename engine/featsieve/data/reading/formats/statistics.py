"""SPSS, Stata and SAS files, read by pyreadstat."""

import io
from typing import Any

import polars as pl

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.formats.parquet import read_typed
from featsieve.data.reading.roles import loosely
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError

_PROGRAMS = {"spss": ("SPSS", "read_sav"), "stata": ("Stata", "read_dta"), "sas": ("SAS", "read_sas7bdat")}


def read(upload: Upload) -> Cells:
    program, reader = _PROGRAMS[upload.source.format]
    try:
        import pyreadstat
    except ImportError:
        raise TableError(f"{program} files need an extra: pip install 'featsieve[stats]'. Or send CSV.") from None
    load = getattr(pyreadstat, "read_xport" if upload.content.startswith(b"HEADER RECORD") else reader)
    limits, options = upload.limits, upload.options
    try:
        settings = {"encoding": options.encoding, "output_format": "polars"}
        _, about = load(io.BytesIO(upload.content), metadataonly=True, **settings)
        limits.check_shape(about.number_rows or 0, about.number_columns)
        most_rows = min(limits.rows, limits.cells // max(1, about.number_columns))
        frame, about = load(io.BytesIO(upload.content), row_limit=most_rows + 1, **settings)
    except TableError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, TypeError) as error:
        raise TableError(f"The file cannot be read as {program}: {error}. Save it again, or set `encoding`.") from error
    measured = [options.row_order, options.row_weight, options.target if options.task == "regression" else None]
    labelled = [
        _labelled(frame[name], labels)
        for name, labels in about.variable_value_labels.items()
        if loosely(name) not in [loosely(each or "") for each in measured]
    ]
    return read_typed(upload, frame.with_columns(labelled).lazy())


def _labelled(column: pl.Series, labels: dict[Any, str]) -> pl.Series:
    """The labels in place of the codes, if every code has one. A scale with only its ends labelled stays numbers."""
    values = column.drop_nulls().unique().to_list()
    if not values or not labels.keys() >= set(values):
        return column
    return column.replace_strict(values, [labels[value] for value in values]).cast(pl.Categorical)
