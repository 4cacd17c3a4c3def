import dataclasses

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets

from featsieve.data import codec
from featsieve.data.building import table_from_arrays
from featsieve.data.bundled import load_bundled
from featsieve.errors import TableError
from tests.reading.samples import NAMES, ROWS, assert_is_the_sample, column, labels, names, read, text, with_column

X, Y = [row[:-1] for row in ROWS], [row[-1] for row in ROWS]
FRAME = pd.DataFrame(X, columns=NAMES[:-1])


@pytest.mark.parametrize(
    "features",
    [
        X,
        np.array(X, object),
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype({"colour": "category"}),
        pl.DataFrame(X, schema=NAMES[:-1], orient="row"),
        pl.DataFrame(X, schema=NAMES[:-1], orient="row").cast({"colour": pl.Categorical}),
    ],
)
def test_arrays_and_frames_give_the_same_table(features):
    assert_is_the_sample(table_from_arrays(features, Y, None if hasattr(features, "columns") else NAMES[:-1]))


def test_no_column_of_an_array_is_set_aside():
    table = table_from_arrays(np.c_[np.arange(20), np.ones(20)], [10, 9] * 10, groups=list("ba") * 10)
    assert (names(table), [feature.constant for feature in table.info.features]) == (["x0", "x1"], [False, True])
    assert (table.labels[:2].tolist(), table.groups[:2].tolist()) == ([1, 0], [1, 0])


def test_a_category_of_numbers_is_categorical():
    table = table_from_arrays(pd.DataFrame({"a": pd.Categorical([10, 9, None, 9])}), pd.Series([0.0, 1.0] * 2))
    assert (column(table, "a"), labels(table)[:2]) == (["10", "9", None, "9"], ["0", "1"])


@pytest.mark.parametrize(
    ("features", "y", "cause"),
    [
        ([1, 2], [0, 1], "two dimensions"),
        ([[1], [np.inf]], [0, 1], "infinity"),
        ([[1], [2]], [0], "one value for each"),
        ([[1], [2]], [0, None], "missing"),
        ([[1], [2]], [1, 1], "one class"),
        (np.ones((30, 1)), np.linspace(0, 1, 30), "continuous"),
    ],
)
def test_bad_arrays_are_refused(features, y, cause):
    with pytest.raises(TableError, match=cause):
        table_from_arrays(features, y)


@pytest.mark.parametrize("part_bytes", [codec.PART_BYTES, 100])
@pytest.mark.parametrize("row_group", [None, "patient"])
def test_a_table_survives_encoding(row_group, part_bytes, monkeypatch):
    table = read(text(with_column("patient", [1, 2] * 12)), row_group=row_group)
    whole = codec.digest(codec.encode(table))
    monkeypatch.setattr(codec, "PART_BYTES", part_bytes)
    parts = codec.encode(table)
    assert max(map(len, parts)) <= part_bytes
    assert codec.digest(parts) == whole
    np.testing.assert_equal(dataclasses.asdict(codec.decode(parts)), dataclasses.asdict(table))


def test_decoding_refuses_a_lost_start_or_end():
    [part] = codec.encode(read(text()))
    for parts in ([], [part[1:]], [part[:-8]]):
        with pytest.raises(TableError, match="Upload it again"):
            codec.decode(parts)


@pytest.mark.parametrize(
    ("name", "load", "first_label"),
    [
        ("iris", datasets.load_iris, "setosa"),
        ("wine", datasets.load_wine, "cultivar_1"),
        ("wdbc", datasets.load_breast_cancer, "malignant"),
    ],
)
def test_a_bundled_table_is_scikit_learns(name, load, first_label):
    table, original = load_bundled(name), load()
    np.testing.assert_array_equal(table.values.T, original.data)
    assert names(table) == [feature.removesuffix(" (cm)").replace(" ", "_") for feature in original.feature_names]
    assert [label == first_label for label in labels(table)] == (original.target == 0).tolist()
