from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from featsieve.criteria.models.trees import tree_nanoseconds
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.searches.base import Verdict
from featsieve.searches.ranking.base import Ranking, leading, scoring_effort
from featsieve.searches.robust import limits
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.subsets.space import usual_sizes
from featsieve.types import Array

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_LISTING_SECONDS = 0.04
"""What J of the other sizes may take, where J has no part in the choice."""


@dataclass(frozen=True)
class Ordered:
    order: Array
    size: int
    scored: int = 0
    ended: bool = False


class Robust(Ranking):
    """Looks for the features that hold up on new rows, and not for the highest J. It makes a shortlist with a forest,
    prunes that under a smooth loss, and keeps as many as do well on rows that were held out from both."""

    name: Literal["robust"] = "robust"
    """Which search."""

    state_type = Ordered
    chooses = validated_by_default = True

    def estimate(self, problem: SearchProblem) -> Effort:
        space, rows = problem.space, problem.shape.rows
        seconds = _ordering_seconds(problem, rows)
        if space.low < space.high:
            (folds, used), sizes = limits.checking_folds(rows), limits.weighed_sizes(space)
            pairs, columns = min(rows**2 / folds, limits.CHECKED_PAIRS), problem.columns_of(sizes[-1])
            cells = min(columns * min(rows, limits.LINEAR_ROWS), limits.LINEAR_CELLS)
            checking = pairs * (0.06 * columns + 0.6 * len(sizes)) + cells * (25 + columns / 15) + 0.15 * columns**3
            seconds += used * (_ordering_seconds(problem, rows - rows // folds) + 1e-3 + checking * 1e-9)
        return Effort.of([Effort(0, seconds, 0), scoring_effort(problem, _scored_sizes(problem, problem.typical_size))])

    def working_bytes(self, problem: SearchProblem) -> float:
        columns = problem.columns_of(problem.space.count)
        cells = min(
            min(problem.shape.rows, limits.LINEAR_ROWS) * columns,
            max(limits.FOREST_CELLS, limits.FOREST_ROWS * problem.columns_of(problem.space.low)),
        )
        return 90 * cells + 48 * min(problem.shape.rows, limits.LINEAR_ROWS) * problem.shape.classes

    def start(self, evaluator: "Evaluator") -> Ordered:
        return evaluator.work("ordering", _ordered(evaluator))

    def step(self, state: Ordered, evaluator: "Evaluator") -> Ordered:
        sizes = _scored_sizes(evaluator.problem, state.size)
        if sizes:
            evaluator.score(Moves.listing(leading(state.order, [sizes[state.scored]], evaluator.space)))
        return replace(state, scored=state.scored + 1, ended=state.scored + 1 >= len(sizes))

    def finished(self, state: Ordered) -> bool:
        return state.ended

    def open_share(self, state: Ordered, evaluator: "Evaluator") -> float:
        return 0.3

    def verdict(self, state: Ordered, evaluator: "Evaluator") -> Verdict:
        space, rows, notes = evaluator.space, evaluator.problem.shape.rows, []
        if rows > limits.FOREST_ROWS:
            notes.append(
                f"The search weighed each feature alone on all {rows:,} rows, and features together on samples of "
                f"{limits.SMOOTHER_ROWS:,} to {min(rows, limits.LINEAR_ROWS):,} of them."
            )
        [units] = leading(state.order, [state.size], space)
        return Verdict(units, tuple(leading(state.order, usual_sizes(len(state.order)), space)), notes=tuple(notes))


def _ordered(evaluator: "Evaluator") -> Steps[Ordered]:
    from featsieve.searches.robust.ordering import counted_rows, merged, order_of, size_of

    space, sizes = evaluator.space, limits.weighed_sizes(evaluator.space)
    design = merged(evaluator.journal.design)
    rows = counted_rows(evaluator, design, np.arange(len(design.samples)))
    order = yield from order_of(evaluator, design.on_rows(rows), evaluator.random(0))
    size = (yield from size_of(evaluator, sizes)) if space.low < space.high else space.low
    return Ordered(order if space.priced else order[: sizes[-1]], size)


def _scored_sizes(problem: SearchProblem, chosen: int) -> list[int]:
    """The chosen size, and then others for `by_size`: the nearest first, and all of them where J is to choose."""
    space = problem.space
    if problem.choose != "search":
        return list(dict.fromkeys([chosen, *limits.weighed_sizes(space)]))
    sizes, seconds = [chosen], 0.0
    for size in sorted(
        usual_sizes(limits.weighed_sizes(space)[-1]),
        key=lambda size: abs((size + 1) / (chosen + 1) - (chosen + 1) / (size + 1)),
    ):
        seconds += problem.cost(size).fresh
        sizes += [size] * (seconds <= _LISTING_SECONDS and size != chosen)
    return sizes * problem.wants_scores


def _ordering_seconds(problem: SearchProblem, rows: int) -> float:
    info, space, length = problem.info, problem.space, limits.shortlist_length(limits.aimed_size(problem.space))
    units = min(space.count, max(limits.forest_units(rows) / problem.unit_columns, length))
    nanoseconds = (
        2e6
        + 3 * (info.nonzeros or rows * len(info.features))
        + 40 * min(rows, limits.FOREST_ROWS) * problem.columns_of(units)
    )
    while True:
        tried, trees = problem.columns_of(units) ** 0.5, limits.trees_for(rows) * (2 if units <= length else 1)
        nanoseconds += trees * tree_nanoseconds(0.7 * min(rows, limits.TREE_ROWS), 0, problem.shape.classes, tried)
        if units <= length:
            break
        units = max(units * limits.KEPT_SHARE, length)
    pruning = 11 * units * (0.25 * min(rows, limits.SMOOTHER_ROWS) ** 2 + 15e3) + 25 * min(
        rows, limits.LINEAR_ROWS
    ) * problem.columns_of(units)
    return (nanoseconds + pruning * (units <= limits.LARGEST_PRUNED)) * 1e-9
