"""The types that other programs write into Parquet, and that the client finds in a pandas frame."""

import io
import uuid
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featsieve_service.frames import as_parquet
from tests.reading.samples import column, ignored, names, read, refusal

CLASSES = ["a", "b"] * 6


def written(cells, **settings):
    out = io.BytesIO()
    pq.write_table(pa.table({"x": [0.5, 2.5, 1.5] * 4, "it": cells, "class": CLASSES}), out, **settings)
    return out.getvalue()


def by_pandas(frame):
    return frame.to_parquet()


each_writer = pytest.mark.parametrize("write", [by_pandas, as_parquet])


def beside_the_classes(cells):
    return pd.DataFrame({"x": [0.5, 2.5, 1.5] * 4, "it": cells, "class": CLASSES})


def test_uuids_are_an_identifier_and_keep_their_spelling():
    ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(row)) for row in range(12)]
    for content in (written(pa.array([each.bytes for each in ids], pa.uuid())), as_parquet(beside_the_classes(ids))):
        table = read(content)
        assert (names(table), ignored(table)) == (["x"], ["it"])
        assert [cell.decode() for cell in table.identifiers["it"]] == list(map(str, ids))


@each_writer
def test_bytes_are_text_or_else_hexadecimal(write):
    table = read(write(beside_the_classes([b"r\xc3\xb6d", b"\xff\x00", None] * 4)))
    assert column(table, "it") == ["röd", "0xff00", None] * 4


@each_writer
@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms"])
def test_a_period_is_the_date_that_it_starts_on(write, frequency):
    periods = [*pd.period_range("2021-05-17", periods=2, freq=frequency)[::-1], pd.NaT] * 4
    table = read(write(beside_the_classes(pd.PeriodIndex(periods))))
    assert table.info.features[1].kind == "date"
    assert column(table, "it")[:3] == [*(each.start_time.timestamp() for each in periods[:2]), None]


@each_writer
@pytest.mark.parametrize("minutes", [330, -210, 345, 60])
def test_a_fixed_offset_gives_the_instant(write, minutes):
    times = [datetime(2024, 3, day, 12, tzinfo=timezone(timedelta(minutes=minutes))) for day in (3, 1, 2)] * 4
    table = read(write(beside_the_classes(pd.Series(times).dt.as_unit("ns"))))
    assert column(table, "it") == [each.timestamp() for each in times]


@each_writer
def test_a_category_of_integers_is_categorical(write):
    table = read(write(beside_the_classes(pd.Categorical([30, 1, None, 200] * 3))))
    assert column(table, "it") == ["30", "1", None, "200"] * 3


@pytest.mark.parametrize("as_spark", [True, False])
def test_the_first_and_last_dates_keep_their_years(as_spark):
    times = [datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC), datetime(2020, 1, 1, tzinfo=UTC)] * 4
    content = written(times, use_deprecated_int96_timestamps=as_spark, store_schema=False)
    assert column(read(content), "it") == [each.timestamp() for each in times]


def test_another_extension_is_read_as_what_it_stores():
    assert column(read(written(pa.array(["[]", "{}"] * 6, pa.json_()))), "it") == ["[]", "{}"] * 6


def test_a_column_that_cannot_be_read_is_named_and_can_be_ignored():
    content = written(pa.array([Decimal("1.5")] * 12, pa.decimal256(50, 2)))
    assert "a column that cannot be read, 'it'" in refusal(content)
    assert names(read(content, ignore=["it"])) == ["x"]


def test_names_that_look_like_patterns_are_names():
    frame = beside_the_classes([1.5, 2.5, 4.5] * 4).rename(columns={"x": "*", "it": "^c.*$"})
    assert names(read(frame.to_parquet())) == ["*", "^c.*$"]
