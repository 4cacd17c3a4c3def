"""Files and partitioned folders on this machine, and the prefixes that bound them."""

import gzip
import os

import numpy as np
import polars as pl
import pytest

from featsieve.data.reading import Limits, ReadOptions
from featsieve.data.sources import read_source
from featsieve.data.sources.addresses import Address, SourceRefusedError, check_allowed, check_entries, prefixes_for
from featsieve.errors import TableError
from tests.reading.samples import assert_is_the_sample, column, labels, names, text, warned

FRAME = pl.DataFrame(
    {
        "x": np.random.default_rng(0).normal(size=120).round(3),
        "class": ["a", "b", "b"] * 40,
        "month": np.repeat(np.arange(1, 13), 10),
        "town": ["Rio/Sul", "São Paulo", None, "50% [x]*?"] * 30,
    }
)


def read(source, prefixes=None, limits=None, **options):
    return read_source(source, ReadOptions(**{"target": "class"} | options), Limits(**limits or {}), prefixes)


def test_a_partitioned_folder_is_one_table_with_its_folders_as_columns(tmp_path):
    FRAME.write_parquet(tmp_path, partition_by=["month", "town"])
    (tmp_path / "_SUCCESS").write_text("done")
    (tmp_path / ".part.crc").write_text("sum")
    (tmp_path / "README.md").write_text("Sales")
    table = read(tmp_path, keep=["month", "town"])
    assert column(table, "month") == FRAME["month"].to_list()
    rows = zip(column(table, "x"), labels(table), column(table, "month"), column(table, "town"), strict=True)
    assert set(rows) == set(FRAME.rows())
    assert (table.info.source.address, table.info.source.files) == (str(tmp_path), 48)
    assert warned(table, "passed over: 'README.md'.")


def test_the_target_may_be_a_partition(tmp_path):
    FRAME.select("x", "class").write_parquet(tmp_path / "all.parquet")
    for label in "ab":
        (tmp_path / f"parts/class={label}").mkdir(parents=True)
        FRAME.filter(pl.col("class") == label).select("x").write_parquet(tmp_path / f"parts/class={label}/0000_0")
    assert labels(read(tmp_path / "parts", sample=60)) == ["a"] * 20 + ["b"] * 40


def test_files_may_differ_in_their_columns_and_types(tmp_path):
    pl.DataFrame({"x": [1, 5, 3], "class": [0, 1, 0]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"class": [1.0, 0.0], "new": ["u", "v"], "x": [2.5, None]}).write_parquet(tmp_path / "2.parquet")
    table = read(tmp_path)
    assert (column(table, "x"), column(table, "new")) == ([1, 5, 3, 2.5, None], [None, None, None, "u", "v"])
    assert labels(table) == list("01010")
    assert warned(table, "only some of the files", "'new'")


def test_a_folder_of_text_is_one_table(tmp_path):
    header, *lines = text(delimiter=";", number=lambda cell: str(cell).replace(".", ",")).splitlines()
    (tmp_path / "part-2.csv").write_bytes("\r\n".join(["Exported today", header, *lines[:10], ""]).encode("cp1252"))
    (tmp_path / "part-10.csv.gz").write_bytes(gzip.compress("\n".join([header, *lines[10:]]).encode("utf-8-sig")))
    assert_is_the_sample(read(tmp_path))


def test_a_text_file_past_the_limit_on_bytes_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr("featsieve.data.reading.streaming.text._CHUNK_CHARACTERS", 100)
    frame = FRAME.select("x", "class", note=pl.Series(['say "so",\nthen', "plain", "plain"] * 40))
    path = tmp_path / "table.csv"
    path.write_text(frame.write_csv() + "\n\n")
    table = read(path, limits={"bytes": 2000})
    assert [column(table, name) for name in ("x", "note")] == [frame[name].to_list() for name in ("x", "note")]
    path.write_text(frame.write_csv() + "0.5,a\n")
    with pytest.raises(TableError, match="Line 162 has 2 cells"):
        read(path, limits={"bytes": 2000})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No such file, nor a folder with a table"),
        ({"a.parquet": "PAR1\x15 and no more"}, "a.parquet cannot be read as Parquet"),
        ({"a.json": "[[1]]", "b.json": "[[2]]"}, "must hold Parquet or delimited text, unlike a.json"),
        ({"a.csv": "x;class\n1.234;a\n2.345;b\n", "b.csv": "x;class\n3.456;a\n"}, "Set `decimal`"),
        ({"a.csv": "x,class\n1,a\n2,b\n", "b.csv": "x,class\n3,a\n4,b\n5,b\n6,b,7\n"}, "b.csv: Line 5 has 3"),
        ({"_delta_log/0.json": "{}", "a.parquet": "PAR1"}, "a Delta table"),
    ],
)
def test_a_folder_that_is_no_table_is_refused_with_the_cause(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    with pytest.raises(TableError, match=cause):
        read(tmp_path)


def test_no_path_leads_out_of_a_prefix(tmp_path):
    opened, alike = tmp_path / "data", tmp_path / "database"
    for folder in (opened / "good", opened / "linked", opened / "deep", alike):
        folder.mkdir(parents=True)
        FRAME.write_parquet(folder / "t.parquet")
    (opened / "door").symlink_to(alike)
    (opened / "linked/more.parquet").symlink_to(alike / "t.parquet")
    (opened / "deep/more").symlink_to(alike)
    (opened / "latest").symlink_to(opened / "good")
    (opened / "good/loop").symlink_to(opened / "good")
    os.mkfifo(opened / "good/pipe.parquet")
    ways_out = ["../database", "../missing", "door", "door/t.parquet", "door/../database", "linked", "deep", ".."]
    for source in [alike, f"file://{alike}", *(f"{opened}/{way}" for way in ways_out)]:
        with pytest.raises(SourceRefusedError, match="FEATSIEVE_SOURCES"):
            read(source, [str(opened)])
    with pytest.raises(SourceRefusedError):
        read(opened / "good", [])
    assert read(f"file://{opened}/latest", [f"{opened}/"]).info.rows == 120
    assert "x" in names(read(opened / "good/t.parquet", [str(opened / "latest")]))


@pytest.mark.parametrize(
    "source",
    [
        "s3://tables/annex",
        "s3://tables-old/ann",
        "s3://tables",
        "gs://tables/ann",
        "s3://tables/ann/../bob",
        "s3://tables/ann/%2e%2E/bob",
        "s3://tables/ann/..%2Fbob",
        "s3://tables/ann\\..\\bob",
        "s3://tables//ann",
        "/tables/ann",
    ],
)
def test_no_address_leads_out_of_a_prefix(source):
    check_allowed(Address.of("s3://tables/ann/day=1/"), ["s3://tables/ann"])
    with pytest.raises(SourceRefusedError):
        check_allowed(Address.of(source), ["s3://tables/ann"])


@pytest.mark.parametrize(
    "source", ["https://tables.invalid/t.csv", "s3://key:hunter2@tables/t", "s3://tables?a=hunter2"]
)
def test_other_addresses_are_refused_without_being_quoted(source):
    with pytest.raises(TableError, match="is a path, or an address") as refusal:
        Address.of(source)
    assert "hunter2" not in str(refusal.value)


def test_a_prefix_may_belong_to_one_tenant():
    entries = ["/data/year=2030", "ann=s3://tables/team=a", "bob=/home/bob"]
    check_entries(entries)
    assert prefixes_for("ann", entries) == ["/data/year=2030", "s3://tables/team=a"]
    for entry in ("data", "ann=", "ann:/data", "ftp://tables", "file://data"):
        with pytest.raises(ValueError, match="entry 2 is not PREFIX or TENANT=PREFIX"):
            check_entries(["/data", entry])
