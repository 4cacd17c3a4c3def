"""Every split, half sample and shuffle keeps to the rows' units, periods and copies."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit
from sklearn.neighbors import NearestNeighbors

from featsieve.data.rows.copies import copies_in
from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.given_splits import at_most, within
from featsieve.data.rows.samples import Samples
from featsieve.data.rows.structure import Structure
from featsieve.data.rows.synthetic import synthetic_in
from featsieve.errors import SearchError, SpecError
from tests.engine.samples import generated, run, table_of

KNN = {"criterion": "knn", "search": "sfs", "size": 3, "validation": True}


def in_time(table, times):
    return replace(table, info=table.info.model_copy(update={"row_order": "day"}), order=times * 1.0)


def panel(units=20, periods=12):
    """Shuffled noise, in which each unit has its own features and its own class."""
    random = np.random.default_rng(0)
    unit, period = np.divmod(random.permutation(units * periods), periods)
    X = random.normal(size=(units, 5))[unit] + random.normal(size=(len(unit), 5)) / 10
    return in_time(table_of(X, unit % 2, unit), period)


def splits_of(table, **settings):
    return CrossValidation(**settings).resolve(table.info, "cv").splits(Samples.of(table))


@pytest.mark.parametrize("gap", [None, 1])
def test_a_panel_is_tested_on_later_periods_of_other_units(gap):
    table = panel()
    splits = splits_of(table, gap=gap)
    assert len(splits) == 5
    for train, test in splits:
        assert not set(table.groups[train]) & set(table.groups[test])
        assert table.order[test].min() - table.order[train].max() == 1 + (gap or 0)
    assert sorted(unit for _, test in splits for unit in set(table.groups[test])) == list(range(20))


def test_the_inner_folds_of_any_rows_hold_out_the_same():
    table = panel(periods=40)
    cv = CrossValidation(gap=2).resolve(table.info, "cv")
    samples = Samples.of(table).take(splits_of(table)[2][0])
    inner = cv.inner_splits(samples, 3)
    assert len(inner) == 3
    for train, test in inner:
        assert not set(samples.groups[train]) & set(samples.groups[test])
        assert table.order[samples.rows[test]].min() - table.order[samples.rows[train]].max() == 3


@pytest.mark.parametrize(
    ("units", "kind", "question", "is_chance"),
    [
        (40, None, "later periods of new units", True),
        (40, "group", "for new units", True),
        (40, "time", "for later periods:", False),
        (4, None, "for later periods:", False),
    ],
)
def test_the_result_says_which_question_it_answers(units, kind, question, is_chance):
    result = run(panel(units, 30), **{**KNN, "criterion": {"name": "knn", "cv": {"kind": kind}}})
    codes = [finding.code for finding in result.findings]
    assert question in result.validation.question
    assert ("chance" in codes, "row_structure" in codes) == (is_chance, units == 4)


def test_a_series_is_split_as_scikit_learn_splits_it_with_a_gap():
    X, y = generated(103)
    expected = TimeSeriesSplit(5, gap=4).split(X)
    for ours, theirs in zip(splits_of(table_of(X, y), kind="time", gap=4), expected, strict=True):
        assert [part.tolist() for part in ours] == [part.tolist() for part in theirs]


def test_no_period_is_on_both_sides():
    times = np.random.default_rng(0).integers(9, size=120)
    for train, test in splits_of(in_time(table_of(*generated()), times)):
        assert times[train].max() < times[test].min()


def test_a_gap_that_cannot_be_had_is_refused():
    with pytest.raises(SpecError, match=r"cv\.gap.*`row_order`"):
        splits_of(table_of(*generated()), gap=3)
    with pytest.raises(SearchError, match=r"smaller `cv\.gap`"):
        splits_of(panel(), gap=12)


@pytest.mark.parametrize("classes", [0, 2])
def test_copies_are_found_among_near_misses(classes):
    random = np.random.default_rng(0)
    models = random.normal(size=(40, 6))[random.integers(40, size=400)]
    X = np.column_stack([models, random.integers(15, size=400), random.integers(200, size=400)])
    y = random.integers(2, size=400) if classes else random.normal(size=400)
    assert copies_in(table_of(X, y)) is None
    originals = copies_in(table_of(np.tile(X, (2, 1)), np.tile(y, 2)))
    assert originals[400:].tolist() == originals[:400].tolist()


def oversampled(rare=40, common=300):
    """Noise, whose rare class is filled up as SMOTE does it. The synthetic rows come last."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rare + common, 8))
    parents = random.integers(rare, size=common - rare)
    neighbours = NearestNeighbors(n_neighbors=5).fit(X[:rare]).kneighbors(return_distance=False)
    others = neighbours[parents, random.integers(5, size=len(parents))]
    children = X[parents] + random.random((len(parents), 1)) * (X[others] - X[parents])
    return np.vstack([X, children]), np.repeat([1, 0, 1], [rare, common, common - rare])


@pytest.mark.parametrize("decimals", [4, 15])
def test_the_rows_that_smote_made_are_found(decimals):
    X, y = oversampled()
    order = np.random.default_rng(0).permutation(600)
    found = synthetic_in(table_of(X[order].round(decimals), y[order]))
    assert not found[order < 340].any()
    assert found[order >= 340].mean() > 0.95


def test_oversampled_noise_is_called_chance():
    result = run(table_of(*oversampled()), **KNN)
    assert result.validation.score == pytest.approx(0.5, abs=0.08)
    assert {"synthetic_rows", "chance"} <= {finding.code for finding in result.findings}


def test_rows_on_a_grid_or_a_curve_are_not_synthetic():
    random = np.random.default_rng(0)
    grid = random.integers(4, size=(2000, 4)) + 0.5
    curve = np.sin(np.linspace(0, 3, 2000)[:, None] * np.arange(1, 6))
    for X in (grid, curve, random.normal(size=(2000, 4))):
        assert synthetic_in(table_of(X, np.arange(2000) // 1000)) is None


def test_halves_keep_units_whole_and_classes_even():
    samples = Samples.of(panel())
    first, second = samples.structure.halves(np.random.default_rng(0), samples.strata)
    assert not set(samples.groups[first]) & set(samples.groups[second])
    assert np.bincount(samples.labels[first]).tolist() == np.bincount(samples.labels[second]).tolist() == [60, 60]


def test_a_shadow_keeps_copies_units_and_runs_of_time():
    random = np.random.default_rng(0)
    threes = np.arange(60) // 3
    sources = Structure(60, copies=threes).shadow_rows(random)
    assert sorted(sources[::3]) == list(range(0, 60, 3))
    assert sources.tolist() == sources[::3].repeat(3).tolist()
    sources = Structure(60, units=threes).shadow_rows(random)
    assert sorted(sources) == list(range(60))
    assert threes[sources].tolist() == threes[sources[::3]].repeat(3).tolist()
    assert (threes[sources] != threes).all()
    sources = Structure(60, periods=np.arange(60)).shadow_rows(random)
    assert sources[0] >= 6
    assert sources.tolist() == np.roll(np.arange(60), -sources[0]).tolist()


def test_what_is_made_of_given_splits_is_never_looser():
    groups = np.arange(120) // 5
    given = list(LeaveOneGroupOut().split(groups, groups=groups))
    joined = at_most(given, 5)
    assert sorted(np.concatenate([test for _, test in joined])) == list(range(120))
    rows = joined[0][0]
    for train, test in [*joined, *((rows[train], rows[test]) for train, test in within(joined, rows))]:
        assert not set(groups[train]) & set(groups[test])


def test_copies_that_chain_the_groups_together_are_not_tested():
    X, y = generated(90)
    rows = np.append(np.arange(90), np.arange(0, 90, 5))
    table = table_of(X[rows], y[rows], np.arange(108) % 3)
    samples = Samples.examined(table)
    splits = CrossValidation(kind="group", folds=3, keep_copies_together=True).splits(samples)
    assert len(splits) == 3
    for train, test in splits:
        assert not set(rows[train]) & set(rows[test])
