"""`sample`, and tables past the limits."""

import json
import re
from functools import cache

import numpy as np
import polars as pl
import pytest

from featsieve.data.reading import read_json_body
from featsieve.errors import TableTooLargeError
from tests.reading.samples import column, ignored, labels, names, parquet, read, refusal, warned

ROWS = 20_000
UNIT_ROWS = 10
# Each way through the code: Parquet, text that is read whole, and text that is past a limit and so is streamed.
WAYS = {
    "parquet": (parquet, {}),
    "whole text": (lambda frame: frame.write_csv().encode(), {}),
    "streamed text": (lambda frame: frame.write_csv().encode(), {"rows": ROWS // 4}),
}
every_way = pytest.mark.parametrize("way", WAYS)


@cache
def population():
    generator = np.random.default_rng(0)
    rare = np.zeros(ROWS, bool)
    rare[generator.choice(ROWS, 60, replace=False)] = True
    return pl.DataFrame(
        {
            "serial": np.arange(ROWS) + 0.5,
            "x": generator.normal(size=ROWS).round(3),
            "class": np.where(generator.random(ROWS) < 0.4, "a", "b"),
            "fraud": np.where(rare, "yes", "no"),
            "patient_id": generator.permutation(np.arange(ROWS) // UNIT_ROWS),
        }
    )


def sampled(way, frame, **options):
    write, limits = WAYS[way]
    return read(write(frame), limits=limits, **{"sample": 2000} | options)


def source_rows(table):
    return np.array(column(table, "serial")).astype(int)


@every_way
def test_a_sample_is_seeded_keeps_its_rows_intact_and_says_so(way):
    frame = population().select("serial", "x", "class")
    table = sampled(way, frame)
    rows = source_rows(table)
    assert len(rows) == 2000
    assert (np.diff(rows) > 0).all()
    assert abs(rows.mean() / ROWS - 0.5) < 0.03
    assert column(table, "x") == frame["x"][rows].to_list()
    assert labels(table) == frame["class"][rows].to_list()
    assert table.weights is None
    kept = {"rows": 2000, "total_rows": ROWS, "seed": 0, "whole_units": False, "weighted": False}
    assert table.info.sample.model_dump() == kept
    assert "sampled" in [finding.code for finding in table.info.findings]
    assert warned(table, "2,000 of the table's 20,000 rows")
    assert source_rows(sampled("parquet", frame)).tolist() == rows.tolist()
    assert source_rows(sampled(way, frame, sample_seed=1)).tolist() != rows.tolist()


@every_way
def test_a_rare_class_is_kept_and_weighted_back_to_its_share(way):
    table = sampled(way, population().select("serial", "x", "fraud"), target="fraud")
    assert [(each.label, each.count) for each in table.info.classes] == [("no", 1940), ("yes", 60)]
    assert np.average(table.labels, weights=table.weights) == pytest.approx(60 / ROWS)
    assert table.weights.mean() == pytest.approx(1)
    assert table.info.row_weight == "sample_weight"
    assert warned(table, "scores describe the whole table")


@every_way
def test_the_tables_own_weights_are_multiplied(way):
    own = pl.when(pl.col("fraud") == "yes").then(3).otherwise(1)
    table = sampled(way, population().select("x", "fraud", w=own), target="fraud", row_weight="w")
    assert np.average(table.labels, weights=table.weights) == pytest.approx(180 / (ROWS + 120))


@every_way
@pytest.mark.parametrize("named", [{"row_group": "Patient_ID"}, {}], ids=["named", "found"])
@pytest.mark.parametrize("target", ["class", "fraud"])
def test_units_stay_whole(way, named, target):
    frame = population().select("serial", "x", "patient_id", target)
    table = sampled(way, frame, target=target, **named)
    assert table.info.row_group == "patient_id"
    assert table.info.sample.whole_units
    assert 1950 <= table.info.rows <= 2000
    assert set(frame["patient_id"][source_rows(table)].value_counts()["count"]) == {UNIT_ROWS}
    if target == "fraud":
        assert table.info.classes[1].count == 60
        assert np.average(table.labels, weights=table.weights) == pytest.approx(60 / ROWS)


def test_a_few_huge_units_are_all_kept_and_thinned():
    frame = population().select("x", "class", site=pl.col("patient_id") % 12)
    table = sampled("parquet", frame, row_group="site")
    assert (table.info.rows, table.info.row_groups, table.info.sample.whole_units) == (2000, 12, False)
    assert warned(table, "were not all kept")


def test_a_rare_one_among_many_classes_is_kept_too():
    label = (
        pl.when(pl.col("fraud") == "yes").then(pl.lit("rare")).otherwise(pl.format("k{}", pl.col("patient_id") % 15))
    )
    table = sampled("parquet", population().select("x", label.alias("class")))
    assert table.info.classes[-1].count == 25
    assert table.weights[table.labels == 15].sum() / table.weights.sum() == pytest.approx(60 / ROWS)


def test_a_rare_event_is_kept():
    frame = population().select("x", time=pl.col("serial").shuffle(0), died=pl.col("fraud"))
    table = sampled("parquet", frame, target="time", event="died")
    assert table.info.events == 60
    assert np.average(table.labels > 0, weights=table.weights) == pytest.approx(60 / ROWS)


@every_way
def test_numbers_are_sampled_evenly_and_rows_with_no_label_take_no_room(way):
    frame = population().select("serial", y=pl.when(pl.col("class") == "a").then("x"))
    table = sampled(way, frame, target="y")
    assert (table.info.task, table.info.rows, table.weights) == ("regression", 2000, None)
    assert table.info.sample.total_rows == frame["y"].count()
    assert table.info.source.dropped_rows == frame["y"].null_count()


@every_way
@pytest.mark.parametrize(("mark", "options"), [("?", {}), (-1, {"missing": ["-1"]})])
def test_a_mark_for_no_label_is_no_rare_class(way, mark, options):
    label = pl.when(pl.col("fraud") == "yes").then(pl.lit(mark)).otherwise(pl.col("patient_id") % 2)
    table = sampled(way, population().select("x", label.alias("class")), **options)
    assert (table.info.rows, table.info.sample.total_rows, table.info.sample.weighted) == (2000, ROWS - 60, False)


@every_way
def test_a_row_counter_is_still_known_for_one(way):
    assert ignored(sampled(way, population().select("x", "class").with_row_index("n"))) == ["n"]


def test_a_table_that_is_no_larger_stays_whole():
    table = sampled("parquet", population().select("x", "class").head(500))
    assert (table.info.rows, table.info.sample, table.info.warnings) == (500, None, [])


def test_a_json_body_is_sampled():
    records = population().select("x", "class").head(500).to_dicts()
    table, _ = read_json_body(json.dumps({"records": records, "target": "class", "sample": 100}).encode())
    assert (table.info.rows, table.info.sample.total_rows) == (100, 500)


@pytest.mark.parametrize("way", ["parquet", "whole text"])
@pytest.mark.parametrize("too_many", [None, 10_000])
def test_a_refusal_names_a_sample_that_fits(way, too_many):
    content = WAYS[way][0](population().drop("patient_id"))
    options = {"target": "fraud", "limits": {"cells": 10_100}}
    message = refusal(content, TableTooLargeError, sample=too_many, **options)
    assert re.search(r"`sample` to (\d+)", message)[1] == "2500"
    assert read(content, sample=2500, **options).info.rows == 2500


def test_long_text_is_refused_with_a_sample_that_fits():
    content = parquet(population().select("x", "class", note=pl.lit("word " * 40)))
    message = refusal(content, TableTooLargeError, limits={"bytes": 500_000})
    fitting = int(re.search(r"`sample` to (\d+)", message)[1])
    assert read(content, sample=fitting, limits={"bytes": 500_000}).info.rows == fitting > 1500


@pytest.mark.parametrize("way", ["parquet", "whole text"])
def test_ignored_columns_count_toward_no_limit(way):
    content = WAYS[way][0](population().head(1000))
    table = read(content, ignore=["fraud", "Serial", "patient_id"], limits={"cells": 2000, "columns": 2})
    assert (names(table), ignored(table)) == (["x"], ["serial", "fraud", "patient_id"])
