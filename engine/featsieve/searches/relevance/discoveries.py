"""From the half samples' choices to q-values: screen and clean (Wasserman and Roeder, 2009), on all the rows.

A feature can be chosen falsely by luck, or in place of a real one that it resembles. So it is tested beside a panel
of the clearly real features, and again beside the rivals that best explain it away.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from featsieve.searches.relevance.base import MOST_FDR
from featsieve.searches.relevance.regression import Regression
from featsieve.searches.relevance.terms import Terms
from featsieve.steps import Steps
from featsieve.types import Bools, Floats, Ints

# The levels and allowances here were set on simulations: `python -m benchmarks.discoveries --first-seed 1000`.
_STABLE_SHARE = 0.5
"""Features that so many of the half samples chose are offered to the panel first."""
_ENTRY_RATE = 0.2
_STAYING_RATE = 0.05
"""False discovery rates. Entry is lenient, since real features hide each other until most are in. Staying is strict,
since noise in the panel would lower the error that every test is measured against."""
_MOST_PANEL_TERMS = 300
_MOST_PASSES = 10
_STRAIGHT_WEIGHT = 0.6
_CURVED_WEIGHT = 0.12
"""The shares of the error rate that go to a feature's straight terms, and to all its terms together. The rest is a
margin for the panel's having been chosen on the same rows."""
_FURTHER_TERM_TESTS = 10
"""Another term of a feature that is in the panel already counts as one of so many tests."""
_FIRST_RIVAL_GAIN = 5.0
_FURTHER_RIVAL_GAIN = 7.0
"""How much of a feature's chi-squared statistic a term must take away to be its rival. Chance takes less."""
_MOST_RIVALS = 4
_RIVAL_ALLOWANCE = 3.0
"""A p-value beside rivals is divided by this: only one of its tails can pass, and it is the worst of several."""
_NEAR_COPY = 0.98
"""Columns that are correlated so closely are no rivals. One of them stands for all."""


class QValues(NamedTuple):
    """By unit."""

    final: Floats
    without_rivals: Floats


def q_values(terms: Terms, shares: Floats, tests: int) -> Steps[QValues]:
    """`shares` say how often each unit was chosen. One that never was is not tested, but counts among the `tests`."""
    p_values = np.ones((2, tests))
    if not terms.is_empty:
        regression = Regression(terms)
        is_nominated = shares[terms.owners] > 0
        panel = yield from _panel(regression, shares[terms.owners] >= _STABLE_SHARE, is_nominated, tests)
        for unit in _promising_units(regression, panel, is_nominated, tests):
            p_values[:, unit] = _test_unit(regression, unit, panel)
            yield
    final, without_rivals = false_discovery_control(p_values, axis=1)[:, : terms.units]
    return QValues(final, without_rivals)


def _panel(regression: Regression, is_stable: Bools, is_nominated: Bools, tests: int) -> Steps[list[int]]:
    """The terms that are clearly real, by stepwise selection with Benjamini and Gavrilov's thresholds (2009)."""
    panel = yield from _grown(regression, [], is_stable, tests)
    panel = yield from _grown(regression, panel, is_nominated, tests)
    for _ in range(_MOST_PASSES):
        before = len(panel)
        for term in panel[::-1]:
            others = [other for other in panel if other != term]
            if regression.p_value([term], others) > _levels(regression.terms, others, _STAYING_RATE, tests)[term]:
                panel = others
            yield
        if len(panel) == before:
            break
    return panel


def _grown(regression: Regression, panel: list[int], is_offered: Bools, tests: int) -> Steps[list[int]]:
    most = min(_MOST_PANEL_TERMS, regression.freedom([]) // 3)
    for _ in range(_MOST_PASSES):
        before = len(panel)
        plain = regression.plain_p_values(panel)
        hopeful = np.flatnonzero(is_offered & (plain <= _levels(regression.terms, panel, _ENTRY_RATE, tests)))
        for term in hopeful[np.argsort(plain[hopeful], kind="stable")][:_MOST_PANEL_TERMS].tolist():
            level = _levels(regression.terms, panel, _ENTRY_RATE, tests)[term]
            if len(panel) < most and regression.p_value([term], panel) <= level:
                panel = [*panel, term]
            yield
        if len(panel) == before:
            break
    return panel


def _levels(terms: Terms, panel: list[int], rate: float, tests: int) -> Floats:
    """The p-value at which each term would join the panel."""
    is_in_panel = np.zeros(terms.units, bool)
    is_in_panel[terms.owners[panel]] = True
    level = rate * (np.count_nonzero(is_in_panel) + 1) / tests
    # There are two curved terms for each straight one, and they are less often real.
    levels = np.where(terms.is_curved, level / 4, level)
    return np.where(is_in_panel[terms.owners], rate / _FURTHER_TERM_TESTS, levels)


def _promising_units(regression: Regression, panel: list[int], is_nominated: Bools, tests: int) -> Ints:
    """Those that a quick test leaves any chance at the highest `fdr`."""
    owners = regression.terms.owners
    by_term = np.where(is_nominated, regression.plain_p_values(panel), 1.0)
    by_term[panel] = 0
    least = np.ones(tests)
    np.minimum.at(least, owners, by_term)
    return np.flatnonzero(false_discovery_control(least) <= MOST_FDR * _STRAIGHT_WEIGHT)


def _test_unit(regression: Regression, unit: int, panel: list[int]) -> Floats:
    """Its p-value beside its rivals, and beside the panel alone."""
    terms = regression.terms
    own = np.flatnonzero(terms.owners == unit)
    straight = own[~terms.is_curved[own]]
    others = [term for term in panel if terms.owners[term] != unit]
    can_rival = terms.owners != unit
    if len(straight) == 1:
        is_near_copy = np.abs(regression.correlations(straight[0])) >= _NEAR_COPY
        can_rival &= ~np.isin(terms.owners, terms.owners[is_near_copy])

    p_values = np.ones(2)
    for tested, weight in ((straight, _STRAIGHT_WEIGHT), (own, _CURVED_WEIGHT)):
        if len(tested):
            p_values = np.minimum(p_values, _test_terms(regression, tested.tolist(), others, can_rival) / weight)
    return p_values


def _test_terms(regression: Regression, own: list[int], given: list[int], can_rival: Bools) -> Floats:
    alone = worst = regression.p_value(own, given)
    least_gain = _FIRST_RIVAL_GAIN
    for _ in range(_MOST_RIVALS):
        # What a term takes from `own` is what `own` takes from it, which one pass gives for every term.
        gains, _ = regression.gains(given)
        gains_beside, unexplained = regression.gains(given + own)
        variance = unexplained / len(regression.terms.outputs) / max(regression.freedom(given + own), 1)
        taken = np.where(can_rival, gains - gains_beside, 0) / variance
        if taken.max() < least_gain:
            break
        given = [*given, int(taken.argmax())]
        worst = max(worst, regression.p_value(own, given) / _RIVAL_ALLOWANCE)
        least_gain = _FURTHER_RIVAL_GAIN
    return np.array([worst, alone])
