"""One small table, and the ways to write, read and compare it."""

import csv
import io

import numpy as np
import openpyxl
import pytest

from featsieve.data.reading import Limits, ReadOptions, read_table
from featsieve.errors import TableError

NAMES = ["größe", "net weight", "colour", "count", "class"]
ROWS = [
    [
        None if row == 4 else (row * 7 % 23) / 4 - 1.25,
        1000.5 + (row * 389 % 31) * 101.25,
        None if row == 6 else ["red", "pale green", "blue"][row * row % 7 % 3],
        row * 5 % 13,
        "yes" if row % 3 else "no",
    ]
    for row in range(24)
]
TABLE = [NAMES, *ROWS]


def read(content, filename=None, limits=None, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(content, filename, ReadOptions(**{"target": "class"} | options), Limits(**limits or {}))


def refusal(content, error=TableError, **options):
    with pytest.raises(error) as raised:
        read(content, **options)
    return str(raised.value)


def text(rows=TABLE, number=str, missing="", **dialect):
    def spell(cell):
        return missing if cell is None else number(cell) if isinstance(cell, float) else cell

    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([map(spell, row) for row in rows])
    return out.getvalue()


def with_column(name, cells, first=False):
    added = zip(TABLE, [name, *cells], strict=True)
    return [[cell, *row] if first else [*row, cell] for row, cell in added]


def with_cell(row, column, cell):
    """The table with one cell changed. Row 0 is the header."""
    rows = [list(row) for row in TABLE]
    rows[row][column] = cell
    return rows


def workbook(sheets, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def names(table):
    return [feature.name for feature in table.info.features]


def ignored(table):
    return [column.name for column in table.info.ignored]


def warned(table, *fragments):
    return any(all(fragment in warning for fragment in fragments) for warning in table.info.warnings)


def found(table, code):
    """The table's first finding with this code."""
    return next(finding for finding in table.info.findings if finding.code == code)


def column(table, name):
    """A feature's cells as they were written, with None for missing ones."""
    index = names(table).index(name)
    levels = table.categories.get(index)
    [cells] = table.take(np.array([index])).tolist()
    return [None if np.isnan(cell) else levels[int(cell)] if levels else cell for cell in cells]


def labels(table):
    return [table.info.classes[label].label for label in table.labels]


def assert_is_the_sample(table, feature_names=NAMES[:-1]):
    assert names(table) == feature_names
    assert [
        list(row) for row in zip(*(column(table, name) for name in feature_names), labels(table), strict=True)
    ] == ROWS
    assert table.values.flags.c_contiguous
