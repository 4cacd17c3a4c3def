"""Picks the rows and the units that each of `robust`'s own orders is made from."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.searches.ranking.candidates import Candidates
from featsieve.searches.robust import limits
from featsieve.searches.robust.pruning import pruned
from featsieve.searches.robust.ridge import eliminated
from featsieve.searches.robust.shortlisting import shortlist
from featsieve.steps import Steps
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_SORTING_FEATURES = 3


def pruned_order(evaluator: "Evaluator", design: Design, random: np.random.Generator) -> Steps[Ints]:
    """Every free unit, best first."""
    design = _distinct_rows(evaluator, design)
    listed = yield from shortlist(evaluator, design, random)
    if len(listed.units) > limits.LARGEST_PRUNED:
        return np.append(listed.units, listed.rest)
    candidates = _sampled(evaluator, design, listed.units, random)
    places = yield from pruned(candidates, listed.importances[listed.units.argsort()], random)
    return np.append(candidates.units[places], listed.rest)


def ridge_order(
    evaluator: "Evaluator", design: Design, units: Ints, random: np.random.Generator, within_periods: bool
) -> Steps[Ints]:
    """The first of these units, as many as there is room for, best first."""
    design = _distinct_rows(evaluator, design)
    candidates = _sampled(
        evaluator, design, units[: limits.ridge_units(evaluator.problem, len(design.samples))], random
    )
    periods = candidates.design.samples.structure.periods if within_periods else None
    return candidates.units[(yield from eliminated(candidates, periods))]


def _sampled(evaluator: "Evaluator", design: Design, units: Ints, random: np.random.Generator) -> Candidates:
    rows = design.samples.drawn_evenly(limits.linear_rows(evaluator.problem, len(units)), random)
    return Candidates.of(evaluator, units, design.on_rows(rows))


def _distinct_rows(evaluator: "Evaluator", design: Design) -> Design:
    """The rows that have weight. A row takes over the weight of its copies, so that they are one piece of evidence."""
    samples = design.samples
    if samples.copies is not None:
        _, firsts, kinds = np.unique(samples.copies, return_index=True, return_inverse=True)
        weights = np.bincount(firsts[kinds], samples.row_weights, len(samples)).astype(float)
        samples = replace(samples, weights=weights)
        design = replace(design, samples=samples)
    rows = np.flatnonzero(samples.row_weights > 0)
    if len(rows) > limits.FOREST_ROWS:
        return design.on_rows(rows)
    # A few rows are sorted by their cells, so that the draws do not depend on the table's order.
    space = evaluator.space
    features = np.array([space.members[unit][0] for unit in space.most_relevant(_SORTING_FEATURES)])
    cells = design.table.take(features, samples.rows[rows])
    return design.on_rows(rows[np.lexsort((*cells, design.labels[rows]))])
