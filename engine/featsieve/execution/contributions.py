"""What each chosen feature adds to J, and which left-out features could take its place."""

import numpy as np

from featsieve.arrays import bounds_of, ranges
from featsieve.evaluation.archive import Entry
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.problem import SearchProblem
from featsieve.evaluation.shortlist import rounded_scores
from featsieve.planning.estimates import explaining_rounds
from featsieve.result import Contribution, StandIn
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.subsets.space import Space
from featsieve.types import Floats, Ints

_LISTED_STAND_INS = 3
_LIKENESS_ROWS = 2000
_LIKENESS_CELLS = 1 << 22


def explain(
    chosen: Entry, problem: SearchProblem, journal: ScoreJournal, search_seconds: float
) -> Steps[list[Contribution]]:
    """`problem` must treat the included units as free, so that they can be left out too."""
    space, members = problem.space, np.array(chosen.units, np.int64)
    rounds = explaining_rounds(problem, chosen.size, search_seconds)
    if not rounds:
        return []
    without = np.full(1, np.nan)
    if len(members) > 1:
        without = yield from journal.unrecorded(Moves.removing(members, members))
    losses = np.where(rounded_scores(without)[0] == chosen.rounded, 0.0, chosen.score - without)

    candidates = _most_alike(members, space, journal, rounds - 1)
    spare = space.allowance - space.costs[members].sum() + space.costs[members]
    affordable, swapped = space.costs[candidates] <= spare[:, None], np.full(candidates.shape, np.nan)
    swaps = Moves.swapping(members, members.repeat(affordable.sum(axis=1)), candidates[affordable])
    swapped[affordable] = yield from journal.unrecorded(swaps)
    contributions = [
        Contribution(
            feature=space.names[unit],
            loss=None if np.isnan(loss) else loss,
            stand_ins=_stand_ins(candidates[place], swapped[place], chosen.score, loss, space.names),
        )
        for place, (unit, loss) in enumerate(zip(chosen.units, losses.tolist(), strict=True))
    ]
    return [each for _, each in sorted(zip((space.members[unit] for unit in members), contributions, strict=True))]


def _most_alike(members: Ints, space: Space, journal: ScoreJournal, count: int) -> Ints:
    """For each chosen unit, the left-out ones whose columns correlate most with its own, of either sign.

    On a large table that is judged on a sample of the rows, and among the most relevant units.
    """
    design, (columns, starts) = journal.design, journal.unit_columns
    design = design.on_rows(design.samples.drawn(np.arange(len(design.samples)), _LIKENESS_ROWS))
    outside = space.outside(members)
    outside = np.sort(
        outside[np.argsort(-space.relevance[outside], kind="stable")[: _LIKENESS_CELLS // len(design.samples)]]
    )
    if not count or not len(outside):
        return np.empty((len(members), 0), np.int64)
    units = np.append(members, outside)
    widths = np.diff(starts)[units]
    wanted, bounds = columns[ranges(starts[units], widths)], bounds_of(widths)
    values = design.on_columns(np.sort(wanted)).scaled()[0]
    order = wanted.argsort().argsort()
    correlations = np.abs(values[order[: bounds[len(members)]]] @ values.T)[:, order] / values.shape[1]
    likeness = np.maximum.reduceat(np.maximum.reduceat(correlations, bounds[: len(members)]), bounds[:-1], axis=1)
    return outside[np.argsort(-likeness[:, len(members) :].round(10), axis=1, kind="stable")[:, :count]]


def _stand_ins(units: Ints, scores: Floats, full: float, loss: float, names: list[str]) -> list[StandIn]:
    best = [place for place in np.argsort(-rounded_scores(scores)[0], kind="stable") if not np.isnan(scores[place])]
    return [
        StandIn(
            feature=names[units[place]],
            score=float(scores[place]),
            recovered=float(1 - (full - scores[place]) / loss) if loss > 0 else None,
        )
        for place in best[:_LISTED_STAND_INS]
    ]
