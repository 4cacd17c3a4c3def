import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featsieve.data.reading import ReadOptions, table_from_frame
from featsieve.errors import TableError
from tests.reading.samples import NAMES, ROWS, assert_is_the_sample, column, names, read, text, warned

X, Y = [row[:-1] for row in ROWS], [row[-1] for row in ROWS]
PANDAS, POLARS = pd.DataFrame(X, columns=NAMES[:-1]), pl.DataFrame(X, schema=NAMES[:-1], orient="row")
DAYS = [date(2024, 1, 1) + timedelta(row) for row in range(24)]


def framed(frame, y=Y, groups=None, weights=None, **options):
    return table_from_frame(frame, y, ReadOptions(**options), groups, weights)


@pytest.mark.parametrize(
    "frame",
    [
        PANDAS,
        PANDAS.convert_dtypes(),
        PANDAS.astype({"colour": "category"}),
        PANDAS.astype(object).fillna("?"),
        POLARS,
        POLARS.cast({"colour": pl.Categorical, "net weight": pl.Decimal(10, 2)}),
        POLARS.cast(pl.String).fill_null("?"),
    ],
)
def test_a_frame_gives_the_table_of_its_file(frame):
    table, places = framed(frame)
    assert_is_the_sample(table)
    assert (places, table.info.warnings, table.info.source) == ([0, 1, 2, 3], [], None)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "options", [{}, {"ignore": "patient_id", "categorical": "code", "row_weight": "x", "missing": 7}]
)
def test_the_rules_for_files_hold(kind, options):
    columns = {
        "n": list(range(24)),
        "patient_id": [row // 2 for row in range(24)],
        "day": DAYS,
        "x": [row % 5 + 0.5 for row in range(24)],
        "code": [row % 3 for row in range(24)],
        "long": [2**60 + row % 2 for row in range(24)],
        "wait": [timedelta(hours=row % 7 * 9) for row in range(24)],
        "leak": [row + 100.5 * (label == "no") for row, label in enumerate(Y)],
    }
    table, places = framed(kind(columns), **options)
    file = read(text([[*columns, "y"], *zip(*columns.values(), Y, strict=True)]), target="y", **options)
    assert table.info == file.info.model_copy(update={"source": None})
    assert [list(columns)[place] for place in places] == names(table)
    for part in ("values", "groups", "order", "weights", "identifiers", "categories"):
        np.testing.assert_equal(getattr(table, part), getattr(file, part))
    assert warned(table, "class away: 'code', 'leak'")


def test_the_types_of_pandas():
    days = pd.to_datetime(pd.Series(["1970-01-02", None, "1970-01-01", "1970-01-03"]))
    frame = pd.DataFrame(
        {
            "naive": days,
            "zoned": days.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
            "period": days.dt.to_period("D"),
            "flag": pd.array([True, None, False, True]),
            "grade": pd.Categorical([10, None, 9, 9]),
            " spaced ": np.float32([1, np.nan, 2, 3]),
        }
    )
    table, _ = framed(frame, [0, 1] * 2)
    assert [column(table, name) for name in ("naive", "zoned", "period")] == [[86_400, None, 0, 172_800]] * 3
    assert (column(table, "flag")[1], column(table, "grade")) == (None, ["10", None, "9", "9"])
    assert names(table) == list(frame)


def test_the_frame_is_left_as_it_is():
    frame = pd.DataFrame(np.c_[np.arange(24.0), np.arange(24) % 5], columns=["id", "x"])
    before = frame.copy()
    assert framed(frame, missing=3)[1] == [1]
    pd.testing.assert_frame_equal(frame, before)


def test_a_sorted_index_of_dates_orders_the_rows():
    table, _ = framed(PANDAS.set_axis(pd.DatetimeIndex(DAYS)))
    assert (table.info.row_order, np.diff(table.order).tolist()) == ("index", [86_400] * 23)
    assert framed(PANDAS.set_axis(pd.DatetimeIndex(DAYS)), groups=np.arange(24) // 2)[0].order is None


def test_groups_and_weights_come_beside_the_frame():
    table, _ = framed(PANDAS.assign(patient_id=np.arange(24) // 2), groups=list("ab") * 12, weights=np.arange(24))
    assert (table.info.row_groups, table.weights[-1], names(table)) == (2, 23, NAMES[:-1])
    with pytest.raises(TableError, match="not both"):
        framed(PANDAS, groups=Y, row_group="count")


def test_a_y_in_another_order_is_refused():
    y = pd.Series(Y)
    with pytest.raises(TableError, match=r"another order.*y\.loc\[X\.index\]"):
        framed(PANDAS, y[::-1])
    assert_is_the_sample(framed(PANDAS, y.set_axis(range(100, 124)))[0])


def test_frames_need_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import datetime, pandas, polars
from featsieve.data.reading import ReadOptions, table_from_frame
columns = {"a": ["1", "?", "2"], "b": ["x", "y", None], "c": [datetime.datetime(2024, 1, 1)] * 3, "d": [1, 2, 2]}
for kind in (pandas.DataFrame, polars.DataFrame):
    table, _ = table_from_frame(kind(columns), [0, 1, 1], ReadOptions())
    assert [feature.kind for feature in table.info.features] == ["numeric", "categorical", "date", "numeric"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_period_is_its_first_day_and_bytes_are_text():
    months = pd.PeriodIndex(["2024-03", "2023-01", None, "2024-01"], freq="M")
    frame = pd.DataFrame({"month": months, "town": [b"Oslo", None, b"Rome", b"Oslo"]})
    table, _ = table_from_frame(frame, [0, 1, 0, 1], ReadOptions())
    assert column(table, "month") == [1_709_251_200, 1_672_531_200, None, 1_704_067_200]
    assert column(table, "town") == ["Oslo", None, "Rome", "Oslo"]
