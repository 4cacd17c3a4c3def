import csv
import gzip
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsieve.data import codec
from featsieve.data.reading.formats import csv as delimited
from featsieve.errors import TableError
from tests.reading.samples import (
    NAMES,
    ROWS,
    TABLE,
    assert_is_the_sample,
    column,
    labels,
    names,
    read,
    refusal,
    text,
    warned,
    with_cell,
    with_column,
)

CLEAN = text()


def comma(number):
    return str(number).replace(".", ",")


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAVED_AS = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "cr cr lf": text(lineterminator="\r\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "bom and quotes": text(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "spaces": text(delimiter=" ", missing="?"),
    "runs of spaces": "  " + text(delimiter="|", missing="?", quoting=csv.QUOTE_ALL).replace("|", " \t "),
    "sep line": "sep=;\n" + text(delimiter=";"),
    "decimal commas": text(delimiter=";", number=comma),
    "quoted decimal commas": text(number=comma),
    "thousands": text(number="{:,}".format),
    "thousands points": text(delimiter=";", number=german),
    "thousands spaces": text(delimiter=";", number=lambda number: german(number).replace(".", "\u202f")),
    "thousands apostrophes": text(number=lambda number: f"{number:,}".replace(",", "'")),
    "money": text(number=lambda number: f"${number:,}" if number >= 0 else f"(${-number})"),
    "percent": text(number=lambda number: f"{number * 100}%"),
    "scientific": text(number="{:.10E}".format),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "full-width digits": CLEAN.replace("-1.25", "\uff0d\uff11\uff0e\uff12\uff15"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "padded": CLEAN.replace(",", " , "),
    "space before quotes": text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "title": "Survey of 2024, second wave\n\n" + CLEAN,
    "padded title": "Survey,,,,\nExported,2024,,,\n,,,,\n" + CLEAN,
    "comments": "# made by hand, twice\n# v2\n" + CLEAN + "# the end, at last\n",
    "empty rows": "\n\n" + CLEAN.replace("no\n", "no\n\n,,,,\n") + ",,,,\n \n",
    "empty columns": text([[None, *row, None, None] for row in TABLE]),
    "comma after the header": CLEAN.replace("class", "class,"),
    "comma after the rows": text([NAMES, *([*row, None] for row in ROWS)]),
    "note below": CLEAN + "\nSource: the survey\n",
    "total below": CLEAN + "12,34,,56,Total\n",
    "units": text([NAMES, ["cm", "kg", "-", "-", "-"], *ROWS]),
    "survey export": text(
        [NAMES, ["How tall?", "How heavy?", "Hue", "How many?", "Well?"], ['{"ImportId":"Q"}'] * 5, *ROWS]
    ),
    "two more header rows": text(
        [NAMES, ["cm", "kg", None, None, None], ["real", "real", "text", "int", "text"], *ROWS]
    ),
    "orange": text([NAMES, ["c", "continuous", "d", "c", "no yes"], [None] * 4 + ["class"], *ROWS], delimiter="\t"),
    "header again": text([NAMES, *ROWS[:9], NAMES, *ROWS[9:]]),
    "missing as C writes it": text().replace("\n,", "\n-nan,"),
    **{f"missing as {mark}": text(missing=mark) for mark in ("?", "NA", "NaN", "#N/A", "null", " ")},
}


@pytest.mark.parametrize("chunk_bytes", [None, 60])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_file_equals_the_clean_one(form, chunk_bytes, monkeypatch):
    if chunk_bytes:
        monkeypatch.setattr(delimited, "CHUNK_BYTES", chunk_bytes)
        monkeypatch.setattr(delimited, "CHUNK_BYTES_PER_COLUMN", 1)
    table = read(SAVED_AS[form])
    assert_is_the_sample(table)
    assert table.info.ignored == []


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_plain_parser_agrees_with_polars(form, monkeypatch):
    monkeypatch.setattr(delimited, "_read_regular", lambda *_: None)
    assert_is_the_sample(read(SAVED_AS[form]))


def test_the_reply_says_how_the_file_was_read():
    assert read(CLEAN).info.warnings == []
    table = read(gzip.compress(("Title\n" + text(delimiter=";", number=comma)).encode("cp1252")))
    assert table.info.source.model_dump(exclude_none=True) == {
        "files": 1,
        "format": "csv",
        "gzipped": True,
        "encoding": "windows-1252",
        "delimiter": ";",
        "decimal": ",",
        "header": True,
        "transposed": False,
        "title_rows": 1,
        "dropped_rows": 0,
    }
    assert warned(table, "`encoding`")


@pytest.mark.parametrize("dialect", [{}, {"delimiter": ";", "number": comma}, {"delimiter": "\t"}])
@pytest.mark.parametrize("title", ["", "A title\n"])
def test_columns_without_a_header_are_numbered(dialect, title):
    table = read(title + text(ROWS, **dialect), target="5")
    assert_is_the_sample(table, ["1", "2", "3", "4"])
    assert table.info.source.header is False


def test_a_sparse_first_row_is_not_taken_for_a_title():
    assert read(text([[None, None, None, 3, "no"], *ROWS]), target="5").info.rows == 25


def test_a_table_of_words_is_told_from_its_header():
    rows = "y,n,a\nn,n,b\ny,y,a\nn,y,b\ny,n,a\nn,y,b\n"
    assert read(rows, target="3").info.rows == 6
    assert names(read("p,q,y\n" + rows, target="y")) == ["p", "q"]
    assert "not a column" in refusal(rows, target="a")


def test_numbers_can_name_columns():
    assert names(read(text([[400, 402.5, "colour", 406, "class"], *ROWS]))) == ["400", "402.5", "colour", "406"]


def test_a_first_row_that_could_be_either_asks_for_header():
    content = text([[0, 1, 2, 3], *([row[1], row[3], row[3] + 0.5, row[3] % 2] for row in ROWS)])
    assert "`header`" in refusal(content, target="3")
    assert names(read(content, target="3", header=True)) == ["0", "1", "2"]


def test_row_names_as_r_writes_them():
    table = read(text([NAMES, *([f"r{number}", *row] for number, row in enumerate(ROWS))], delimiter="\t"))
    assert_is_the_sample(table)


def test_a_header_as_numpy_writes_it():
    for delimiter in " ,":
        rows = "".join(f"{row[1]:e}{delimiter}{row[3]:e}{delimiter}{row[3] % 2:e}\n" for row in ROWS)
        table = read(delimiter.join(["# a", "b", "class"]) + "\n" + rows)
        assert (table.info.rows, table.values[0, 0], labels(table)[:2]) == (24, 1000.5, ["0", "1"])


def test_unquoted_decimal_commas_are_refused():
    assert "decimal commas" in refusal("a,b,class\n" + "1,5,2,5,x\n3,5,4,5,y\n" * 3)
    assert "one name" not in refusal("a,b,class\n" + "1,5,2,x\n3,5,4,y\n" * 3)


@pytest.mark.parametrize("row", ["1.5,2.5,red,no", "1.5,2.5,red,3,no,7", "1.5"])
def test_a_row_of_another_length_is_named(row):
    assert "Line 26 has" in refusal(CLEAN + row + "\n" + text(ROWS))


@pytest.mark.parametrize("later", ["", '1,2,red,3,"no"\n'])
def test_an_open_quote_does_not_swallow_rows(later):
    message = refusal(CLEAN + '1,2,red,3,"no\n' + text(ROWS) + later)
    assert "Line 26" in message
    assert "quote" in message


@pytest.mark.parametrize("cell", ["red, dark", 'the "red" one', "red\nand blue"])
def test_quoted_cells_hold_anything(cell):
    assert column(read(text(with_cell(3, 2, cell))), "colour")[2] == cell


def test_a_quote_inside_a_cell_is_a_character():
    assert column(read(CLEAN.replace("red", '5" red')), "colour")[0] == '5" red'


@pytest.mark.parametrize(
    ("delimiter", "cell", "as_point", "as_comma"),
    [
        (";", "1,234", 1234, 1.234),
        (";", "1.234", 1.234, 1234),
        ("\t", "1.234", 1.234, 1234),
        (",", "1,234", 1234, 1.234),
    ],
)
def test_a_number_that_reads_two_ways_asks_for_decimal(delimiter, cell, as_point, as_comma):
    content = text([["a", "class"], [cell, "x"], [987, "y"], [12, "x"], [5, "y"]], delimiter=delimiter)
    message = refusal(content)
    assert "`decimal`" in message
    assert cell in message
    assert read(content, decimal=".").values[0, 0] == as_point
    assert read(content, decimal=",").values[0, 0] == as_comma


def test_a_thousands_point_beside_decimal_commas():
    assert read("a;class\n1.234;x\n2,5;y\n7;x\n0,25;y\n").values[0].tolist() == [1234, 2.5, 7, 0.25]


def test_a_cell_with_the_other_decimal_mark_is_named():
    message = refusal(text(with_cell(3, 0, "2,5")))
    assert "'2,5' in row 3 (line 4)" in message
    assert "`decimal`" in message


def test_options_override_what_is_found():
    assert_is_the_sample(read(text(delimiter=":"), delimiter=":"))
    assert_is_the_sample(read(text(delimiter="\t"), delimiter="tab"))
    assert_is_the_sample(read(CLEAN.encode("utf-16-le"), encoding="utf-16-le"))
    assert names(read(text(with_cell(0, 0, "высота")).encode("cp1251"), encoding="cp1251"))[0] == "высота"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", {}, "empty"),
        (b" \n\n", {}, "empty"),
        (text([NAMES]), {}, "no rows"),
        ("class\na\nb\n", {}, "`delimiter`"),
        (CLEAN, {"encoding": "klingon"}, "`encoding`"),
        (CLEAN, {"encoding": "ascii"}, "`encoding`"),
        (CLEAN.replace("ö", "o").replace("ß", "s").encode("utf-16-le"), {}, "`encoding`"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", {}, "read as xls"),
        (text(with_column("class", range(24))), {}, "Several columns"),
    ],
)
def test_a_refusal_names_its_cause(content, options, cause):
    assert cause in refusal(content, **options)


def test_orange_says_what_its_columns_are():
    rows = [["a", "grade", "note", "w", "y"], ["c", "d", "string", "c", "d"], [None, None, "meta", "weight", "class"]]
    table = read(text([*rows, *([row / 2, row % 3, "x", 2, row % 2] for row in range(9))], delimiter="\t"), target=None)
    assert [feature.kind for feature in table.info.features] == ["numeric", "categorical"]
    assert (table.info.target, table.info.row_weight, table.info.rows) == ("y", "w", 9)


@pytest.mark.parametrize("cell", ["x^2", "x\x01", "x\u0680", "long " * 30_000 + "cell"], ids=len)
def test_any_first_cell_is_read(cell):
    assert column(read(f"term,class\n{cell},a\nb,b\nb,a\n"), "term") == [cell, "b", "b"]


def test_numbers_are_read_exactly():
    numbers = np.random.default_rng(0).normal(size=200) * np.logspace(-200, 200, 200)
    content = "a,class\n" + "".join(f"{number!r},{row % 2}\n" for row, number in enumerate(numbers.tolist()))
    assert read(content).values[0].tolist() == numbers.tolist()


PIECES = st.sampled_from(
    [*',,,;\t "\n\n#.-', "1", "2.5", "a", "class", "?", "inf", "1e999", "0", "NA", "é", "[", "{", "@data"]
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sampled_from(["", "a,class\n1,x\n2,y\n"]), st.lists(PIECES, max_size=30), st.sampled_from(["class", "1"]))
def test_any_text_is_read_or_refused_alike_by_both_parsers(start, pieces, target):
    def outcome():
        try:
            return codec.digest(codec.encode(read(start + "".join(pieces), target=target)))
        except TableError as error:
            return str(error)

    with mock.patch.object(delimited, "_read_regular", return_value=None):
        plain = outcome()
    assert outcome() == plain


@pytest.mark.parametrize(("delimiter", "mark"), [(";", ","), ("\t", ","), (",", ";")])
@pytest.mark.parametrize("end", ["", "{0}{0}"])
def test_stray_marks_at_the_ends_of_lines_are_passed_over(delimiter, mark, end):
    """As a spreadsheet saves a file that it split by the wrong mark: with as many of it in every line."""
    number = (lambda cell: str(cell).replace(".", ",")) if delimiter == ";" else str
    lines = text(delimiter=delimiter, number=number).splitlines()
    table = read("".join(f"{line}{end.format(delimiter)}{mark * (5 - line.count(mark))}\n" for line in lines))
    assert_is_the_sample(table)
    assert warned(table, "Stray")
