"""Stability selection (Meinshausen and Bühlmann, 2010) on complementary pairs of half samples (Shah and Samworth,
2013), with an additive model, and q-values from tests of what the half samples chose."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from featsieve.costs import relevance as costs
from featsieve.evaluation.problem import Effort, SearchProblem
from featsieve.findings import about_columns
from featsieve.result import FeatureTest
from featsieve.result.tests import Decision
from featsieve.searches.base import MOST_SHARDS, SHARD_SECONDS, Shards, Verdict
from featsieve.searches.ranking.base import scoring_effort
from featsieve.searches.ranking.candidates import candidate_shape
from featsieve.searches.relevance.base import (
    MOST_FDR,
    RelevanceTest,
    score_answer,
    tested_candidates,
    tested_units,
    verdict_of,
)
from featsieve.steps import Steps
from featsieve.types import Array, Floats, Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator
    from featsieve.searches.relevance.terms import Terms

_BATCH = 10
"""So many half samples are fitted side by side. Batches are the same on any worker, and so is their rounding."""
_MOST_STEPS = 200
_ROWS_A_STEP = 8
_HEAD_START = 4
_LOOSEST_P = 0.05


@dataclass(frozen=True)
class Tally:
    """The arrays are by place among the tested units."""

    waiting: tuple[int, ...]
    """The batches still to fit."""
    hits: Array
    rounds: int = 0
    q_values: Array | None = None
    """The final ones, and those without rivals."""
    is_shard: bool = False
    ended: bool = False


class StabilitySelection(RelevanceTest):
    """The features that are real, within a false discovery rate. Half samples of the rows choose features for an
    additive model, and each one that they choose is tested beside the others and beside its closest rivals."""

    name: Literal["stability_selection"] = "stability_selection"
    """Which search."""
    fdr: float = Field(0.1, gt=0, le=MOST_FDR)
    """The share of the chosen features that may be false, on average."""
    rounds: int = Field(100, ge=_BATCH, le=10_000, multiple_of=_BATCH)
    """How many half samples to fit."""

    state_type = Tally

    def estimate(self, problem: SearchProblem) -> Effort:
        rows, columns = _shape(problem)
        fitting = self.rounds // _BATCH * _batch_seconds(problem)
        testing = costs.terms_seconds(rows, columns) + fitting + costs.q_values_seconds(rows, columns)
        return Effort.of([Effort(0, testing, 0), scoring_effort(problem, [problem.typical_size])])

    def working_bytes(self, problem: SearchProblem) -> float:
        rows, columns = _shape(problem)
        return costs.stability_bytes(rows, columns, _BATCH, _steps(rows, columns), problem.shape.classes)

    def state_bytes(self, problem: SearchProblem) -> float:
        return 2 * candidate_shape(problem)[1]

    def start(self, evaluator: "Evaluator") -> Tally:
        return Tally(tuple(range(self.rounds // _BATCH)), np.zeros(len(tested_units(evaluator)), np.int16))

    def step(self, state: Tally, evaluator: "Evaluator") -> Tally:
        if state.waiting:
            batch = state.waiting[0]
            hits = state.hits + evaluator.work(batch, _fit_batch(batch, evaluator)).astype(np.int16)
            return replace(state, waiting=state.waiting[1:], hits=hits, rounds=state.rounds + _BATCH)
        if state.q_values is None:
            return replace(state, q_values=evaluator.work("tests", _test(state.hits / state.rounds, evaluator)))
        score_answer(self.verdict(state, evaluator), evaluator)
        return replace(state, ended=True)

    def finished(self, state: Tally) -> bool:
        return not state.waiting if state.is_shard else state.ended

    def open_share(self, state: Tally, evaluator: "Evaluator") -> float:
        # The tests count as one more batch.
        left = len(state.waiting) if state.is_shard or state.q_values is not None else len(state.waiting) + 1
        return left / (self.rounds // _BATCH + 1)

    def split(self, state: Tally, evaluator: "Evaluator") -> Shards | None:
        problem = evaluator.problem
        # Each worker makes the terms for itself.
        worth_a_trip = max(SHARD_SECONDS, costs.terms_seconds(*_shape(problem)))
        count = min(len(state.waiting) // math.ceil(worth_a_trip / _batch_seconds(problem)), MOST_SHARDS)
        if count < 2:
            return None
        nothing = np.zeros_like(state.hits)
        return Shards([Tally(state.waiting[first::count], nothing, is_shard=True) for first in range(count)], least=0)

    def join(self, state: Tally, shards: list[Tally], evaluator: "Evaluator") -> Tally:
        return Tally(
            waiting=tuple(sorted(batch for shard in shards for batch in shard.waiting)),
            hits=state.hits + sum(shard.hits for shard in shards),
            rounds=state.rounds + sum(shard.rounds for shard in shards),
        )

    def verdict(self, state: Tally, evaluator: "Evaluator") -> Verdict:
        units = tested_units(evaluator)
        is_whole = state.q_values is not None
        final, without_rivals = np.ones((2, len(units))) if state.q_values is None else state.q_values
        places = np.lexsort((-state.hits, without_rivals, final))
        tests = [
            FeatureTest(
                feature=evaluator.space.names[units[place]],
                decision=self._decision(final[place], without_rivals[place]) if is_whole else "tentative",
                hits=state.hits[place],
                rounds=state.rounds,
                q_value=final[place] if is_whole else None,
            )
            for place in places
        ]
        findings = about_columns(
            "undecided",
            "These features carry signal, but the test could not tell it from that of features that resemble them",
            [test.feature for test in tests if is_whole and test.decision == "tentative"],
            "To test such features together, name them in `feature_groups`.",
        )
        return verdict_of(units[places], tests, findings, is_whole, evaluator)

    def _decision(self, q_value: float, without_rivals: float) -> Decision:
        if q_value <= self.fdr:
            return "confirmed"
        return "tentative" if without_rivals <= self.fdr else "rejected"


def _shape(problem: SearchProblem) -> tuple[int, float]:
    rows, units = candidate_shape(problem)
    return rows, problem.columns_of(units)


def _steps(rows: int, columns: float) -> int:
    """The most terms that a half sample may choose."""
    return int(min(max(rows // _ROWS_A_STEP, 2), 3 * columns, _MOST_STEPS))


def _batch_seconds(problem: SearchProblem) -> float:
    rows, columns = _shape(problem)
    return costs.half_samples_seconds(rows, columns, _BATCH, _steps(rows, columns), problem.shape.classes)


def _terms(evaluator: "Evaluator") -> Steps["Terms"]:
    from featsieve.searches.relevance.terms import Terms

    if "terms" not in evaluator.prepared:
        evaluator.prepared["terms"] = yield from Terms.of(tested_candidates(evaluator))
    terms: Terms = evaluator.prepared["terms"]
    return terms


def _fit_batch(batch: int, evaluator: "Evaluator") -> Steps[Ints]:
    """How many of the batch's half samples chose each unit."""
    from scipy.special import chdtri

    from featsieve.searches.relevance.forward import forward_selection

    terms = yield from _terms(evaluator)
    if terms.is_empty:
        return np.zeros(terms.units, np.int64)
    samples = terms.samples
    random = evaluator.random(batch)
    halves = [half for _ in range(_BATCH // 2) for half in samples.structure.halves(random, samples.strata)]
    masks = np.zeros((_BATCH, len(samples)), bool)
    for mask, half in zip(masks, halves, strict=True):
        mask[half] = True

    # A half sample goes on while about half of what it has chosen could be noise, and a little beyond at the start.
    places = np.arange(_steps(len(samples), len(terms.values))) + _HEAD_START
    bars = chdtri(len(terms.outputs), np.minimum(places / terms.units / 2, _LOOSEST_P))
    chosen = yield from forward_selection(terms.values, terms.outputs, masks, terms.favour, bars)
    units = [np.unique(terms.owners[own]) for own in chosen]
    return np.bincount(np.concatenate(units), minlength=terms.units)


def _test(shares: Floats, evaluator: "Evaluator") -> Steps[Floats]:
    from featsieve.searches.relevance.discoveries import q_values

    terms = yield from _terms(evaluator)
    return np.array((yield from q_values(terms, shares, evaluator.space.count)))
