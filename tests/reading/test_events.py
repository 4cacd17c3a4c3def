"""Survival times and their event flag."""

import numpy as np
import pandas as pd
import pytest

from featsieve.data.building import table_from_arrays
from featsieve.data.conforming import conformed, misfits
from featsieve.data.reading import ReadOptions, table_from_frame
from featsieve.errors import TableError
from featsieve.targets import Survival
from tests.reading.samples import found, names, read, refusal, text

TIMES = [row * 7 % 30 * 1.5 for row in range(30)]
EVENTS = [row % 3 > 0 for row in range(30)]
AGES = [40 + row * 11 % 23 for row in range(30)]


def study(times=TIMES, flags=EVENTS, flag="status", target="class"):
    return text([["age", flag, target], *zip(AGES, flags, times, strict=True)])


def spelled(censored, event):
    return [event if each else censored for each in EVENTS]


def assert_is_the_study(table):
    assert table.info.task == "survival"
    assert table.info.events == 20
    assert Survival.times(table.labels).tolist() == TIMES
    assert Survival.events(table.labels).tolist() == EVENTS


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1),
        (0.0, 1.0),
        (False, True),
        ("no", "yes"),
        ("Alive", "Dead"),
        ("censored", "relapse"),
        ("0:LIVING", "1:DECEASED"),
    ],
)
def test_a_flag_as_people_write_it(pair):
    table = read(study(flags=spelled(*pair)), event="status")
    assert_is_the_study(table)
    assert (table.info.event, names(table), table.info.findings) == ("status", ["age"], [])


def test_a_flag_that_could_be_meant_the_other_way_round_says_how_it_was_taken():
    for flag, pair in [("status", (1, 2)), ("censored", (0, 1))]:
        table = read(study(flags=spelled(*pair), flag=flag), event=flag)
        assert_is_the_study(table)
        assert f"'{pair[1]}' is taken as the event" in found(table, "target_reading").message


def test_times_with_a_unit():
    assert_is_the_study(read(study(times=[f"{time} days" for time in TIMES]), event="status"))


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"times": [3, -2, *TIMES[2:]]}, {}, "is -2 in row 2"),
        ({"times": [3, "soon", *TIMES[2:]]}, {}, "'soon' in row 2"),
        ({"times": [5] * 30}, {}, "5 in every row"),
        ({"flags": [0] * 30}, {}, "no events"),
        ({"flags": [0, 1, 2] * 10}, {}, "3 values"),
        ({"flags": ["a", "b"] * 15}, {}, "which is the event"),
        ({"flags": [0, 2] * 15}, {}, "which is the event"),
        ({"flags": [1, None, *[0] * 28]}, {}, "empty in row 2"),
        ({}, {"event": "class"}, "both `target` and `event`"),
        ({}, {"event": "state"}, "not a column"),
        ({}, {"task": "regression"}, "`task` cannot be regression"),
        ({}, {"task": "survival", "event": None}, "needs `event`"),
    ],
)
def test_bad_survival_data_is_refused_with_the_cause(changes, options, cause):
    assert cause in refusal(study(**changes), **{"event": "status"} | options)


def test_a_structured_y_and_a_frames_event():
    y = np.array(list(zip(EVENTS, TIMES, strict=True)), [("dead", bool), ("days", float)])
    frame = pd.DataFrame({"age": AGES, "dead": EVENTS})
    assert_is_the_study(table_from_arrays(np.c_[AGES], y))
    assert_is_the_study(table_from_arrays(np.c_[AGES], y[["days", "dead"]]))
    assert_is_the_study(table_from_frame(frame[["age"]], y, ReadOptions())[0])
    table, places = table_from_frame(frame, TIMES, ReadOptions(event="dead"))
    assert_is_the_study(table)
    assert places == [0]
    y["days"][4] = np.nan
    with pytest.raises(TableError, match="row index 4"):
        table_from_arrays(np.c_[AGES], y)


def test_a_test_set_needs_the_flag_too():
    training, plain = read(study(), event="status"), read(study())
    assert_is_the_study(conformed(training, training.info))
    assert misfits(plain.info, training.info) == ["only the dataset has an `event` column"]


@pytest.mark.parametrize(
    ("flag", "target", "likely"),
    [("event", "y", True), ("status", "OS_months", True), ("status", "price", False), ("smoker", "time", False)],
)
def test_a_time_beside_a_likely_flag_is_pointed_out(flag, target, likely):
    table = read(study(flag=flag, target=target), target=target)
    assert [each.columns for each in table.info.findings if each.code == "possible_event"] == (
        [[flag]] if likely else []
    )
