"""The criterion `cox`, against scikit-survival and against the textbook's likelihood."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from featsieve.criteria.models.cox import Cox
from featsieve.criteria.survival.hazard_ratios import hazard_ratios
from featsieve.data.columns.design import Design
from featsieve.steps import finish
from featsieve.subsets.moves import NONE, Moves
from featsieve.targets import Survival
from featsieve.targets.held_out import Predictions
from tests.engine.samples import run, score, table_of


def patients(rows=150, features=8, seed=0):
    """The first three columns matter. Times are whole months from 0, so that many are tied."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    deaths = random.exponential(12 * np.exp(-X[:, :3] @ [0.9, -0.7, 0.6]))
    losses = random.exponential(20, rows)
    return X * random.uniform(0.5, 4, features) + 10, np.floor(np.minimum(deaths, losses)), deaths < losses


def survival_table(X, times, events, weights=None):
    return table_of(X, Surv.from_arrays(events, times), weights=weights)


def whole_model(table, alpha):
    cox = Cox(alpha=alpha)
    rows = np.arange(table.info.rows)
    return cox.model(cox.fold(Design.of(table), (rows, rows.copy())))


def plain_loss(coefficients, X, times, events, weights, alpha):
    risks = X @ coefficients
    hazards = weights * np.exp(risks)
    loss = alpha * coefficients @ coefficients / 2
    for time in np.unique(times[events]):
        tied = events & (times == time)
        loss -= weights[tied] @ risks[tied]
        for gone in np.arange(tied.sum()) / tied.sum():
            loss += weights[tied].mean() * np.log(hazards[times >= time].sum() - gone * hazards[tied].sum())
    return loss


@pytest.mark.parametrize(("alpha", "features"), [(0, 6), (1, 6), (30, 6), (2, 200)])
def test_its_coefficients_are_scikit_survivals(alpha, features):
    X, times, events = patients(features=features)
    theirs = CoxPHSurvivalAnalysis(alpha, ties="efron", tol=1e-14).fit(scale(X), Surv.from_arrays(events, times))
    ours, _ = finish(whole_model(survival_table(X, times, events), alpha).coefficients(np.arange(features)))
    assert ours == pytest.approx(theirs.coef_, abs=1e-6)


def test_with_weights_it_minimises_the_plain_likelihood_and_rows_of_no_weight_do_not_count():
    X, times, events = patients(features=4)
    weights = np.random.default_rng(1).gamma(1, size=len(X))
    weights[::7] = 0
    table = survival_table(X, times, events, weights)
    counted = [each[weights > 0] for each in (scale(X), times, events, table.weights)]
    expected = minimize(plain_loss, np.zeros(4), (*counted, 3.0), tol=1e-10).x
    ours, _ = finish(whole_model(table, 3.0).coefficients(np.arange(4)))
    assert ours == pytest.approx(expected, abs=1e-5)


def test_without_a_penalty_copies_constants_and_a_perfect_order_have_finite_risks():
    X, times, events = patients(features=5)
    X[:, 1] = X[:, 0]
    X[:, 3] = 7
    X[:, 4] = -times
    subsets = Moves.listing([[0], [0, 1, 3], [2, 4]])
    decisions = np.empty((3, 1, len(X)))
    finish(whole_model(survival_table(X, times, events), 0).decide(subsets, decisions))
    assert decisions[1] == pytest.approx(decisions[0])
    assert np.corrcoef(decisions[2, 0], -times)[0, 1] > 0.99


def test_a_warm_start_and_a_fit_that_is_paused_at_every_round_reach_the_same_risks(monkeypatch):
    table = survival_table(*patients())
    moves = Moves(np.array([7, 1, 4]), np.array([[1, 0, 3], [NONE, 2, NONE], [4, NONE, NONE]]), 1)
    cold, warm, paused = np.empty((3, 3, 1, table.info.rows))
    finish(whole_model(table, 1).decide(moves.afresh(), cold))
    finish(whole_model(table, 1).decide(moves, warm))
    monkeypatch.setattr("featsieve.criteria.survival.model.PRODUCTS_A_CALL", 1)
    assert len(list(whole_model(table, 1).decide(moves, paused))) > 5
    assert warm == pytest.approx(cold, abs=1e-4)
    assert (paused == warm).all()


def test_its_score_and_forward_selection_are_scikit_learns_over_scikit_survival():
    X, times, events = patients(features=6)
    y = Surv.from_arrays(events, times)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, events))
    theirs = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(1.0, ties="efron"))
    table = survival_table(X, times, events)
    assert score(table, "cox", range(6)) == pytest.approx(cross_val_score(theirs, X, y, cv=folds).mean())
    selector = SequentialFeatureSelector(theirs, n_features_to_select=2, cv=folds).fit(X, y)
    assert run(table, criterion="cox", search="sfs", size=2).indices == selector.get_support(indices=True).tolist()


def test_hazard_ratios_are_of_a_deviation_of_a_number_and_of_a_level_against_the_commonest():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 10, 4000),
            "stage": random.choice(["I", "II", "III"], 4000, p=[0.3, 0.5, 0.2]),
            "treated": random.integers(2, size=4000),
        }
    )
    hazards = 1.05 ** frame["age"] * frame["stage"].map({"I": 0.5, "II": 1, "III": 3}) * 0.7 ** frame["treated"]
    table = survival_table(frame, random.exponential(1 / hazards), np.ones(4000, bool))
    ratios = finish(hazard_ratios(Design.of(table), [0, 1, 2]))
    assert [(each.feature, each.level, each.reference, each.per) for each in ratios] == [
        ("age", None, None, pytest.approx(frame["age"].std(ddof=0))),
        ("stage", "I", "II", None),
        ("stage", "III", "II", None),
        ("treated", None, None, 1),
    ]
    assert [each.ratio for each in ratios] == pytest.approx([1.05**10, 0.5, 3, 0.7], rel=0.1)
    # With two even arms, the logarithm's standard error is close to 2 over the root of the events.
    low, high = ratios[-1].interval
    assert np.log(high / low) == pytest.approx(2 * 1.96 * 2 / 4000**0.5, rel=0.05)


def test_a_risk_groups_curve_is_kaplan_meiers():
    X, times, events = patients()
    risks = X[:, 0]
    fold = Predictions(Survival.labels_of(times, events), risks, np.ones(len(X)))
    low, middle, high = Survival().details([fold])["risk_groups"]
    assert [each.rows for each in (low, middle, high)] == [50, 50, 50]
    highest = np.argsort(risks)[100:]
    theirs = dict(zip(*kaplan_meier_estimator(events[highest], times[highest]), strict=True))
    assert high.survival[1:] == pytest.approx([theirs[time] for time in high.times[1:]])
    assert (high.times[-1], high.events) == (times[highest].max(), events[highest].sum())


# Ten bins each way would make a thousand cells for 300 rows.
COARSE_INFORMATION = {"name": "mutual_information", "bins": 3}


@pytest.mark.parametrize("search", ["auto", "sbs", "genetic", "recursive_elimination", COARSE_INFORMATION, "boruta"])
def test_the_searches_serve_survival(search):
    assert run(survival_table(*patients(300)), criterion="cox", search=search, size=3).indices == [0, 1, 2]


def test_validation_gives_risk_groups_in_order_and_calls_noise_chance():
    X, times, events = patients(300)
    spec = {"criterion": "cox", "search": "sfs", "size": 3, "validation": True}
    found = run(survival_table(X, times, events), **spec).validation
    assert (found.scoring, found.baseline) == ("concordance", 0.5)
    assert found.interval[0] > 0.7
    after_a_year = [np.interp(12, each.times, each.survival) for each in found.risk_groups]
    assert after_a_year[0] > after_a_year[1] > after_a_year[2]
    noise = run(survival_table(X[:, 3:], times, events), **spec)
    assert "chance" in [finding.code for finding in noise.findings]
