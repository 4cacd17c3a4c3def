"""What each chosen feature adds to J, and which left-out features could take its place."""

import numpy as np

from featsieve.data.design import Design
from featsieve.evaluation.archive import Entry
from featsieve.evaluation.evaluator import Evaluator
from featsieve.evaluation.shortlist import rounded_scores
from featsieve.result import Contribution, StandIn
from featsieve.subsets.moves import Moves
from featsieve.types import Floats, Ints

_LISTED_STAND_INS = 3
_MOST_TRIED = 50
_FREE_SECONDS = 0.002
_FAIR_SECONDS = 1.0


def explain(chosen: Entry, evaluator: Evaluator, design: Design, search_seconds: float) -> list[Contribution]:
    """`evaluator` must treat the included units as free, so that they can be left out too."""
    space, journal, cost = evaluator.space, evaluator.journal, evaluator.problem.cost(chosen.size)
    members = np.array(chosen.units, np.int64)
    each_round = len(members) * cost.edit
    if each_round > max(search_seconds / 2, _FAIR_SECONDS):
        return []
    outside = space.outside(members)
    cheap = (_FREE_SECONDS + search_seconds / 20) / each_round
    tried = int(min(max(cheap, min(_LISTED_STAND_INS, _FAIR_SECONDS / 4 / each_round)), _MOST_TRIED, len(outside)))
    without = journal.measure(Moves.removing(members, members)) if len(members) > 1 else np.full(1, np.nan)
    losses = np.where(rounded_scores(without)[0] == chosen.rounded, 0.0, chosen.score - without)

    candidates = outside[
        np.argsort(-_likeness(members, evaluator, design)[:, outside], axis=1, kind="stable")[:, :tried]
    ]
    swapped = journal.measure(Moves.swapping(members, members.repeat(tried), candidates.ravel())).reshape(
        -1, tried or 1
    )
    contributions = [
        Contribution(
            feature=space.names[unit],
            loss=None if np.isnan(loss) else loss,
            stand_ins=_stand_ins(candidates[place], swapped[place], chosen.score, loss, space.names) if tried else [],
        )
        for place, (unit, loss) in enumerate(zip(chosen.units, losses.tolist(), strict=True))
    ]
    return [each for _, each in sorted(zip((space.members[unit] for unit in members), contributions, strict=True))]


def _likeness(members: Ints, evaluator: Evaluator, design: Design) -> Floats:
    """Chosen units x all units: the highest correlation between their columns, of either sign."""
    columns, starts = evaluator.journal.unit_columns
    values = design.standardised
    likeness = np.empty((len(members), len(starts) - 1))
    own = [columns[starts[unit] : starts[unit + 1]] for unit in members]
    correlations = np.abs(values[np.concatenate(own)] @ values.T) / values.shape[1]
    for row, part in zip(
        likeness, np.split(correlations, np.cumsum([len(each) for each in own[:-1]], dtype=int)), strict=True
    ):
        row[:] = np.maximum.reduceat(part.max(axis=0)[columns], starts[:-1])
    return likeness.round(10)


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
