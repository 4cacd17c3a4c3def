from datetime import date, timedelta

import pytest

from featsieve.data.conforming import conformed, misfits
from tests.reading.samples import column, labels, names, read, text

HEADER = ["day", "town", "store_id", "ticket", "rank", "note", "x", "class"]
ROWS = [
    [
        date(2024, 1, 1) + timedelta(row % 50),
        f"town {row % 30}",
        row % 15,
        f"PC {row % 4}" if row > 40 else 1000 + row % 6,
        row % 40,
        "ab"[row % 2] if row > 40 else None,
        row % 7 / 2,
        row % 5 * 10 if row < 40 else row * 1.5,
    ]
    for row in range(200)
]


def test_a_few_rows_are_read_as_they_are_among_the_many():
    training, test = (read(text([HEADER, *rows])) for rows in (ROWS, ROWS[:12]))
    assert (names(test), test.info.task) == (["ticket", "note", "x"], "classification")
    assert misfits(test.info, training.info) == []
    test = conformed(test, training.info)
    assert [(each.name, each.kind) for each in test.info.features] == [(f.name, f.kind) for f in training.info.features]
    assert [column(test, name) for name in HEADER[:-1]] == [column(training, name)[:12] for name in HEADER[:-1]]
    assert (test.info.task, test.labels.tolist()) == ("regression", training.labels[:12].tolist())


def test_codes_that_hardly_repeat_are_still_classes():
    rows = [[row % 3, f"+{row % 26 + 1}"] for row in range(260)]
    training, test = (read(text([["x", "class"], *part])) for part in (rows, rows[:15]))
    assert test.info.task == "regression"
    assert labels(conformed(test, training.info)) == labels(training)[:15]


def test_a_libsvm_test_set_need_not_mention_every_column():
    training, test = read("1 0:1 2:1 4:1\n2 1:2 2:7\n", categorical="2"), read("1 1:5 2:7\n2 1:6\n")
    assert misfits(test.info, training.info) == []
    test = conformed(test, training.info)
    assert [column(test, name) for name in "01234"] == [[0, 0], [5, 6], ["7", "0"], [0, 0], [0, 0]]
    assert test.info.nonzeros == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("z,class\n1,2\n", "no feature 'x'"),
        ("x,class\nred,2\n", "numeric in the dataset"),
        ("x,class\n1,a\n", "target"),
    ],
)
def test_what_cannot_be_matched_is_named(content, cause):
    [found] = misfits(read(content).info, read("x,class\n1,0.5\n2,0.7\n").info)
    assert cause in found
