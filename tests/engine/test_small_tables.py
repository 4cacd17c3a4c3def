"""The plain request answers any small table, whatever its structure, or says why it has no estimate."""

import numpy as np
import pytest

from tests.engine.samples import generated, run, table_of
from tests.engine.test_small_studies import codes
from tests.engine.test_structure import in_time


def test_two_groups_get_an_answer_and_the_reason_for_no_estimate():
    result = run(table_of(*generated(), np.arange(120) // 60), validation=None)
    assert result.features
    assert result.validation is None
    assert any(each.code == "no_estimate" and "three row groups" in each.message for each in result.findings)


def small_table(seed):
    """Few rows, with any mixture of units, time, copies, weights and awkward labels."""
    random = np.random.default_rng(seed)
    rows = random.choice([15, 20, 45, 130])
    X = random.normal(size=(rows, random.integers(1, 6)))
    signal = X[:, 0] + random.normal(size=rows)
    targets = [
        signal,
        signal * 1e160,
        signal > np.median(signal),
        signal >= np.sort(signal)[-2],
        signal.argsort().argsort() * 3 // rows,
        (signal > np.median(signal[rows // 2 :])) & (np.arange(rows) >= rows // 2),
    ]
    y = targets[seed % len(targets)]
    if random.random() < 0.25:
        X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    rows = len(y)
    groups = random.permutation(rows) % random.choice([2, 3, 5, 12]) if random.random() < 0.5 else None
    weights = None
    if random.random() < 0.3:
        weights = 1.0 * (random.random(rows) < 0.3)
        weights[np.unique(y, return_index=True)[1][:3]] = 1
    table = table_of(X, y, groups, weights)
    return in_time(table, np.arange(rows) // random.choice([1, 4])) if random.random() < 0.4 else table


@pytest.mark.parametrize("seed", range(12))
def test_the_plain_request_answers_any_small_table(seed):
    result = run(small_table(seed), validation=None)
    assert result.features
    assert (result.validation is None) == ("no_estimate" in codes(result))
    if found := result.validation:
        assert found.interval[0] <= found.score + 1e-9
        assert found.score <= found.interval[1] + 1e-9
        assert found.question
