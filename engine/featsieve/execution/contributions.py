"""What each chosen feature adds to J, and which left-out features could take its place."""

from typing import Literal, NamedTuple

import numpy as np

from featsieve.arrays import bounds_of, ranges
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.shuffling import shuffling_losses
from featsieve.evaluation.archive import Entry
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.problem import SearchProblem
from featsieve.evaluation.shortlist import rounded_scores
from featsieve.planning.estimates import LISTED_STAND_INS, explaining_rounds, shuffling_seconds
from featsieve.result import Contribution, StandIn
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_LIKENESS_ROWS = 2000
_LIKENESS_CELLS = 1 << 22
"""On a large table, likeness is judged on a sample of the rows and among the most relevant units."""
_COPY = 1 - 1e-9
_ALIKE = 0.5
"""A feature that was not tried in another's place is listed only from this correlation on."""
_MOST_SHUFFLED = 300
"""Shuffling takes time in the square of the subset's size, so beyond this only the most relevant units get it."""


class Explanation(NamedTuple):
    contributions: list[Contribution]
    method: Literal["refitting", "shuffling"] | None


def explain(chosen: Entry, problem: SearchProblem, journal: ScoreJournal, search_seconds: float) -> Steps[Explanation]:
    """`problem` must treat the included units as free, so that they can be left out too."""
    if not chosen.size or not problem.wants_extras:
        return Explanation([], None)
    space = problem.space
    members = np.array(chosen.units, np.int64)
    rounds = explaining_rounds(problem, chosen.size, search_seconds)
    losses = np.full(len(members), np.nan)
    method: Literal["refitting", "shuffling"] | None = None
    if rounds:
        method = "refitting"
        losses = yield from _refitting_losses(chosen, journal)
    elif shuffling_seconds(problem, chosen.size, search_seconds):
        method = "shuffling"
        losses = yield from _shuffling_losses(members, problem, journal)
    elif problem.choose != "search":
        return Explanation([], None)

    tried = max(rounds - 1, 0)
    alike, likeness = _most_alike(members, problem, journal, max(tried, LISTED_STAND_INS))
    spare = space.allowance - space.costs[members].sum() + space.costs[members]
    is_affordable = space.costs[alike] <= spare[:, None]
    is_tried = is_affordable & (np.arange(alike.shape[1]) < tried)
    # An exact copy needs no trying.
    swapped = np.where(is_affordable & (likeness >= _COPY), chosen.score, np.nan)
    swaps = Moves.swapping(members, members.repeat(is_tried.sum(axis=1)), alike[is_tried])
    swapped[is_tried] = yield from journal.unrecorded(swaps)
    is_listed = np.isfinite(swapped) | (is_affordable & ~is_tried & (likeness >= _ALIKE))

    contributions = []
    for place in sorted(range(len(members)), key=lambda place: space.members[members[place]]):
        loss = float(losses[place])
        listed = np.flatnonzero(is_listed[place])
        best = listed[np.argsort(-rounded_scores(swapped[place, listed])[0], kind="stable")[:LISTED_STAND_INS]]
        stand_ins = [
            _stand_in(space.names[alike[place, at]], likeness[place, at], swapped[place, at], chosen.score, loss)
            for at in best
        ]
        name = space.names[members[place]]
        contributions.append(Contribution(feature=name, loss=None if np.isnan(loss) else loss, stand_ins=stand_ins))
    return Explanation(contributions, method)


def _refitting_losses(chosen: Entry, journal: ScoreJournal) -> Steps[Floats]:
    members = np.array(chosen.units, np.int64)
    if len(members) == 1:
        return np.full(1, np.nan)
    without = yield from journal.unrecorded(Moves.removing(members, members))
    return np.where(rounded_scores(without)[0] == chosen.rounded, 0.0, chosen.score - without)


def _shuffling_losses(members: Ints, problem: SearchProblem, journal: ScoreJournal) -> Steps[Floats]:
    """On the last of the criterion's folds, which in a series has the most rows to train on."""
    model = problem.criterion
    assert isinstance(model, CrossValidated)
    losses = np.full(len(members), np.nan)
    samples = journal.design.samples
    splits = model.cv.inner_splits(samples, 3)
    if not splits:
        return losses
    shuffled = np.argsort(-problem.space.relevance[members], kind="stable")[:_MOST_SHUFFLED]
    columns = journal.columns(tuple(members.tolist()))
    groups = [columns.searchsorted(journal.columns((unit,))) for unit in members[shuffled].tolist()]
    split = model.cv.sampled(samples, splits[-1])
    losses[shuffled] = yield from shuffling_losses(model, journal.design.on_columns(columns), split, groups)
    return losses


def _most_alike(members: Ints, problem: SearchProblem, journal: ScoreJournal, count: int) -> tuple[Ints, Floats]:
    """For each chosen unit, the left-out ones that are most like it, and how alike they are.

    Likeness is the mean, over the chosen unit's columns, of the highest correlation of either sign with the other's.
    """
    space = problem.space
    design = journal.design
    design = design.on_rows(design.samples.drawn(np.arange(len(design.samples)), _LIKENESS_ROWS))
    outside = space.outside(members)
    room = int(_LIKENESS_CELLS / max(len(design.samples), len(members)) / problem.unit_columns)
    outside = np.sort(outside[np.argsort(-space.relevance[outside], kind="stable")[:room]])
    if not len(outside):
        return np.empty((len(members), 0), np.int64), np.empty((len(members), 0))

    columns, starts = journal.unit_columns
    units = np.append(members, outside)
    widths = np.diff(starts)[units]
    wanted = columns[ranges(starts[units], widths)]
    bounds = bounds_of(widths)
    values = design.on_columns(np.sort(wanted)).scaled()[0][wanted.argsort().argsort()]
    own, others = np.split(values, [bounds[len(members)]])
    correlations = np.abs(own @ others.T) / values.shape[1]
    highest = np.maximum.reduceat(correlations, bounds[len(members) : -1] - len(own), axis=1)
    likeness = (np.add.reduceat(highest, bounds[: len(members)]) / widths[: len(members), None]).round(10)
    places = np.argsort(-likeness, axis=1, kind="stable")[:, :count]
    return outside[places], np.take_along_axis(likeness, places, axis=1)


def _stand_in(name: str, likeness: float, score: float, full_score: float, loss: float) -> StandIn:
    is_scored = np.isfinite(score)
    return StandIn(
        feature=name,
        correlation=min(float(likeness), 1.0),
        score=float(score) if is_scored else None,
        recovered=float(1 - (full_score - score) / loss) if is_scored and loss > 0 else None,
    )
