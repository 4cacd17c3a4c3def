import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

from featsieve.data.reading import read_json_body
from tests.reading.samples import (
    NAMES,
    ROWS,
    TABLE,
    assert_is_the_sample,
    column,
    ignored,
    labels,
    names,
    parquet,
    read,
    refusal,
    text,
    warned,
    with_cell,
    with_column,
    workbook,
)

MATRIX = {"features": NAMES[:-1], "X": [row[:-1] for row in ROWS], "y": [row[-1] for row in ROWS]}
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
ARFF = (
    "% a comment\n@RELATION a survey\n@attribute größe integer\n@attribute\t'net weight'\tREAL\n"
    "@attribute colour {red,'pale green',blue}\n@attribute count numeric\n@attribute answer {yes,no}\n@data\n"
    + text(ROWS, missing="?").replace("pale green", "'pale green'")
)


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def ods(rows, of_rows="", of_numbers=""):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        number = "" if value is None else f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {number} {of_numbers}/>"

    sheet = "".join(f"<table:table-row {of_rows}>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="data">{sheet}</table:table>',
        }
    )


def as_text(cell):
    return str(cell).replace(".", ",") if isinstance(cell, float) else cell


SAVED_AS = {
    "xlsx": lambda: workbook({"data": TABLE}),
    "xlsx, offset under a title": lambda: workbook({"data": [[], [None, "Title"], [], *([None, *r] for r in TABLE)]}),
    "xlsx, numbers as text": lambda: workbook({"data": [list(map(as_text, row)) for row in TABLE]}),
    "xlsx, #N/A": lambda: workbook({"data": with_cell(5, 0, "#N/A")}),
    "xlsx, other sheets": lambda: workbook({"about": [["Prose"], ["More"]], "key": [["a", 1], ["b", 2]], "d": TABLE}),
    "xlsx, zipped": lambda: zipped({"table.xlsx": workbook({"data": TABLE})}),
    "xls": lambda: Path(__file__).with_name("sample.xls").read_bytes(),
    "ods": lambda: ods(TABLE),
    "csv, zipped": lambda: zipped({"d/": "", "d/t.csv": text(), "__MACOSX/d/._t.csv": "x", "README.txt": "Hello"}),
    "parquet": lambda: parquet(pl.DataFrame(RECORDS)),
    "parquet, categories": lambda: parquet(pl.DataFrame(RECORDS).cast({"colour": pl.Categorical, "count": pl.UInt8})),
    "json, X and y": lambda: json.dumps(MATRIX),
    "json, X and target": lambda: json.dumps({"features": NAMES, "X": ROWS, "y": None}),
    "json, records": lambda: json.dumps({"records": RECORDS}, indent=2).encode("utf-16"),
    "json, bare records": lambda: json.dumps(RECORDS),
    "json, absent keys": lambda: json.dumps([{k: v for k, v in each.items() if v is not None} for each in RECORDS]),
    "json, bare rows": lambda: gzip.compress(json.dumps(TABLE).encode()),
    "json, numbers as text": lambda: json.dumps([list(map(as_text, row)) for row in TABLE]),
    "json, lines": lambda: "".join(json.dumps(record) + "\n" for record in RECORDS),
    "json, NaN": lambda: json.dumps(MATRIX).replace("null", "NaN"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_format_gives_the_same_table_whatever_the_file_is_called(form):
    table = read(SAVED_AS[form](), "table.csv")
    assert_is_the_sample(table)
    assert table.info.source.format == form.partition(",")[0]
    assert table.info.warnings == []


def test_two_sheets_that_fit_ask_for_sheet():
    content = workbook({"Train": TABLE, "Test": TABLE[:9]})
    assert "'Train', 'Test'. Set `sheet`" in refusal(content)
    assert [read(content, sheet=sheet).info.rows for sheet in ("train", "2")] == [24, 8]
    assert "'Train', 'Test'" in refusal(content, sheet="other")


def test_a_hidden_sheet_is_passed_over():
    content = workbook({"new": TABLE, "old": TABLE[:9]}, lambda book: setattr(book["old"], "sheet_state", "hidden"))
    assert read(content).info.source.sheet == "new"


@pytest.mark.parametrize("cell", ["#DIV/0!", datetime.date(2024, 3, 1), True])
def test_a_bad_cell_is_named_by_its_sheet_row(cell):
    assert "row 7 (sheet row 10)" in refusal(workbook({"data": [[], [], *with_cell(7, 0, cell)]}))


def test_a_label_merged_down_is_in_each_of_its_rows():
    offset = [[], *([None, *row] for row in TABLE)]
    assert_is_the_sample(read(workbook({"data": offset}, lambda book: book["data"].merge_cells("F4:F5"))))


def test_formulas_with_no_saved_value_are_pointed_out():
    assert warned(read(workbook({"data": with_cell(2, 0, "=1+1")})), "formulas")


def test_a_zip_of_several_tables_lists_them():
    assert "'train.csv', 'test.csv'" in refusal(zipped({"train.csv": text(), "test.csv": text()}))


@pytest.mark.parametrize(("write", "name"), [("write_sav", "spss"), ("write_dta", "stata"), ("write_xport", "sas")])
def test_the_files_of_statistics_programs(write, name, tmp_path):
    plain = ["size", "net", "colour", "count"]
    frame = pl.DataFrame(ROWS, schema=[*plain, "class"], orient="row").with_columns(pl.col("colour").fill_null(""))
    settings = {}
    if name != "sas":
        frame = frame.with_columns((pl.col("class") == "yes").cast(pl.Int32))
        settings = {"variable_value_labels": {"class": {0: "no", 1: "yes"}, "count": {0: "none at all"}}}
    getattr(pyreadstat, write)(frame, str(tmp_path / "table"), **settings)
    content = (tmp_path / "table").read_bytes()
    assert_is_the_sample(read(content), plain)
    assert read(content).info.source.format == name
    assert "limit on rows" in refusal(content, limits={"rows": 23})
    assert "cannot be read as" in refusal(content[:100])


@pytest.mark.parametrize(
    ("write", "form", "per_second"),
    [
        ("write_sav", "TIME8", 1),
        ("write_sav", "DTIME11", 1),
        ("write_xport", "TIME8.", 1),
        ("write_dta", "%tcHH:MM:SS", 1000),
    ],
)
def test_a_statistics_programs_durations_keep_their_days(write, form, per_second, tmp_path):
    seconds = [26 * 3600, 60.5, -3600, None]
    frame = pl.DataFrame({"stay": pl.Series(seconds, dtype=pl.Float64) * per_second, "class": list("abab")})
    getattr(pyreadstat, write)(frame, str(tmp_path / "table"), variable_format={"stay": form})
    table = read((tmp_path / "table").read_bytes())
    assert column(table, "stay") == seconds
    assert table.info.features[0].duration


@pytest.mark.parametrize("mark", ["9", "9.0", "refused"])
def test_missing_names_a_labelled_code_and_a_blank_label_keeps_its_code(mark, tmp_path):
    frame = pl.DataFrame({"answer": [1.0, 2, 9, 3], "income": [10.0, 9, 30, 45], "class": list("abab")})
    labelled = {"answer": {1: "low", 2: "", 3: "high", 9: "refused"}, "income": {9: "refused"}}
    pyreadstat.write_sav(frame, str(tmp_path / "table"), variable_value_labels=labelled)
    table = read((tmp_path / "table").read_bytes(), missing=mark)
    assert column(table, "answer") == ["low", "2", None, "high"]
    assert column(table, "income") == [10, None, 30, 45]


@pytest.mark.parametrize(("form", "name"), [("xlsx", "xlsx"), ("parquet", "Parquet"), ("json, X and y", "JSON")])
def test_a_file_cut_short_is_refused(form, name):
    assert name in refusal(SAVED_AS[form]()[:-40])


@pytest.mark.parametrize("name", ["xlsx", "Parquet", "JSON", "ARFF", "LIBSVM"])
def test_the_wrong_format_is_refused(name):
    assert name in refusal(text(), format=name.lower())


def test_parquet_types():
    frame = pl.DataFrame(RECORDS).with_columns(
        flag=pl.col("count") > 5,
        price=pl.col("net weight").cast(pl.Decimal(10, 2)),
        day=pl.date(2024, 1, pl.col("count") % 2 + 1),
        nested=pl.concat_list("count"),
        __index_level_0__=pl.int_range(24) * 3,
    )
    assert "'nested'" in refusal(parquet(frame))
    table = read(parquet(frame), ignore=["nested"])
    assert [column(table, name)[0] for name in ("flag", "price", "day")] == ["False", 1000.5, 1_704_067_200]
    assert ignored(table) == ["nested", "10"]


def test_infinity_in_parquet_is_named():
    frame = pl.DataFrame(with_cell(3, 1, float("-inf"))[1:], schema=NAMES, orient="row")
    assert "'net weight' holds '-inf' in row 3" in refusal(parquet(frame))


def test_missing_matches_32_bit_floats():
    frame = pl.DataFrame(with_cell(5, 0, -999.9)[1:], schema=NAMES, orient="row").cast({"größe": pl.Float32})
    assert_is_the_sample(read(parquet(frame), missing=-999.9))


@pytest.mark.parametrize(
    "edit",
    [
        lambda line: line.replace(",", "\t"),
        lambda line: line.replace(",", " ,\t"),
        lambda line: line + " % it's a comment, {2}",
    ],
)
def test_arff_with_tabs_or_comments(edit):
    lines = [line if "{" in line and "%" not in edit(line) else edit(line) for line in ARFF.splitlines()]
    assert_is_the_sample(read("\n".join(lines), target=None))


@pytest.mark.parametrize("rows", ["1,a,{2}\n2,b\n0,a, {0.5} % why\n", "{0 1}, {2}\n{0 2,1 b}\n{} {0.5}\n"])
def test_arff_row_weights(rows):
    table = read("@relation r\n@attribute x real\n@attribute class {a,b}\n@data\n" + rows)
    assert (names(table), column(table, "x"), labels(table)) == (["x"], [1, 2, 0], ["a", "b", "a"])
    assert (table.info.row_weight, table.weights.tolist()) == ("row weight", [2, 1, 0.5])


def test_a_sparse_file_is_the_table_that_its_dense_form_is():
    head = "@relation r\n@attribute id real\n@attribute x real\n@attribute flag {y,n}\n@attribute skip real\n"
    head += "@attribute word {0,1}\n@attribute shop string\n@attribute w real\n@attribute class {a,b}\n@data\n"
    rows = [
        [row * 7, [0, -9, 2.5][row % 3], "yn"[row % 2], 1, row % 5 // 4, f"s{row % 3}", row, "ab?"[row % 7 % 3]]
        for row in range(30)
    ]
    entries = (",".join(f"{at} {cell}" for at, cell in enumerate(row) if cell not in (0, "y", "a")) for row in rows)
    options = {"ignore": "skip", "missing": "-9", "row_weight": "w"}
    table, dense = (
        read(head + "".join(f"{{{row}}}\n" for row in entries), **options),
        read(head + text(rows), **options),
    )
    assert (names(table), sorted(ignored(table))) == (["x", "flag", "word", "shop"], ["id", "skip"])
    assert (table.info.features, labels(table)) == (dense.info.features, labels(dense))
    assert [column(table, name) for name in names(table)] == [column(dense, name) for name in names(table)]
    assert table.weights.tolist() == dense.weights.tolist()
    assert (table.info.nonzeros, dense.info.nonzeros) == ((dense.values != 0).sum(), None)


def test_libsvm_with_a_numeric_target_keeps_its_last_rows():
    table = read("".join(f"{row / 7} {row % 3 + 1}:1\n" for row in range(30)), target=None)
    assert (table.info.nonzeros, table.labels.tolist()) == (30, [row / 7 for row in range(30)])


def test_arff_has_its_own_target_and_keeps_the_fractions_of_an_integer():
    table = read(ARFF, target=None)
    assert_is_the_sample(table)
    assert table.info.target == "answer"


def test_sparse_arff_with_nominal_numbers():
    head = "@relation r\n@attribute Class {a,b}\n@attribute x numeric\n@attribute grade {1,2}\n@data\n"
    table = read(head + "{1 2.5}\n{0 b,2 2}\n{0 b,1 ?}\n{}\n", target=None)
    assert (labels(table), column(table, "x")) == (["a", "b", "b", "a"], [2.5, 0, None, 0])
    assert column(table, "grade") == ["1", "2", "1", "1"]


@pytest.mark.parametrize("row", ["1,2,mauve,3,no", "1,2,red", "1,50%,red,3,no"])
def test_a_bad_arff_row_is_named(row):
    assert "Line 33" in refusal(ARFF + row + "\n", target=None)


def test_libsvm():
    table = read("# note\n+1 1:0.5 3:-2 \n-1 2:1e2 # why\n\n-1\n+1 qid:4 1:3\n", target=None)
    assert (names(table), labels(table)) == (["1", "2", "3"], ["+1", "-1", "-1", "+1"])
    assert [column(table, name) for name in names(table)] == [[0.5, 0, 0, 3], [0, 100, 0, 0], [-2, 0, 0, 0]]
    from_zero = read("1 0:5 1:2\n2 1:3\n", target=None, categorical="1")
    assert (column(from_zero, "0"), column(from_zero, "1")) == ([5, 0], ["2", "3"])


def test_a_qid_groups_the_rows():
    content = "1 qid:7 1:5\n0 qid:7 2:3\n1 qid:10 1:2\n0 qid:3 2:1\n"
    table = read(content, target=None)
    assert (names(table), table.info.row_group, table.groups.tolist()) == (["1", "2"], "qid", [1, 1, 2, 0])
    assert names(read(content, target=None, row_group="2", categorical="1", missing="?")) == ["1"]
    assert read(content, target=None, ignore="qid").groups is None


def test_a_bad_libsvm_line_is_named():
    assert "Line 3" in refusal("1 1:5\n2 1:3\n1 2:x\n2 1:1\n", target=None)


def test_a_json_body_holds_its_options_and_hands_back_the_rest():
    rows = with_column("patient", [1, 2] * 12)
    body = {"features": rows[0], "X": rows[1:], "target": "class", "row_group": "patient", "name": "n", "other": [1]}
    table, rest = read_json_body(json.dumps(body).encode())
    assert_is_the_sample(table)
    assert (table.info.row_groups, rest) == (2, {"name": "n", "other": [1]})


def test_the_least_json_body():
    table, _ = read_json_body(b'{"X": [[1, true], [2.5, false], [0, true]], "y": [1, 2.0, 2]}')
    assert (names(table), labels(table), table.info.target) == (["1", "2"], ["1", "2", "2"], "class")
    assert column(table, "2") == ["True", "False", "True"]


def test_nan_inside_json_text_is_left_alone():
    assert labels(read('{"X": [[NaN], [1], [2]], "y": ["a NaN", "b", "b"]}'))[0] == "a NaN"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": ["a"]}, "`y` has 1 labels"),
        ({"X": [*MATRIX["X"][:-1], [1]]}, "Row 24 has 1 cells"),
        ({"X": [*MATRIX["X"][:-1], 1]}, "Row 24"),
        ({"X": [*MATRIX["X"][:-1], [[1], 2, "red", 3]]}, "nested"),
        ({"X": [*MATRIX["X"][:-1], [float("inf"), 2, "red", 3]]}, "'größe' holds 'inf' in row 24"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": None}, "`records`"),
        ({"records": RECORDS}, "`records`"),
        ({"features": "a"}, "`features`"),
        ({"ignore": {}}, "`ignore`"),
        ({"target": "colour"}, "Both `y` and"),
    ],
)
def test_a_bad_json_body_names_its_cause(changes, cause):
    assert cause in refusal(json.dumps(MATRIX | changes), target=None)
