import numpy as np
import pandas as pd
import pytest

from featsieve.data.building import table_from_arrays
from featsieve.errors import TableError
from tests.reading.samples import labels, read, refusal, text, warned


def random():
    return np.random.default_rng(0)


def labelled(cells, **dialect):
    return text([["a", "class"], *([row % 7 + 0.5, cell] for row, cell in enumerate(cells))], **dialect)


def from_arrays(y, **options):
    return table_from_arrays(np.arange(len(y))[:, None], y, **options)


MEASURED = {
    "fractions": random().normal(size=30),
    "a few fractions that never repeat": [0.5, 1.25, 3.5, 2.0],
    "prices": random().integers(50, 900, 300) * 1000,
    "five prices": [215_000, 105_000, 172_000, 244_000, 189_900],
    "skewed readings from 1": 1 + random().gamma(2, 6, 180).astype(int),
    "counts": random().poisson(6, 2000),
    "ages, evenly spread": random().integers(18, 80, 5000),
    "ranks": random().permutation(100),
}
CODED = {
    "floats that are 0 and 1": [0.0, 1.0] * 10,
    "two large codes": [1000, 2000],
    "grades": random().binomial(5, 0.5, 1000) + 3,
    "halves": [0.5, 1.5, 2.5] * 10,
    "letters": random().integers(1, 27, 2000),
    "letters in a small test set": random().integers(1, 27, 100),
    "a hundred even classes": np.arange(1000) % 100,
    "uneven diagnoses": np.repeat([1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 15], [200, 9, 60, 4, 30, 25, 3, 70, 8, 5, 40, 6]),
}


@pytest.mark.parametrize("name", MEASURED)
def test_numbers_that_measure_are_regression(name):
    y = np.array(MEASURED[name]).tolist()
    for table in (read(labelled(y)), from_arrays(y)):
        assert (table.info.task, table.info.classes, table.labels.dtype) == ("regression", [], float)
        assert table.labels.tolist() == y


@pytest.mark.parametrize("name", CODED)
def test_few_values_and_even_codes_are_classes(name):
    y = np.array(CODED[name]).tolist()
    for table in (read(labelled(y)), from_arrays(y)):
        assert table.info.task == "classification"
        assert list(map(float, labels(table))) == y


def test_whole_numbers_that_could_be_either_say_how_they_were_taken():
    assert warned(from_arrays(MEASURED["counts"]), "measurements", "`task` to classification")
    assert warned(from_arrays(CODED["letters"]), "classes", "`task` to regression")
    assert from_arrays(MEASURED["prices"]).info.warnings == from_arrays(CODED["grades"]).info.warnings == []


def test_the_caller_can_decide():
    assert read(labelled([3, 4, 5] * 9), task="regression").labels[:3].tolist() == [3, 4, 5]
    assert from_arrays(["3", "4"] * 9, task="regression").labels[:2].tolist() == [3, 4]
    y = [row % 15 / 2 for row in range(60)]
    tables = [
        read(labelled(y), categorical=["class"]),
        read(labelled(y), task="classification"),
        from_arrays(y, task="classification"),
        from_arrays(pd.Categorical(y)),
    ]
    assert [len(table.info.classes) for table in tables] == [15] * 4


def test_a_numeric_target_is_read_like_any_number():
    prices = [1000.5 + 37 * row for row in range(30)]
    assert read(labelled(prices, number="${:,}".format)).labels.tolist() == prices
    assert read(labelled(prices, delimiter=";", number=lambda n: str(n).replace(".", ","))).labels.tolist() == prices


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        ([f"n{row}" for row in range(30)], {}, "identifier"),
        ([None] * 30, {}, "empty in every row"),
        ([2.5] * 30, {}, "2.5 in every row"),
        ([1] * 30, {"task": "regression"}, "1 in every row"),
        (["yes", "no"] * 9, {"task": "regression"}, "'yes' in row 1"),
        ([0.5, "oops", *(row / 7 for row in range(30))], {}, "'oops' in row 2"),
    ],
)
def test_a_target_that_cannot_be_predicted_is_refused(cells, options, cause):
    assert cause in refusal(labelled(cells), **options)


@pytest.mark.parametrize(
    ("y", "task", "cause"),
    [([1, 1], "regression", "every row"), (["a", "b"], "regression", "text"), ([1, 2], "ranking", "`task` must be")],
)
def test_a_bad_y_is_refused(y, task, cause):
    with pytest.raises(TableError, match=cause):
        from_arrays(y, task=task)


@pytest.mark.parametrize("label", ["a", 1])
def test_one_class_can_be_a_test_set(label):
    for table in (read(labelled([label] * 30)), from_arrays([label] * 30)):
        assert [(each.label, each.count) for each in table.info.classes] == [(str(label), 30)]
        assert warned(table, "only one class", "test set")


@pytest.mark.parametrize("form", [labelled, lambda cells: labelled(cells) + "\n\n"])
def test_na_is_a_class_or_no_label_by_its_company(form):
    assert labels(read(form(["EU", "NA", "APAC"] * 8))) == ["EU", "NA", "APAC"] * 8
    assert labels(read(form([1, "NA", 0] * 8))) == ["1", "0"] * 8
    assert labels(read(form(["NA", *["yes", "no"] * 20]))) == ["yes", "no"] * 20
    either = form(["Asia", "NA", "Europe"] * 8)
    assert "could be a class or no label" in refusal(either)
    assert [read(either, missing=mark).info.rows for mark in ("NA", "?")] == [16, 24]


def test_a_total_below_a_numeric_target_is_dropped():
    rows = [
        ["shop", "area", "class"],
        *([f"s{row % 5}", row % 7, row * 1.5] for row in range(30)),
        ["Total", 85, 652.5],
    ]
    assert read(text(rows)).labels.max() == 43.5


def test_a_numeric_target_whose_point_could_separate_thousands_asks():
    assert "`decimal`" in refusal("a;class\n" + "".join(f"{row % 3};1.{100 + row}\n" for row in range(30)))
