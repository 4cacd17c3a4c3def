"""Boruta (Kursa and Rudnicki, 2010): every feature that beats shuffled copies of the features significantly often."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from pydantic import Field

from featsieve.costs import NANOSECOND
from featsieve.costs import relevance as costs
from featsieve.costs.models import tree_nanoseconds
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.result import FeatureTest
from featsieve.result.tests import Decision
from featsieve.searches.base import Verdict
from featsieve.searches.ranking.base import scoring_effort
from featsieve.searches.ranking.candidates import candidate_shape
from featsieve.searches.relevance.base import (
    RelevanceTest,
    forest_units,
    score_answer,
    tested_candidates,
    tested_units,
    tree_rows,
    tried_columns,
    verdict_of,
)
from featsieve.steps import Steps
from featsieve.types import Array, Bools, Floats

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_DECISIONS: tuple[Decision, ...] = get_args(Decision)
CONFIRMED, TENTATIVE, REJECTED = range(3)


@dataclass(frozen=True)
class Standings:
    """The arrays are by place among the tested units."""

    decisions: Array
    hits: Array
    rounds: Array
    importances: Array
    """Summed over the rounds, in units of the best shadow's."""
    round: int = 0
    ended: bool = False


class Boruta(RelevanceTest):
    """Every feature that carries signal, even where another carries the same. In each round a forest and a linear
    model are fitted to the features and to shuffled shadows of them. A feature is confirmed once it has beaten every
    shadow significantly more often than not."""

    name: Literal["boruta"] = "boruta"
    """Which search."""
    rounds: int = Field(100, ge=20, le=10_000)
    """The most rounds. A feature that is undecided after them is tentative, and is not chosen."""
    n_estimators: int = Field(60, ge=1, le=10_000)
    """How many trees each round grows."""
    max_depth: int = Field(7, ge=1, le=1000)
    """The deepest that a tree may grow."""
    alpha: float = Field(0.05, gt=0, le=0.5)
    """The significance level of the tests."""

    state_type = Standings

    def estimate(self, problem: SearchProblem) -> Effort:
        rows, units = candidate_shape(problem)
        columns = problem.columns_of(units)
        grown = costs.SHADOWED_WIDTH * problem.columns_of(min(units, forest_units(rows)))
        distinct_rows = costs.DISTINCT_SHARE * tree_rows(rows)
        tree = tree_nanoseconds(distinct_rows, 0, problem.shape.classes, tried_columns(grown), self.max_depth)
        forest = self.n_estimators * tree * NANOSECOND
        a_round = forest + costs.shadows_seconds(rows, columns, grown, self.n_estimators)
        testing = Effort(0, costs.terms_seconds(rows, columns) + self.rounds * a_round, 0)
        return Effort.of([testing, scoring_effort(problem, [problem.typical_size])])

    def working_bytes(self, problem: SearchProblem) -> float:
        rows, units = candidate_shape(problem)
        grown = problem.columns_of(min(units, forest_units(rows)))
        return costs.boruta_bytes(rows, problem.columns_of(units), grown)

    def state_bytes(self, problem: SearchProblem) -> float:
        return 8 * candidate_shape(problem)[1]

    def start(self, evaluator: "Evaluator") -> Standings:
        count = len(tested_units(evaluator))
        return Standings(
            decisions=np.full(count, TENTATIVE, np.int8),
            hits=np.zeros(count, np.int16),
            rounds=np.zeros(count, np.int16),
            importances=np.zeros(count, np.float32),
        )

    def step(self, state: Standings, evaluator: "Evaluator") -> Standings:
        from scipy.special import bdtr

        if self._settled(state):
            score_answer(self.verdict(state, evaluator), evaluator)
            return replace(state, ended=True)
        playing = state.decisions != REJECTED
        round = state.round + 1
        ratios = evaluator.work(round, self._against_shadows(playing, round, evaluator))
        hits = np.where(ratios > 1, state.hits + 1, state.hits)

        # Under the null a feature is as likely to win a round as to lose it. Bonferroni covers the features.
        level = self.alpha / len(hits)
        at_most = bdtr(np.arange(round + 1), round, 0.5)
        undecided = state.decisions == TENTATIVE
        decisions = state.decisions.copy()
        decisions[undecided & (at_most[round - hits] < level)] = CONFIRMED
        decisions[undecided & (at_most[hits] < level)] = REJECTED
        rounds = np.where(playing, state.rounds + 1, state.rounds)
        return Standings(decisions, hits, rounds, state.importances + ratios.astype(np.float32), round)

    def _against_shadows(self, playing: Bools, round: int, evaluator: "Evaluator") -> Steps[Floats]:
        from featsieve.searches.relevance.shadows import Shadows
        from featsieve.searches.relevance.terms import Terms
        from featsieve.trees.forest import Growth

        if "shadows" not in evaluator.prepared:
            candidates = tested_candidates(evaluator)
            terms = yield from Terms.of(candidates)
            evaluator.prepared["shadows"] = None if terms.is_empty else Shadows(candidates, terms)
            yield
        shadows: Shadows | None = evaluator.prepared["shadows"]
        if shadows is None:
            return np.zeros(len(playing))
        random = evaluator.random(round)
        growth = Growth(self.n_estimators, self.max_depth, seed=int(random.integers(2**32)))
        return (yield from shadows.ratios(playing, growth, random))

    def _settled(self, state: Standings) -> bool:
        if state.round >= self.rounds or (state.decisions == REJECTED).all():
            return True
        return state.round >= 1 / self.alpha and TENTATIVE not in state.decisions

    def finished(self, state: Standings) -> bool:
        return state.ended

    def open_share(self, state: Standings, evaluator: "Evaluator") -> float:
        return 1 - state.round / (self.rounds + 1)

    def verdict(self, state: Standings, evaluator: "Evaluator") -> Verdict:
        decisions = state.decisions
        # In noise, the luckiest feature beats the shadows as often as not. So the best must also do so nearly always.
        # It has two measures to be lucky in, and each gets half of the level.
        if state.hits.max() < (1 - self.alpha / 2) * state.round:
            decisions = np.maximum(decisions, TENTATIVE)
        units = tested_units(evaluator)
        places = np.lexsort((-state.importances / np.maximum(state.rounds, 1), decisions))
        tests = [
            FeatureTest(
                feature=evaluator.space.names[units[place]],
                decision=_DECISIONS[decisions[place]],
                hits=state.hits[place],
                rounds=state.rounds[place],
            )
            for place in places
        ]
        return verdict_of(units[places], tests, [], self._settled(state), evaluator)
