import json
from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

from tests.reading.samples import column, parquet, read, refusal, text, workbook

MOMENTS = [
    datetime(2024, 3, 25, 13, 5, 9),
    datetime(1987, 11, 2, 0, 30),
    datetime(2031, 5, 14, 12, 0, 59),
    datetime(1969, 9, 30, 23, 59, 1),
]


def table_of(cells):
    return [["when", "class"], *([cell, "ab"[row % 2]] for row, cell in enumerate(cells))]


def seconds(moment):
    return moment.replace(tzinfo=UTC).timestamp()


def dates_in(cells, form=text, duration=False, **options):
    table = read(form(table_of(cells)), **options)
    assert (table.info.features[0].kind, table.info.features[0].duration) == ("date", duration)
    return column(table, "when")


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y.%m.%d",
            "%Y年%m月%d日",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d.%m.%y",
            "%d-%m-%Y",
        ),
        *("%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %dth of %B %Y", "%Y-%m", "%b-%Y", "%m/%Y"),
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%d %H:%M:%S UTC"),
    ],
)
def test_a_date_in_any_usual_spelling(form):
    cells = [moment.strftime(form) for moment in MOMENTS]
    assert dates_in(cells) == [seconds(datetime.strptime(cell, form)) for cell in cells]


def test_zones_and_mixed_spellings():
    cells = [
        "2024-01-01T02:00:00+02:00",
        "2023-12-31 18:30:00-0530",
        "1 Jan 2024",
        "2024-01-01 00:00:00.5",
        None,
        "NaT",
    ]
    assert dates_in(cells) == [1_704_067_200] * 3 + [1_704_067_200.5, None, None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["13:45", "0:10", "9:00"], [49_500, 600, 32_400]),
        (["1:30 PM", "12:10 am"], [48_600, 600]),
        (["26:10:05", "-0:00:30"], [94_205, -30]),
        (["59:30", "1:02:03"], [3570, 3723]),
        (["9:58.5", "10:01.25"], [598.5, 601.25]),
        (["3 days 04:00:00", "-1 days +23:00:00", "1 day, 0:00:01", "2 days"], [273_600, -3600, 86_401, 172_800]),
        (["PT1H30M", "P1DT2.5S", "1h 5min"], [5400, 86_402.5, 3900]),
    ],
)
def test_times_and_durations(cells, expected):
    assert dates_in(cells, duration=True) == expected


def as_parquet(rows):
    return parquet(pl.DataFrame(rows[1:], schema=rows[0], orient="row"))


@pytest.mark.parametrize(
    "form", [as_parquet, lambda rows: workbook({"data": rows}), lambda rows: json.dumps(rows, default=str)]
)
def test_typed_cells(form):
    assert dates_in([*MOMENTS, None], form) == [*map(seconds, MOMENTS), None]
    assert dates_in([date(1970, 1, 3), date(1970, 1, 2)], form) == [172_800, 86_400]
    assert dates_in([time(1, 2, 3), time(23)], form, True) == [3723, 82_800]
    assert dates_in([timedelta(hours=30), timedelta(minutes=1)], form, True) == [108_000, 60]


def test_day_and_month_that_could_be_either_ask():
    cells = ["01/01/1970", "01/02/1970"]
    assert "'01/02/1970' in row 2 (line 3)" in refusal(text(table_of(cells)))
    assert "`date_order` to dmy or mdy" in refusal(text(table_of(cells)))
    assert [dates_in(cells, date_order=order)[1] / 86_400 for order in ("dmy", "mdy")] == [31, 1]
    assert "dmy or ymd" in refusal(text(table_of(["24/01/15", "24/01/16"])))
    assert dates_in(["01/01/1970", "01/01/1971"]) == [0, 365 * 86_400]


@pytest.mark.parametrize("stray", ["unknown", "30/02/2024", "02/25/2024", 45_000])
def test_a_stray_cell_among_dates_is_named(stray):
    content = text(table_of([*(f"{day}/01/2024" for day in (20, 14, 15, 16, 17, 18)), stray]))
    assert f"'{stray}' in row 7" in refusal(content)
    assert column(read(content, missing=str(stray)), "when")[-1] is None


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.3.11"], ["40-47-84", "60-16-13"], ["may", "mar"], ["16:9", "4:3"], ["10-19", "20-29"]]
)
def test_what_only_looks_like_a_date_is_a_category(cells):
    assert column(read(text(table_of(cells * 3))), "when") == cells * 3


def test_dates_named_in_categorical_are_categories():
    cells = ["01/02/2024", "02/01/2024"] * 2
    assert column(read(text(table_of(cells)), categorical="when"), "when") == cells


def times(*cells):
    return "when,class\n" + "".join(f"{cell},{row % 2}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("day", ["", "2024-03-25 "])
def test_a_named_zone_counts(day):
    zones = ["UTC", "EST", "PST", "CEST", "GMT+02:00"]
    seconds = column(read(times(*(f"{day}12:00 {zone}" for zone in zones))), "when")
    assert [(each - seconds[0]) / 3600 for each in seconds] == [0, 5, 8, -2, -2]


def test_a_zone_with_no_one_offset_is_refused_beside_others():
    assert "'IST'" in refusal(times("12:00 EST", "12:00 IST"))
    assert column(read(times("12:00 IST", "13:00 IST")), "when") == [12 * 3600, 13 * 3600]
