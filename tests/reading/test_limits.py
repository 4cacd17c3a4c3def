import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from featsieve.errors import TableTooLargeError
from tests.reading.samples import TABLE, read, refusal, text, workbook
from tests.reading.test_formats import ARFF, SAVED_AS, ods, zipped

FILES = {
    "csv": text,
    "arff": lambda: ARFF.replace("answer", "class"),
    **{
        form: SAVED_AS[form]
        for form in ("xlsx", "xls", "ods", "parquet", "json, X and y", "json, records", "json, bare rows")
    },
}


@pytest.mark.parametrize(("limit", "size"), [("rows", 24), ("columns", 5), ("cells", 120)])
@pytest.mark.parametrize("form", FILES)
def test_a_limit_admits_its_size_and_no_more(form, limit, size):
    content = FILES[form]()
    assert read(content, limits={limit: size}).info.rows == 24
    assert f"limit on {limit} is {size - 1}" in refusal(content, TableTooLargeError, limits={limit: size - 1})


def test_bytes_are_limited_once_unpacked_too():
    long = [*TABLE, *TABLE[1:] * 20]
    for content in (text(long), gzip.compress(text(long).encode()), workbook({"data": long})):
        assert "limit on bytes" in refusal(
            content, TableTooLargeError, limits={"bytes": 10_000 + 20_000 * (content[:2] == b"PK")}
        )


@pytest.mark.parametrize("form", FILES)
def test_ignored_columns_count_toward_no_limit(form):
    assert read(FILES[form](), limits={"columns": 4, "cells": 96}, ignore="colour").info.rows == 24


def sharing(note, rows):
    """An xlsx file that stores the note once, as Excel does, and shows it in each row."""
    cells = '<row r="{0}"><c r="A{0}" t="s"><v>{1}</v></c><c r="B{0}"{2}><v>{3}</v></c></row>'
    body = "".join(cells.format(row + 2, 2, "", row % 2) for row in range(rows))
    texts = "".join(f"<si><t>{each}</t></si>" for each in ("note", "class", note))
    with zipfile.ZipFile(io.BytesIO(workbook({"data": []}))) as empty:
        parts = {name: empty.read(name) for name in empty.namelist()}
    header = cells.format(1, 0, ' t="s"', 1)
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{header}{body}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst>{texts}</sst>"
    return zipped(parts)


def test_a_text_counts_for_each_cell_that_shows_it():
    note = "x" * 3000
    rows = [["note", "class"], *([note, row % 2] for row in range(100))]
    merged = [*rows[:2], *([None, row % 2] for row in range(99))]
    files = [
        sharing(note, 100),
        workbook({"data": merged}, lambda book: book["data"].merge_cells("A2:A101")),
        ods(rows[:3], 'table:number-rows-repeated="50"'),
        Path(__file__).with_name("repeated_text.xls").read_bytes(),
    ]
    for content in files:
        assert read(content, limits={"bytes": 350_000}).info.rows == 100
        assert "limit on bytes" in refusal(content, TableTooLargeError, limits={"bytes": 250_000})


def test_too_many_classes_are_refused():
    assert "'class' has 2 distinct values" in refusal(text(), limits={"categories": 1})


@pytest.mark.parametrize(("limit", "size"), [("rows", 24), ("columns", 5), ("cells", 36)])
def test_the_limits_count_a_sparse_tables_non_zeros(limit, size):
    content = "1 1:2 4:1\n2 2:3\n" * 12
    assert read(content, limits={limit: size}).info.nonzeros == 36
    assert f"limit on {limit} is {size - 1}" in refusal(content, TableTooLargeError, limits={limit: size - 1})


CAPPED = """
import os, resource, sys
from featsieve.data.reading import ReadOptions, read_table
from featsieve.errors import TableTooLargeError
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        read_table(open(path, "rb").read(), None, ReadOptions(target="class"))
    except TableTooLargeError:
        print(os.path.basename(path))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_small_file_that_stands_for_a_huge_table_is_refused_or_stays_sparse_under_a_memory_cap(tmp_path):
    files = {
        "far_cell": workbook({"data": TABLE}, lambda book: book["data"].cell(1_000_000, 16_000, 1)),
        "repeated_cell": ods([[1]], 'table:number-rows-repeated="90000"', 'table:number-columns-repeated="1000"'),
        "shared_text": sharing("x" * 32_000, 100_000),
        "repeated_text": ods([["x" * 32_000]], 'table:number-rows-repeated="100000"'),
        "far_index": b"1 1:1\n2 2000000000:1\n",
        "sparse": b"1 1:1\n2 90000:1\n" * 10_000,
        "new_keys": json.dumps([{f"k{row}": 1} for row in range(50_000)]).encode(),
        "short_rows": b"a," * 50_000 + b"class\n" + b"1,x\n" * 100_000,
        "one_line": gzip.compress(b"," * 30_000_000, 1),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    run = subprocess.run([sys.executable, "-c", CAPPED, *files], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == [name for name in files if name != "sparse"], run.stderr


def test_importing_loads_no_parser_and_reading_no_numba():
    script = """
import sys
from featsieve.data.reading import ReadOptions, read_table
assert not {"polars", "bs4", "sklearn", "msgspec", "python_calamine"} & set(sys.modules)
read_table(b"a,y\\n1,p\\n2,q\\n", None, ReadOptions(target="y"))
assert not {"numba", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
