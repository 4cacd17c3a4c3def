import json

import polars as pl
import pytest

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

SHUFFLED = [1000 + row * 37 % 101 for row in range(24)]
IS_YES = [row[-1] == "yes" for row in ROWS]


def labelled(cells):
    return text([["a", "class"], *([row % 7 + 0.5, cell] for row, cell in enumerate(cells))])


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, 25), "counter"),
        ("n", range(500, 476, -1), "counter"),
        ("", SHUFFLED, "identifier"),
        ("Unnamed: 0", SHUFFLED, "identifier"),
        ("ID", SHUFFLED, "identifier"),
        ("PatientId", SHUFFLED, "identifier"),
        ("sample_id", SHUFFLED, "identifier"),
        ("who", [f"person {chr(65 + row)}" for row in range(24)], "different in every row"),
        ("code", [f"{row:03}" for row in range(24)], "different in every row"),
        ("card", [2**60 + row * row for row in range(24)], "different in every row"),
        ("comment", [f"it was all right on day {row % 20}" for row in range(24)], "free text"),
    ],
)
def test_an_identifier_is_set_aside_unless_kept(name, cells, reason):
    content = text(with_column(name, cells, first=True))
    table = read(content)
    assert_is_the_sample(table)
    [aside] = table.info.ignored
    assert reason in aside.reason
    assert names(read(content, keep=[aside.name]))[0] == aside.name


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", SHUFFLED),
        ("acid", SHUFFLED),
        ("refractive index", SHUFFLED),
        ("id", [number / 7 for number in SHUFFLED]),
        ("sorted", sorted(SHUFFLED)),
        ("key", [row // 2 for row in range(24)]),
    ],
)
def test_no_other_numeric_column_is_dropped(name, cells):
    assert column(read(text(with_column(name, cells, first=True))), name) == cells


def test_a_counter_is_seen_across_dropped_rows():
    rows = with_column("n", range(24))
    rows[5][4] = None
    assert ignored(read(text(rows))) == ["n"]


def test_a_tiny_table_keeps_its_columns():
    assert names(read("a,b,class\n1,p,x\n2,q,y\n3,r,x\n4,s,y\n")) == ["a", "b"]


def test_notes_beside_the_table_are_set_aside():
    table = read(text(with_column("", ["check this", *[None] * 23])))
    assert_is_the_sample(table)
    assert ignored(table) == ["6"]


@pytest.mark.parametrize(
    "cells",
    [
        [row + 100.5 * yes for row, yes in enumerate(IS_YES)],
        [None, *(row + 100.5 * yes for row, yes in enumerate(IS_YES[1:]))],
        [2 * (row % 2) + yes for row, yes in enumerate(IS_YES)],
        ["pq"[row % 2] + "ab"[yes] for row, yes in enumerate(IS_YES)],
        [7 if yes else None for yes in IS_YES[:-1]] + [8],
    ],
)
def test_a_column_that_gives_the_class_away_is_named_and_kept(cells):
    table = read(text(with_column("leak", cells)))
    assert warned(table, "give the class away: 'leak'.")
    assert "leak" in names(table)


@pytest.mark.parametrize("cell", ["oops", "inf", "-Infinity", "1e999", "#DIV/0!", "<0.1", "-", "12 kg"])
@pytest.mark.parametrize("place", [0, 3])
def test_a_stray_cell_names_its_row_and_column(cell, place):
    content = text(with_cell(9, place, cell))
    message = refusal(content)
    assert f"{NAMES[place]!r}" in message
    assert "row 9 (line 10)" in message
    assert NAMES[place] in ignored(read(content, ignore=[NAMES[place]]))
    assert column(read(content, categorical=[NAMES[place]]), NAMES[place])[8] == cell


def test_a_stray_word_among_flags_is_not_a_category():
    assert "'maybe'" in refusal(text(with_column("flag", [0, 1] * 11 + [1, "maybe"])))


def test_codes_and_words_together_are_categories_with_a_warning():
    table = read(text(with_column("doors", [2, 3, 4, "5more"] * 6)))
    assert column(table, "doors")[:4] == ["2", "3", "4", "5more"]
    assert warned(table, "'doors'", "categorical")


def test_a_composed_and_a_decomposed_accent_are_one_category():
    assert read(text(with_column("drink", ["caf\u00e9", "cafe\u0301", "tea"] * 8))).categories[4] == ["café", "tea"]


@pytest.mark.parametrize("cell", ["Red", "red.", "palegreen", "\uff52\uff45\uff44"])
def test_categories_spelled_almost_alike_stay_apart_with_a_warning(cell):
    table = read(text(with_cell(1, 2, cell)))
    assert column(table, "colour")[0] == cell
    assert warned(table, "almost alike", "'colour'")


def test_numbers_with_units_are_not_categories():
    assert column(read(text(with_column("mass", [f"{number} kg" for number in SHUFFLED]))), "mass") == SHUFFLED


def test_none_is_a_category_among_words_and_missing_among_numbers():
    assert column(read(text(with_cell(1, 2, "None"))), "colour")[0] == "None"
    assert column(read(text(with_cell(1, 0, "None"))), "größe")[0] is None


def test_missing_replaces_the_usual_marks():
    rows = with_cell(1, 2, "NA")
    rows[2][0], rows[3][0] = -999, "."
    table = read(text(rows), missing=["-999", "."])
    assert column(table, "colour")[0] == "NA"
    assert column(table, "größe")[1:3] == [None, None]


def test_declared_categories_keep_their_spelling_and_sort_as_numbers():
    table = read(text(with_column("zip", ["010", "9", "10"] * 8)), categorical="zip")
    assert table.categories[4] == ["9", "010", "10"]


@pytest.mark.parametrize(
    ("cells", "constant"),
    [([5] * 24, True), ([5, None] * 12, True), ([None] * 24, True), (["a"] * 24, True), (["a", None] * 12, False)],
)
def test_constant_columns_are_marked(cells, constant):
    table = read(text(with_column("same", cells)))
    assert table.info.features[-1].constant is constant
    assert warned(table, "Constant", "'same'") is constant


def test_names_match_exactly_and_then_loosely():
    content = text([["Skew", "skew", "colour", "Head Count", " Class "], *ROWS])
    table = read(content, ignore=["skew", "headcount"])
    assert (table.info.target, names(table)) == ("Class", ["Skew", "colour"])
    assert "'Skew', 'skew'" in refusal(content, ignore=["SKEW"])


@pytest.mark.parametrize("options", [{"target": None}, {"target": "outcome"}, {"ignore": ["x"]}, {"row_group": "x"}])
def test_an_unknown_column_lists_the_known_ones(options):
    message = refusal(text(), **options)
    assert f"`{next(iter(options))}`" in message
    assert "'net weight', 'colour', 'count', 'class'" in message


def test_a_column_has_one_role():
    assert "both" in refusal(text(), ignore=["class"])
    assert "no feature" in refusal(text(), ignore=NAMES[:-1])


def test_repeated_names_are_told_apart():
    table = read(text([["a", "a", "a (2)", "b", "class"], *ROWS]))
    assert_is_the_sample(table, ["a", "a (3)", "a (2)", "b"])
    assert warned(table, "'a (3)'")


def test_rows_with_no_label_are_dropped_and_counted():
    table = read(text([*TABLE[:3], [1, 2, "mauve", 3, None], *TABLE[3:], ["oops", 2, "red", 3, "?"]]))
    assert_is_the_sample(table)
    assert table.categories[2] == ["blue", "pale green", "red"]
    assert table.info.source.dropped_rows == 2
    assert warned(table, "2 rows", "no label", "row 3 (line 4)")


def test_a_note_under_the_labels_is_not_a_class():
    table = read(text([row[::-1] for row in TABLE]) + "Source: the survey\n")
    assert labels(table) == [row[-1] for row in ROWS]
    assert table.info.source.dropped_rows == 1


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["10", "9", "-1"], ["-1", "9", "10"]),
        (["10", "9", "x"], ["10", "9", "x"]),
        (["1", "1.0", "+1", "2.0"], ["1", "2"]),
        (["+1", "-1"], ["-1", "+1"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["hid", "hId", " hid "], ["hId", "hid"]),
    ],
)
def test_labels(cells, classes):
    assert [each.label for each in read(labelled(cells * 4)).info.classes] == classes


@pytest.mark.parametrize(
    "cells",
    [
        ["21171", "PC 17599", "3101282", "A/5 21171", "373450", *(str(110_000 + 7 * row) for row in range(7))],
        ["250.01", "V57", "428", "E888", *(str(400 + row) for row in range(8))],
        ["10001", "94110", "60601", "10001", "02134", "10001"] * 2,
        ["007", "7", "07"] * 4,
        [str(2**60 + row) for row in range(12)],
    ],
)
@pytest.mark.parametrize("form", [text, lambda rows: workbook({"data": rows}), json.dumps])
def test_codes_keep_their_spelling(cells, form):
    assert column(read(form(with_column("code", cells * 2))), "code") == cells * 2


def test_long_whole_numbers_of_a_typed_file_keep_their_digits():
    rows = with_column("code", [2**60, 2**60 + 1, 5] * 8)
    for content in (json.dumps(rows), parquet(pl.DataFrame(rows[1:], schema=rows[0], orient="row"))):
        assert read(content).categories[4] == ["5", str(2**60), str(2**60 + 1)]


def test_a_code_far_down_keeps_its_zero():
    rows = [["zip", "count", "class"], *([90_000 + row % 7, row % 5, row % 2] for row in range(3000)), ["02134", 1, 1]]
    table = read(text(rows))
    assert (column(table, "zip")[-2:], column(table, "count")[-1]) == (["90003", "02134"], 1)


@pytest.mark.parametrize("place", [0, 3])
def test_a_padded_cell_among_measurements_is_a_number(place):
    assert column(read(text(with_cell(9, place, "05"))), NAMES[place])[8] == 5


def test_no_number_of_levels_refuses_a_table():
    towns = [f"town {row * 7 % 2500}" for row in range(3000)]
    table = read(text([["town", "class"], *([town, row % 2] for row, town in enumerate(towns))]))
    assert (table.info.features[0].categories, column(table, "town")) == (2500, towns)


def test_a_refusal_lists_every_column_at_fault():
    rows = with_column("mass", [f"{number} {'kg' if number % 2 else 'lb'}" for number in SHUFFLED])
    rows[3][0], rows[5][1] = "oops", "inf"
    message = refusal(text(rows))
    assert message.startswith("3 columns cannot be read: 'größe', 'net weight', 'mass'.")
    assert all(cause in message for cause in ("'oops' in row 3", "'inf' in row 5", "unit"))
    assert "'x', 'y', which are not columns. `keep` names 'z'" in refusal(text(), ignore=["x", "y"], keep=["z"])


def test_a_target_that_is_not_found_says_what_may_be_wrong():
    assert "`encoding`" in refusal(text(with_cell(0, 4, "진단")).replace("größe", "a").encode("cp949"), target="진단")
    assert "No header was found" in refusal(text(ROWS))
    assert "`encoding`" not in refusal(text(), target="outcome")


def test_a_misspelt_name_gets_the_nearest_and_a_strange_one_all():
    assert refusal(text(), target="clas") == "`target` names 'clas', which is not a column. Did you mean 'class'?"
    assert "The columns are 'größe'" in refusal(text(), target="outcome")
