"""The deviances, the log error and the concordance, against scikit-learn and against counting every pair."""

import numpy as np
import pytest
from sklearn import metrics

from featsieve.criteria.cross_validated.measures import Measure
from featsieve.errors import SpecError
from featsieve.targets import Survival
from tests.engine.samples import generated, run, table_of

THEIRS = {
    "neg_mean_poisson_deviance": metrics.mean_poisson_deviance,
    "neg_mean_gamma_deviance": metrics.mean_gamma_deviance,
    "neg_root_mean_squared_log_error": metrics.root_mean_squared_log_error,
}


def score(scoring, predicted, truth, weights):
    return Measure(scoring, "probabilities", -1, np.zeros(())).score(predicted[None], truth, weights)


@pytest.mark.parametrize("scoring", THEIRS)
def test_a_scoring_of_positive_numbers_equals_scikit_learns(scoring):
    random = np.random.default_rng(0)
    predicted, weights = random.gamma(2, size=(2, 50))
    truth = random.gamma(2, size=50) if "gamma" in scoring else random.poisson(1, 50).astype(float)
    expected = -THEIRS[scoring](truth, predicted, sample_weight=weights)
    assert score(scoring, predicted, truth, weights) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("scoring", THEIRS)
def test_a_prediction_outside_the_domain_is_a_bad_one_and_a_failed_fit_has_no_score(scoring):
    truth = np.array([1.0, 2.0, 3.0])
    scores = [score(scoring, np.array([first, 2, 3]), truth, np.ones(3)) for first in (-5, 0.5, np.nan)]
    assert -np.inf < scores[0] < scores[1]
    assert np.isnan(scores[2])


@pytest.mark.parametrize(
    ("scoring", "allowed", "refused"),
    [
        ("neg_mean_poisson_deviance", 0, -0.5),
        ("neg_mean_gamma_deviance", 0.5, 0),
        ("neg_root_mean_squared_log_error", -0.5, -1),
    ],
)
def test_a_target_outside_the_domain_is_refused(scoring, allowed, refused):
    X, y = generated(classes=0)
    spec = {"criterion": {"name": "linear", "scoring": scoring}, "search": "sfs", "size": 2}
    assert run(table_of(X, y - y.min() + allowed), **spec).score < 0
    with pytest.raises(SpecError, match=f"{scoring} needs a target .* goes down to {refused}"):
        run(table_of(X, y - y.min() + refused), **spec)


def plain_concordance(risks, times, events, weights):
    outlives = (times > times[:, None]) | ((times == times[:, None]) & ~events)
    pairs = np.outer(weights * events, weights) * outlives
    return (pairs * (np.sign(risks[:, None] - risks) + 1) / 2).sum() / pairs.sum()


@pytest.mark.parametrize("seed", range(5))
def test_concordance_counts_every_pair_with_ties_weights_and_times_of_zero(seed):
    random = np.random.default_rng(seed)
    times, risks = random.integers(8, size=(2, 60)).astype(float)
    events = random.random(60) < 0.6
    weights = random.integers(3, size=60).astype(float)
    labels = Survival.labels_of(times, events)
    assert (Survival.times(labels) == times).all()
    assert (Survival.events(labels) == events).all()
    assert score("concordance", risks, labels, weights) == pytest.approx(
        plain_concordance(risks, times, events, weights)
    )


def test_concordance_is_undefined_without_an_event():
    assert np.isnan(score("concordance", np.arange(3.0), -np.arange(1.0, 4), np.ones(3)))
