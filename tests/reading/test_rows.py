"""The columns that group, order and weigh the rows."""

import pytest

from tests.reading.samples import TABLE, assert_is_the_sample, ignored, names, read, refusal, text, warned, with_column

PATIENTS = [100 + row // 2 for row in range(24)]
DAYS = [f"1970-01-{row // 2 + 1:02}" for row in range(24)]
SECONDS = [row // 2 * 86_400 for row in range(24)]


def with_columns(**columns):
    added = zip(*([name, *cells] for name, cells in columns.items()), strict=True)
    return text([[*row, *more] for row, more in zip(TABLE, added, strict=True)])


def long_table(**values):
    """Each column repeats this many values."""
    return text(
        [[*values, "a", "class"], *([*(row % n for n in values.values()), row % 7, row % 2] for row in range(300))]
    )


def test_row_groups_are_numbered_in_sorted_order():
    table = read(with_columns(patient=[10, 9, 2**60, 2**60 + 1] * 6), row_group="Patient")
    assert_is_the_sample(table)
    assert (table.info.row_group, table.info.row_groups, table.groups[:4].tolist()) == ("patient", 4, [1, 0, 2, 3])
    assert "row 24" in refusal(with_columns(patient=[1] * 23 + [None]), row_group="patient")


@pytest.mark.parametrize("name", ["patient_id", "CustomerNo", "participant"])
@pytest.mark.parametrize("cells", [PATIENTS, [f"P{number}" for number in PATIENTS]])
def test_a_repeated_identifier_groups_the_rows(name, cells):
    table = read(text(with_column(name, cells)))
    assert_is_the_sample(table)
    assert (table.info.row_group, table.groups.tolist()) == (name, [row // 2 for row in range(24)])
    assert warned(table, repr(name), "`row_group`", "`keep`")
    assert (ignored(table), list(table.identifiers)) == ([], [name])


@pytest.mark.parametrize(
    ("option", "group", "is_feature"),
    [("keep", None, True), ("categorical", None, True), ("ignore", None, False), ("row_group", "ward", False)],
)
def test_the_caller_can_say_otherwise(option, group, is_feature):
    table = read(with_columns(patient_id=PATIENTS, ward=[1, 2] * 12), **{option: group or "patient_id"})
    assert (table.info.row_group, "patient_id" in names(table)) == (group, is_feature)


def test_a_row_with_no_identifier_is_a_group_of_its_own():
    table = read(with_columns(patient_id=[None, None, *PATIENTS[2:]]))
    assert (table.info.row_groups, table.groups[:4].tolist()) == (13, [11, 12, 0, 0])


def test_an_identifier_with_a_handful_of_values_is_a_category():
    table = read(long_table(store_id=5, region_id=15, patient_id=6, index=50, acid=50))
    assert table.groups is None
    assert [feature.categories for feature in table.info.features] == [5, 15, 6, None, None, None]


def test_of_several_identifiers_that_of_people_or_of_the_largest_groups_is_taken():
    table = read(long_table(visit_id=100, clinic_id=25, patient_id=50))
    assert (table.info.row_group, ignored(table)) == ("patient_id", ["visit_id", "clinic_id"])
    assert read(long_table(visit_id=100, clinic_id=25)).info.row_group == "clinic_id"


def test_an_identifier_that_hardly_repeats_is_only_set_aside():
    table = read(long_table(order_id=299))
    assert (table.groups, ignored(table)) == (None, ["order_id"])


@pytest.mark.parametrize("step", [1, -1])
def test_sorted_dates_order_the_rows(step):
    table = read(with_columns(day=DAYS[::step]))
    assert_is_the_sample(table)
    assert (table.info.row_order, table.order.tolist()) == ("day", SECONDS[::step])
    assert warned(table, "'day'", "`row_order`", "`keep`")


def test_a_gap_in_sorted_dates_takes_its_neighbours_time():
    assert read(with_columns(day=[None, *DAYS[1:5], None, *DAYS[6:]])).order.tolist() == SECONDS


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"day": DAYS}, {"keep": "day"}),
        ({"day": DAYS[1:] + DAYS[:1]}, {}),
        ({"day": DAYS[:1] * 12 + DAYS[-1:] * 12}, {}),
        ({"day": [f"{hour}:00" for hour in range(24)]}, {}),
        ({"day": DAYS, "patient_id": PATIENTS}, {}),
        ({"day": DAYS, "ward": [1, 2] * 12}, {"row_group": "ward"}),
    ],
)
def test_other_dates_are_features(columns, options):
    table = read(with_columns(**columns), **options)
    assert (table.order, table.info.features[4].kind) == (None, "date")


def test_row_order_leaves_the_rows_as_they_are():
    weeks = [row * 5 % 24 for row in range(24)]
    for cells, times in [
        ([f"{week:02}" for week in weeks], weeks),
        ([DAYS[w] for w in weeks], [SECONDS[w] for w in weeks]),
    ]:
        table = read(with_columns(when=cells), row_order="when")
        assert_is_the_sample(table)
        assert table.order.tolist() == times


def test_row_weight():
    table = read(with_columns(w=[0, 1.5] * 12), row_weight="w")
    assert_is_the_sample(table)
    assert (table.info.row_weight, table.weights.tolist()) == ("w", [0, 1.5] * 12)


@pytest.mark.parametrize(
    ("option", "cells", "cause"),
    [
        ("row_order", [*DAYS[:-1], None], "empty in row 24"),
        ("row_order", ["Jan", "Feb"] * 12, "numbers or dates"),
        ("row_weight", [1] * 23 + [-2], "-2 in row 24"),
        ("row_weight", [1] * 23 + [None], "missing in row 24"),
        ("row_weight", [0] * 24, "zero in every row"),
        ("row_weight", DAYS, "must hold numbers"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(option, cells, cause):
    assert cause in refusal(with_columns(c=cells), **{option: "c"})
    assert "both" in refusal(text(), **{option: "class"})
