"""Counts, long tails, wild values and codes for no value in a target."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featsieve.data.building import table_from_arrays
from featsieve.data.conforming import conformed
from featsieve.data.reading import ReadOptions, table_from_frame
from featsieve.data.reading.frames import read_y
from featsieve.errors import SpecError, TableError
from featsieve.targets.scales import Scale
from tests.reading.samples import found, read, refusal

ROWS = 1000
X = np.random.default_rng(0).normal(size=(ROWS, 6))
SIGNAL = X[:, :3].sum(axis=1) / 3**0.5


def random():
    return np.random.default_rng(1)


def csv(y):
    return pl.DataFrame(X[: len(y)].round(3)).with_columns(pl.Series("class", y)).write_csv()


def with_values(y, values):
    y = np.array(y, float)
    y[10 : 10 + len(values)] = values
    return y


COUNTS = {
    "rare": random().poisson(0.3 * np.exp(0.4 * SIGNAL)),
    "cut off at nine": random().poisson(3 * np.exp(0.4 * SIGNAL)).clip(0, 9),
    "nearly flat": random().poisson(4 * np.exp(0.45 * SIGNAL)).clip(0, 9),
    "from one": 1 + random().poisson(np.exp(0.3 * SIGNAL)),
    "with many zeros": random().poisson(2.5 * np.exp(0.2 * SIGNAL)).clip(0, 9) * (X[:, 5] > 0),
    "that no feature explains": random().poisson(1.5, ROWS),
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts_are_numbers_and_classes_to_a_classifier(name):
    y = COUNTS[name]
    for table in (read(csv(y)), table_from_arrays(X, y)):
        assert table.info.task == "regression"
        assert table.labels.tolist() == y.tolist()
        assert "`task` to classification" in found(table, "target_reading").message
        classes = table.on_scale("classes")
        assert classes.info.task == "classification"
        assert [int(classes.info.classes[label].label) for label in classes.labels] == y.tolist()
        assert classes.values is table.values


def test_classes_that_are_numbered_by_their_size_stay_classes():
    shares = 0.65 ** np.arange(8)
    y = random().choice(8, ROWS, p=shares / shares.sum())
    table = table_from_arrays(X + random().normal(size=(8, 6))[y], y)
    assert table.info.task == "classification"
    assert "`task` to regression" in found(table, "target_reading").message


@pytest.mark.parametrize("sizes", [[100] * 10, [540, 180, 120, 120, 40], [700, 250, 50]])
def test_even_classes_and_a_few_grades_stay_classes_although_a_feature_follows_them(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    assert table_from_arrays(X + y[:, None], y).info.task == "classification"


BELL = 100 + 20 * SIGNAL
SCALES = {
    "a bell": (BELL, "linear"),
    "a mild skew": (np.exp(0.4 * SIGNAL), "linear"),
    "all or nothing": (np.where(SIGNAL > 1.7, BELL, 0), "linear"),
    "a slipped decimal point": (with_values(BELL, [1000]), "trimmed"),
    "slips on both sides": (with_values(BELL, [-9999, 700, 12000]), "trimmed"),
    "a slip among huge numbers": (with_values(BELL, [12000]) * 1e160, "scaled"),
    "tiny numbers": (BELL * 1e-160, "scaled"),
    "a slip of 160 digits": (with_values(BELL, [1e160]), "trimmed"),
    "a long tail of huge numbers": (np.exp(1.5 * SIGNAL) * 1e160, "log"),
    "log-normal": (np.exp(1.5 * SIGNAL), "log"),
    "mostly zero": (np.where(X[:, 5] > 1, np.exp(7 + SIGNAL), 0), "log"),
    "profits and losses": (np.sinh(2 * SIGNAL), "log"),
    "a tail to the left": (100 - np.exp(1.5 * SIGNAL), "log"),
}


@pytest.mark.parametrize("name", SCALES)
def test_a_target_gets_the_scale_on_which_no_few_rows_decide(name):
    y, scale = SCALES[name]
    table = table_from_arrays(X, y)
    assert table.info.target_scale == scale
    assert table.labels.tolist() == y.tolist()
    scaled = table.on_scale(scale)
    assert scaled.on_scale(scale) is scaled is table.on_scale(scale)
    restored = scaled.info.target_kind.in_units(scaled.labels)
    wild = scaled.info.scale.wild_rows(y)
    np.testing.assert_allclose(
        np.delete(restored, wild), np.delete(y, wild), rtol=1e-9, atol=1e-12 * np.median(np.abs(y))
    )
    if scale != "linear":
        squares = np.sort((scaled.labels / scaled.labels.max() - np.mean(scaled.labels / scaled.labels.max())) ** 2)
        assert squares[-10:].sum() < 0.3 * squares.sum()


@pytest.mark.parametrize("name", [name for name, (_, scale) in SCALES.items() if scale == "log"])
def test_the_formula_that_is_shown_is_the_one_that_is_used(name):
    y, _ = SCALES[name]
    table = table_from_arrays(X, y)
    scaled = table.on_scale("log")
    formula = scaled.info.scale.formula
    assert formula in found(table, "target_scale").message
    np.testing.assert_allclose(eval(formula, {"y": y, "log": np.log, "sign": np.sign}), scaled.labels, atol=1e-12)


def test_wild_rows_are_named_and_count_as_the_median():
    y = with_values(BELL.round(), [12000, 100, 900])
    table = read(csv(y))
    assert "12000 in row 11 (line 12), 900 in row 13 (line 14)" in found(table, "wild_target").message
    assert table.on_scale("trimmed").labels.tolist() == with_values(y, [np.median(y), 100, np.median(y)]).tolist()


def test_a_test_set_takes_the_datasets_logarithm_and_has_its_own_wild_rows():
    training = table_from_arrays(X, SCALES["mostly zero"][0]).on_scale("log")
    y = np.arange(30.0) * 50
    labels = conformed(table_from_arrays(X[:30], y), training.info).labels
    np.testing.assert_allclose(labels, np.log1p(y / training.info.scale.unit))
    trimmed = table_from_arrays(X, with_values(BELL, [12000])).on_scale("trimmed")
    assert conformed(table_from_arrays(X, BELL + 12000), trimmed.info).labels.tolist() == (BELL + 12000).tolist()


def test_a_logarithm_is_finite_for_values_that_it_was_not_fitted_to():
    assert Scale("log").labels_of(np.array([0.0, -1, 1, np.e])).tolist() == [0, 0, 0, 1]
    assert np.isfinite(Scale("log").in_units(np.array([1e6]))).all()


@pytest.mark.parametrize(("y", "scale"), [(SIGNAL > 0, "log"), (SIGNAL, "classes")])
def test_a_scale_that_the_target_cannot_have_is_refused(y, scale):
    with pytest.raises(SpecError, match="target_scale"):
        table_from_arrays(X, y).on_scale(scale)


@pytest.mark.parametrize(
    ("y", "code"),
    [
        (BELL.round(1) / 10, -200),
        (np.exp(5 + SIGNAL).round(), -200),
        (random().poisson(20, ROWS), -1),
        (COUNTS["cut off at nine"], 99),
        (random().integers(18, 80, ROWS), 99),
        (BELL.round(1), 9999.9),
    ],
)
def test_a_code_for_no_value_is_asked_about(y, code):
    coded = with_values(y, [code] * 150)
    assert f"set `missing` to {code}." in refusal(csv(coded))
    table = read(csv(coded), missing=code)
    assert table.info.task == "regression"
    assert table.labels.tolist() == np.delete(y, range(10, 160)).tolist()
    assert read(csv(coded), missing="?").info.rows == ROWS
    assert "code for no value" in found(table_from_arrays(X, coded), "wild_target").message

    with pytest.raises(TableError, match="set `missing`"):
        table_from_frame(pd.DataFrame(X), coded, ReadOptions())
    target, rows = read_y(pd.Series(coded), ReadOptions(missing=code))
    assert target.labels.tolist() == coded[rows].tolist() == table.labels.tolist()


@pytest.mark.parametrize(
    "y",
    [
        BELL.round().clip(None, 99),
        np.where(SIGNAL > 0, 1000 + BELL, 0),
        (2 * SIGNAL + 4).round().clip(-1, None),
        with_values(np.arange(ROWS) % 12, [99] * 80),
    ],
    ids=["a ceiling", "zeros", "a floor", "a class for the rest"],
)
def test_a_common_extreme_is_no_code(y):
    assert read(csv(y)).info.rows == ROWS


def test_a_frames_y_of_text_is_read_as_a_files_target():
    money = [f"€{row}K" if row % 2 else f"€{row / 10}M" for row in range(1, 40)]
    values = [row * 1000 if row % 2 else row * 100_000 for row in range(1, 40)]
    target, rows = read_y(pd.Series(["..", *money]), ReadOptions())
    assert target.labels.tolist() == values
    assert [finding.code for finding in target.findings] == ["formatted_numbers"]
    assert rows.tolist() == list(range(1, 40))
    for y, options in [(["1", "?", "2"] * 9, {}), (money, {"task": "classification"}), ([0, 1] * 9, {"missing": 0})]:
        assert read_y(y, ReadOptions(**options)) == (y, None)
    assert read_y(np.arange(30.0), ReadOptions(missing=0))[1] is None
