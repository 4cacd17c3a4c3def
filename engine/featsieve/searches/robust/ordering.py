"""Puts the units in order on some of the rows, and finds how many of them are worth keeping on the others."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.columns.design import Design
from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.samples import Split
from featsieve.errors import SearchError, SpecError
from featsieve.searches.ranking.base import leading
from featsieve.searches.ranking.candidates import Candidates
from featsieve.searches.robust import limits
from featsieve.searches.robust.pruning import pruned
from featsieve.searches.robust.scaled import Scaled, scaled_split
from featsieve.searches.robust.shortlisting import shortlist
from featsieve.searches.robust.smoother import Smoother
from featsieve.steps import Steps
from featsieve.types import Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_RIDGES = (1e-4, 0.01, 0.3, 5)
_NEGLIGIBLE = 0.008
"""A loss that does not matter, where guessing loses 1."""


def merged(design: Design, apart: Ints | None = None) -> Design:
    """With the weight of each row's copies moved to it, so that they count as one piece of evidence.

    The rows `apart` are merged only among themselves, for folds that a caller named and that part copies.
    """
    samples = design.samples
    if samples.copies is None:
        return design
    sides = np.isin(np.arange(len(samples)), () if apart is None else apart)
    _, firsts, kinds = np.unique(2 * samples.copies + sides, return_index=True, return_inverse=True)
    weights = np.bincount(firsts[kinds], samples.row_weights, len(samples)).astype(float)
    return replace(design, samples=replace(samples, weights=weights))


def counted_rows(evaluator: "Evaluator", design: Design, among: Ints) -> Ints:
    """Those that have weight. A few are sorted by their cells, so that the draws do not depend on the table's order."""
    among = among[design.samples.row_weights[among] > 0]
    if len(among) > limits.FOREST_ROWS:
        return among
    features = np.array([evaluator.space.members[unit][0] for unit in evaluator.space.most_relevant(3)])
    return among[np.lexsort((*design.table.take(features, design.samples.rows[among]), design.labels[among]))]


def order_of(evaluator: "Evaluator", design: Design, random: np.random.Generator) -> Steps[Ints]:
    """Every free unit, best first."""
    space = evaluator.space
    listed = yield from shortlist(evaluator, design, limits.shortlist_length(limits.aimed_size(space)), random)
    if len(listed.units) > limits.LARGEST_PRUNED:
        return np.append(listed.units, listed.rest)
    sample = design.on_rows(design.samples.drawn_evenly(_linear_rows(evaluator, len(listed.units)), random))
    candidates = Candidates.of(evaluator, listed.units, sample)
    places = yield from pruned(candidates, listed.importances[listed.units.argsort()], random)
    return np.append(candidates.units[places], listed.rest)


def size_of(evaluator: "Evaluator", sizes: list[int]) -> Steps[int]:
    """The least of these sizes that loses nothing that matters, on rows that the order was not made from."""
    losses = []
    for fold, (train, test) in enumerate(_splits(evaluator)):
        design = merged(evaluator.journal.design, test)
        split = counted_rows(evaluator, design, train), counted_rows(evaluator, design, test)
        random, training = evaluator.random(1, fold), design.on_rows(split[0])
        if len(training.classes) != 1 and len(split[0]) > 1 and len(split[1]):
            order = yield from order_of(evaluator, training, random)
            losses.append((yield from _held_out_losses(evaluator, design, order, sizes, split, random)))
    if not losses:
        return min(sizes, key=lambda size: abs(size - math.sqrt(len(design.samples))))
    means = np.mean(losses, axis=0).min(axis=2).mean(axis=1)
    return sizes[int((means <= means.min() + _NEGLIGIBLE).argmax())]


def _splits(evaluator: "Evaluator") -> list[Split]:
    """Of the criterion's kind, so that groups and time are respected. None where the rows are too few."""
    criterion, samples = evaluator.problem.criterion, evaluator.journal.design.samples
    folds, used = limits.checking_folds(len(samples))
    kind = criterion.cv if isinstance(criterion, CrossValidated) else CrossValidation()
    try:
        return kind.outer(folds, 0).resolve(evaluator.problem.info, "search").splits(samples)[-used:]
    except (SpecError, SearchError):
        return []


def _linear_rows(evaluator: "Evaluator", units: int) -> int:
    return min(limits.LINEAR_ROWS, max(int(limits.LINEAR_CELLS / evaluator.problem.columns_of(units)), 1000))


def _held_out_losses(
    evaluator: "Evaluator", design: Design, order: Ints, sizes: list[int], split: Split, random: np.random.Generator
) -> Steps[Floats]:
    """Sizes x (linear model, smoother) x ridges."""
    subsets = leading(order, sizes, evaluator.space, distinct=False)
    joining = np.array(list(dict.fromkeys(unit for subset in subsets for unit in subset)), np.int64)
    candidates, most = Candidates.of(evaluator, joining, design), _linear_rows(evaluator, len(joining))
    train, test = (rows[design.samples.take(rows).drawn_evenly(most, random)] for rows in split)
    known, asked = scaled_split(candidates.design, (train, test))
    # Columns in the order in which they join, the included ones first.
    turns = np.append(joining.argsort(), np.full(len(candidates.units) - candidates.free, -1))[candidates.owners]
    columns, turn_of = np.argsort(turns, kind="stable"), {unit: turn for turn, unit in enumerate(joining.tolist())}
    stops = turns[columns].searchsorted(
        [max((turn_of[unit] for unit in subset), default=-1) for subset in subsets], "right"
    )
    losses = np.empty((len(sizes), 2, len(_RIDGES)))
    losses[:, 0] = _linear_losses(known, asked, columns, stops)
    reach = math.isqrt(limits.CHECKED_PAIRS)
    near = (
        part.take(design.samples.take(rows).drawn_evenly(reach, random))
        for part, rows in ((known, train), (asked, test))
    )
    smoother = Smoother(*near)
    for place, (start, stop) in enumerate(zip([0, *stops], stops, strict=False)):
        yield
        smoother.add(columns[start:stop])
        losses[place, 1] = smoother.tuned_loss()
    return losses


def _linear_losses(known: Scaled, asked: Scaled, columns: Ints, stops: Ints) -> Floats:
    """Stops x ridges. One Cholesky factor serves all the leading sets of columns."""
    (covariance, products), losses = known.covariances(), np.empty((len(stops), len(_RIDGES)))
    low, high = known.targets.min(axis=1, keepdims=True), known.targets.max(axis=1, keepdims=True)
    for place, ridge in enumerate(_RIDGES):
        whitener = np.linalg.inv(np.linalg.cholesky(covariance[columns][:, columns] + ridge * np.eye(len(columns))))
        terms, whitened, predicted = (
            whitener @ products[columns],
            whitener @ asked.values[columns],
            np.zeros(asked.targets.shape),
        )
        for size, (start, stop) in enumerate(zip([0, *stops], stops, strict=False)):
            predicted += terms[start:stop].T @ whitened[start:stop]
            losses[size, place] = ((predicted.clip(low, high) - asked.targets) ** 2).sum(axis=0) @ asked.weights
    return losses
