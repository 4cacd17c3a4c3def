"""A panel is recognised by its cells, and a town or a date among independent rows stays a feature."""

import numpy as np
import pandas as pd
import pytest

from featsieve.data.reading import ReadOptions, read_table
from featsieve.data.reading.frames import read_frame

UNITS = {
    "text": [f"land {letter}{other}" for letter in "abcde" for other in "uvwxyz"],
    "numbers": [7 * unit % 31 for unit in range(1, 31)],
}
PERIODS = {
    "dates": pd.date_range("2020-01-01", periods=12, freq="MS"),
    "years": range(1990, 2002),
    "months": range(202001, 202013),
    "quarters": [f"{year}Q{quarter}" for year in (2019, 2020, 2021) for quarter in (1, 2, 3, 4)],
    "waves": range(1, 13),
}


def panel(units=UNITS["text"], periods=PERIODS["years"], seed=0):
    """The unit is in `a`, and the period in `b`. The target is a random walk in each unit."""
    random = np.random.default_rng(seed)
    frame = pd.MultiIndex.from_product([units, periods], names=["a", "b"]).to_frame(index=False)
    walks = random.normal(size=(len(units), len(periods))).cumsum(axis=1)
    return frame.assign(x=random.normal(size=len(frame)), z=random.integers(50, size=len(frame)), y=walks.ravel())


def read(frame, **options):
    return read_table(frame.to_csv(index=False).encode(), "panel.csv", ReadOptions(target="y", **options))


def roles(table):
    return table.info.row_group, table.info.row_order, [feature.name for feature in table.info.features]


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("periods", PERIODS)
def test_a_shuffled_panel_with_holes_is_found_whatever_its_names(units, periods):
    frame = panel(UNITS[units], PERIODS[periods]).sample(frac=0.8, random_state=0)[["x", "b", "y", "a", "z"]]
    table = read(frame)
    assert roles(table) == ("a", "b", ["x", "z"])
    assert table.groups.tolist() == np.unique(frame["a"], return_inverse=True)[1].tolist()
    assert table.order.argsort(kind="stable").tolist() == frame["b"].to_numpy().argsort(kind="stable").tolist()
    assert [each.columns for each in table.info.findings if each.code == "row_structure"] == [["a"], ["b"]]
    assert list(table.identifiers) == ["b", "a"]


def test_a_few_rows_that_were_entered_twice_or_have_gaps_do_not_hide_it():
    frame = panel().astype({"b": float})
    frame = pd.concat([frame, frame[:4]], ignore_index=True)
    frame.loc[50, "a"] = frame.loc[90, "b"] = None
    table = read(frame)
    assert roles(table) == ("a", "b", ["x", "z"])
    assert (table.info.row_groups, table.order[90]) == (31, 1990)


@pytest.mark.parametrize("seed", range(10))
def test_towns_and_dates_among_independent_rows_stay_features(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([30, 100, 400])
    frame = pd.DataFrame(
        {
            "town": random.choice(UNITS["text"][: rows // 4], rows),
            "day": random.choice(pd.date_range("2020-01-01", periods=random.choice([12, 300])), rows),
            "year": random.integers(1950, 2000, rows),
            "age": random.integers(18, 80, rows),
            "y": random.normal(size=rows),
        }
    )
    assert roles(read(frame)) == (None, None, ["town", "day", "year", "age"])


def test_a_few_series_go_by_time_and_their_name_stays_a_feature():
    assert roles(read(panel(["AAA", "BBB", "CCC"]))) == (None, "b", ["a", "x", "z"])


def test_before_and_after_stay_a_feature():
    assert roles(read(panel(periods=[0, 1]))) == ("a", None, ["b", "x", "z"])


def test_the_hours_of_a_day_are_no_units():
    frame = panel(range(24), pd.date_range("2020-01-01", periods=20))
    frame["y"] += 10 * np.sin(frame["a"] / 4)
    assert roles(read(frame)) == (None, "b", ["a", "x", "z"])


def test_a_unit_of_two_columns_gives_the_period():
    frame = pd.concat([panel(seed=seed).assign(item=item) for seed, item in enumerate("pqr")])
    assert roles(read(frame)) == (None, "b", ["a", "x", "z", "item"])


def test_a_designed_experiment_keeps_its_factors():
    assert roles(read(panel(periods=range(12))[["a", "b", "y"]])) == (None, None, ["a", "b"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"row_group": "a"}, ("a", "b", ["x", "z"])),
        ({"row_order": "b"}, ("a", "b", ["x", "z"])),
        ({"keep": "a"}, (None, "b", ["a", "x", "z"])),
        ({"keep": "b"}, ("a", None, ["b", "x", "z"])),
    ],
)
def test_what_the_caller_names_stands_and_the_rest_is_found(options, expected):
    assert roles(read(panel(), **options)) == expected


def test_sorted_dates_order_the_rows_of_a_repeated_identifier():
    random = np.random.default_rng(0)
    frame = panel()[["x", "y"]].assign(customer_id=random.integers(40, size=360))
    frame["day"] = np.sort(random.choice(pd.date_range("2020-01-01", periods=90), 360))
    assert roles(read(frame)) == ("customer_id", "day", ["x"])


@pytest.mark.parametrize("index", [["a", "b"], "b"])
def test_a_frames_index_may_hold_them(index):
    X = panel(periods=PERIODS["dates"]).set_index(index)
    table, _ = read_frame(X.drop(columns="y"), X["y"], ReadOptions(), None, None)
    assert roles(table) == ("a", "b", ["x", "z"])


def test_a_sample_of_a_panel_keeps_its_units_whole():
    frame = panel([f"land {unit}" for unit in range(2000)], range(1, 13))
    table = read(frame.assign(y=np.arange(len(frame)) // 12 % 2), sample=3000)
    assert roles(table) == ("a", "b", ["x", "z"])
    assert set(np.bincount(table.groups)) == {12}
