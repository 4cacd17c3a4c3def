import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.result import FeatureTest
from featsieve.searches.base import Stage, Verdict
from featsieve.searches.ranking.base import Ranking, forest_seconds, leading, scoring_effort
from featsieve.searches.ranking.candidates import Candidates, candidate_shape
from featsieve.steps import Steps
from featsieve.subsets.moves import Moves
from featsieve.types import Array, Floats

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

_TRIED_SHARE = 0.1
"""Among many shadows, a node that tried fewer would seldom meet the features that matter only together."""
CONFIRMED, TENTATIVE, REJECTED = range(3)
_DECISIONS: tuple[Literal["confirmed", "tentative", "rejected"], ...] = ("confirmed", "tentative", "rejected")


@dataclass(frozen=True)
class Tests:
    """By place among the candidates."""

    units: Array
    decisions: Array
    hits: Array
    rounds: Array
    importances: Array
    """Summed over the rounds, in units of the best shadow's."""
    round: int = 0
    ended: bool = False


class Boruta(Ranking):
    """Kursa and Rudnicki's all-relevant selection. In each round a forest is grown on the features and on shuffled
    shadows of them. A feature is confirmed once it has beaten every shadow significantly more often than not."""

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

    state_type = Tests
    chooses = may_choose_nothing = True

    def stages(self, problem: SearchProblem) -> list[Stage]:
        return [Stage.of(self, problem)] if problem.space.count else super().stages(problem)

    def estimate(self, problem: SearchProblem) -> Effort:
        rows, units = candidate_shape(problem)
        columns = 1.5 * problem.columns_of(units)
        each = forest_seconds(rows, columns, problem.shape.classes, self.n_estimators, self.max_depth)
        each *= max(_TRIED_SHARE * columns**0.5, 1) if problem.info.classes else 1
        testing = Effort(0, self.rounds * (each + 2e-9 * rows * columns + 300e-6), 0)
        return Effort.of([testing, scoring_effort(problem, [problem.typical_size])])

    def working_bytes(self, problem: SearchProblem) -> float:
        return 1.5 * super().working_bytes(problem)

    def state_bytes(self, problem: SearchProblem) -> float:
        return 8 * candidate_shape(problem)[1]

    def start(self, evaluator: "Evaluator") -> Tests:
        units = np.sort(evaluator.space.most_relevant(candidate_shape(evaluator.problem)[1])).astype(np.int32)
        hits, rounds = np.zeros((2, len(units)), np.int16)
        return Tests(units, np.full(len(units), TENTATIVE, np.int8), hits, rounds, np.zeros(len(units), np.float32))

    def step(self, state: Tests, evaluator: "Evaluator") -> Tests:
        if self._settled(state):
            chosen = self.verdict(state, evaluator).units
            if evaluator.problem.wants_scores and (chosen or evaluator.space.included):
                evaluator.score(Moves.listing([chosen]))
            return replace(state, ended=True)
        playing, round = state.decisions != REJECTED, state.round + 1
        ratios = evaluator.work(round, self._against_shadows(playing, round, evaluator))
        hits, decisions = state.hits + (ratios > 1), state.decisions.copy()
        # Under the null a feature is as likely to win a round as to lose it. Bonferroni covers the features.
        chances = np.array([math.comb(round, count) / 2**round for count in range(round + 1)]).cumsum()
        level, undecided = self.alpha / len(hits), decisions == TENTATIVE
        decisions[undecided & (chances[round - hits] < level)] = CONFIRMED
        decisions[undecided & (chances[hits] < level)] = REJECTED
        importances = state.importances + ratios.astype(np.float32)
        return Tests(state.units, decisions, hits, state.rounds + playing, importances, round)

    def _against_shadows(self, playing: np.ndarray, round: int, evaluator: "Evaluator") -> Steps[Floats]:
        """Each unit's importance over the best shadow's. Rejected units keep their shadows, or the bar would sink."""
        from featsieve.trees.forest import Forest, Growth
        from featsieve.trees.ranks import RankedColumns

        if "shadowed" not in evaluator.prepared:
            candidates = Candidates.of(evaluator)
            evaluator.prepared["shadowed"] = (
                candidates,
                RankedColumns(np.tile(candidates.design.scaled("none")[0], (2, 1))),
            )
            yield
        (candidates, ranked), random = evaluator.prepared["shadowed"], evaluator.random(round)
        width, free = candidates.design.width, candidates.owners < candidates.free
        ranked.shuffle_second_half(random)
        real = np.append(playing, np.ones(len(candidates.units) - candidates.free, bool))[candidates.owners]
        columns, importances = np.flatnonzero(np.append(real, free)), np.zeros(2 * width)
        growth = Growth(self.n_estimators, self.max_depth, seed=int(random.integers(2**32)))
        importances[columns] = yield from Forest.on(candidates.design, ranked).usual_importances(
            columns, growth, _TRIED_SHARE
        )
        ratios: Floats = candidates.by_unit(importances[:width]) / max(
            candidates.by_unit(importances[width:]).max(), 1e-9
        )
        return ratios

    def _settled(self, state: Tests) -> bool:
        return (
            state.round >= self.rounds
            or (state.round >= 1 / self.alpha and TENTATIVE not in state.decisions)
            or bool((state.decisions == REJECTED).all())
        )

    def finished(self, state: Tests) -> bool:
        return state.ended

    def open_share(self, state: Tests, evaluator: "Evaluator") -> float:
        return 1 - state.round / (self.rounds + 1)

    def verdict(self, state: Tests, evaluator: "Evaluator") -> Verdict:
        space, decisions, notes = evaluator.space, state.decisions, []
        # In noise, the luckiest feature beats the shadows as often as not. So the best must also do so nearly always.
        if state.hits.max() < (1 - self.alpha) * state.round:
            decisions = np.maximum(decisions, TENTATIVE)
        order = np.lexsort((-state.importances / np.maximum(state.rounds, 1), decisions))
        confirmed = int((decisions == CONFIRMED).sum())
        size = min(max(confirmed, space.low * space.least_is_given), space.high)
        [units] = leading(state.units[order], [size], space)
        if not confirmed:
            notes.append(
                "No feature beat its shuffled shadows by more than chance would: none is shown to be relevant."
            )
        if set(units) != set(state.units[order[:confirmed]].tolist()):
            notes.append(f"The test confirmed {confirmed:,} features, and the constraints made that {len(units):,}.")
        if len(order) < space.count:
            notes.append(f"The table is large, so only the {len(order):,} features of highest F statistic were tested.")
        tests = tuple(
            FeatureTest(
                feature=space.names[state.units[place]],
                decision=_DECISIONS[decisions[place]],
                hits=state.hits[place],
                rounds=state.rounds[place],
            )
            for place in order
        )
        return Verdict(units, tests=tests, notes=tuple(notes))
