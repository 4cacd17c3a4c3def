import dataclasses

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets

from featsieve.data import codec
from featsieve.data.building import table_from_arrays
from featsieve.data.bundled import load_bundled
from featsieve.errors import TableError
from tests.reading.samples import (
    NAMES,
    ROWS,
    assert_is_the_sample,
    labels,
    names,
    read,
    text,
    warned,
    with_column,
)

X, Y = [row[:-1] for row in ROWS], [row[-1] for row in ROWS]


@pytest.mark.parametrize("features", [X, np.array(X, object)])
def test_arrays_and_lists_give_the_same_table(features):
    assert_is_the_sample(table_from_arrays(features, Y, NAMES[:-1]))


def test_no_column_of_an_array_is_set_aside():
    table = table_from_arrays(np.c_[np.arange(20), np.ones(20)], [10, 9] * 10, groups=list("ba") * 10)
    assert (names(table), [feature.constant for feature in table.info.features]) == (["x0", "x1"], [False, True])
    assert (table.labels[:2].tolist(), table.groups[:2].tolist()) == ([1, 0], [1, 0])


@pytest.mark.parametrize(
    ("features", "y", "cause"),
    [
        ([1, 2], [0, 1], "two dimensions"),
        ([[1], [np.inf]], [0, 1], "infinity"),
        ([[1], [2]], [0], "one value for each"),
        ([[1], [2]], [0, None], "missing"),
        ([[1], [2]], [0, np.inf], "y holds infinity"),
        (sparse.csr_array([[0, 1], [0, np.inf]]), [0, 1], "infinity at row index 1 of 'x1'"),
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


def test_diabetes_is_scikit_learns_in_its_own_units():
    table, original = load_bundled("diabetes"), datasets.load_diabetes(scaled=False)
    assert (table.info.task, names(table)) == ("regression", original.feature_names)
    np.testing.assert_array_equal(np.c_[table.values.T, table.labels], np.c_[original.data, original.target])


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array])
def test_a_sparse_matrix_stays_sparse_and_is_described_as_its_dense_form(form):
    cells = np.array([[0, 2, 0, 5, 0], [0, 2, np.nan, 6, -1], [0, 2, 0, 7, 0], [0, 2, 3, 5, 0]])
    table, dense = (table_from_arrays(X, [0, 1] * 2) for X in (form(cells), cells))
    assert (table.info.nonzeros, table.info.features) == (11, dense.info.features)
    features = np.array([4, 0, 2])
    for rows in (None, np.array([3, 1, 3])):
        np.testing.assert_array_equal(table.take(features, rows), dense.take(features, rows))


def test_weights():
    table = table_from_arrays([[1], [2], [3]], [0, 1, 1], weights=[2, 0, 1])
    assert (table.info.row_weight, table.weights.tolist()) == ("sample_weight", [2, 0, 1])
    for weights, cause in [([1, -1, 1], "-1 in row index 1"), ([0, 0, 0], "zero"), ([1], "each"), ("abc", "each")]:
        with pytest.raises(TableError, match=cause):
            table_from_arrays([[1], [2], [3]], [0, 1, 1], weights=weights)


def spoiled(cells, wild, share=0.0):
    cells = cells.astype(float)
    cells[3 : 4 + int(share * len(cells))] = wild
    return cells


@pytest.mark.parametrize("rows", [60, 20_000])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_wild_cells_are_flagged_and_skew_is_not(rows, form):
    random = np.random.default_rng(0)
    normal = random.normal(size=rows)
    wild = {
        "typo": spoiled(normal, 1e6),
        "huge": spoiled(normal, -1e300),
        "code": spoiled(normal * 10 + 50, -9999, 0.3),
        "scale with a code": spoiled(random.integers(1, 6, rows), 99, 0.05),
        "mostly missing": spoiled(np.where(np.arange(rows) % 3, np.nan, normal), 1e6),
    }
    tame = {
        "normal": normal,
        "skewed": np.exp(2 * normal),
        "mostly zero": np.where(normal > 1, random.lognormal(8, 1.5, rows), 0),
        "one non-zero": spoiled(np.zeros(rows), 1e6),
        "counts": random.poisson(0.2, rows),
        "two clusters": normal + 1000 * (np.arange(rows) % 3 == 0),
        "empty": np.full(rows, np.nan),
    }
    columns = wild | tame
    table = table_from_arrays(form(np.column_stack(list(columns.values()))), np.arange(rows) % 2, list(columns))
    assert [feature.name for feature in table.info.features if feature.outliers] == list(wild)
    assert warned(table, "far from all the others: 'typo', 'huge'")


def test_a_job_hears_nothing_of_the_columns_that_it_excludes():
    info = table_from_arrays(np.ones((4, 3)), [0] * 4, ["a", "it's, 'b'", "c"]).info
    one_class = info.warnings[0]
    assert [each.message for each in info.findings_without([])] == info.warnings
    assert [each.message for each in info.findings_without([1])] == [
        one_class,
        "Constant columns, chosen only if included by name: 'a', 'c'.",
    ]
    assert [each.message for each in info.findings_without([0, 1, 2])] == [one_class]
