"""Runs a spec's searches in turn, in slices that can be saved and shards that can run side by side."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from featsieve.evaluation.archive import Tally
from featsieve.evaluation.evaluator import Evaluator, QuotaSpent
from featsieve.evaluation.long_work import Paused
from featsieve.result import Guarantee
from featsieve.searches.base import SHARD_SECONDS, Stage, Verdict
from featsieve.types import Array, Json

adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True)
class Shard:
    """The share of a budget that one part of a split search gets."""

    limit: int | None
    """The count of evaluations at which it stops."""
    first_evaluation: int
    first_share: float | None
    first_second: float
    deadline: float | None
    """Its share of a time budget ends here on its own clock, which starts at `first_second`."""


@dataclass(frozen=True)
class Run:
    """A checkpoint: everything as it was when the current step began, and the scores that the step has had since."""

    stage: int = 0
    state: Json | None = None
    stage_began_at: int = 0
    tally: Tally = field(default_factory=Tally)
    journal: Array = field(default_factory=lambda: np.empty(0))
    starts: int = 0
    """As `LongWork.starts`."""
    seconds: float = 0.0
    """Of work, its shards' included once they have ended. Waiting for a worker does not count."""
    guarantee: Guarantee | None = None
    """Set once the run has ended."""
    shard: Shard | None = None

    @property
    def own_seconds(self) -> float:
        return self.seconds - (self.shard.first_second if self.shard else 0)


class StageRunner:
    """Steps each stage's search until it ends, or its quota or the budget does."""

    def __init__(self, stages: list[Stage], evaluator: Evaluator, top: int) -> None:
        self.stages = stages
        self.evaluator = evaluator
        self._top = top
        self._budget = evaluator.problem.budget
        self._state: Any = None

    def advance(self, run: Run, shards: list[Run] | None, pause: Callable[[], bool]) -> tuple[Run, list[Run]]:
        """Run until the end, a pause or a fork. `shards` are those of the last fork, once they have ended."""
        evaluator = self.evaluator
        began = time.perf_counter() - run.seconds - sum(shard.own_seconds for shard in shards or ())
        evaluator.deadline = (run.shard.deadline if run.shard else self._budget.seconds) or math.inf
        evaluator.clock = lambda: time.perf_counter() - began
        self._state = self._load(run)
        evaluator.restore(run.tally)
        evaluator.journal.resume(run.journal, run.starts, lambda: self._expired() or pause())
        if shards:
            run = self._join(run, shards)
        forks: list[Run] = []
        try:
            while True:
                run, forks = self._step(run)
                if run.guarantee or forks:
                    break
                if pause():
                    raise Paused
        except Paused:
            if self._expired():
                run = replace(run, tally=evaluator.tally, guarantee="truncated")
                evaluator.journal.end_step()
        run = replace(run, journal=evaluator.journal.recorded, starts=evaluator.journal.work.starts)
        return replace(run, state=self._dump(self._state), seconds=evaluator.clock()), forks

    def verdict(self, run: Run) -> Verdict | None:
        state = self._load(run)
        return None if state is None else self.stages[run.stage].search.verdict(state, self.evaluator)

    def _load(self, run: Run) -> Any:
        return run.state and adapter(self.stages[run.stage].search.state_type).validate_python(run.state)

    @staticmethod
    def _dump(state: Any) -> Json | None:
        return None if state is None else dict(adapter(type(state)).dump_python(state))

    def _expired(self) -> bool:
        return self.evaluator.clock() >= self.evaluator.deadline

    def _limit(self, run: Run) -> float:
        if run.shard:
            return run.shard.limit or math.inf
        end_of_quota = run.stage_began_at + (self.stages[run.stage].quota or math.inf)
        return min(self._budget.evaluations or math.inf, end_of_quota)

    def _step(self, run: Run) -> tuple[Run, list[Run]]:
        evaluator = self.evaluator
        search = self.stages[run.stage].search
        evaluator.stage = run.stage
        evaluator.limit = self._limit(run)
        spent = False
        try:
            if self._state is None:
                self._state = search.start(evaluator)
            elif not search.finished(self._state):
                if self._expired():
                    raise Paused
                if forks := self._fork(run):
                    return run, forks
                self._state = search.step(self._state, evaluator)
        except QuotaSpent:
            spent = True
        evaluator.journal.end_step()
        run = replace(run, tally=evaluator.tally, journal=evaluator.journal.recorded)
        if spent or search.finished(self._state):
            run = self._after_stage(run, spent)
        return run, []

    def _after_stage(self, run: Run, spent: bool) -> Run:
        if run.shard:
            return replace(run, guarantee="truncated")
        stage = self.stages[run.stage]
        evaluations = run.tally.evaluations
        if stage.search.complete and not spent:
            return replace(run, guarantee="optimal")
        if spent and evaluations >= (self._budget.evaluations or math.inf):
            return replace(run, guarantee="truncated")
        if run.stage + 1 == len(self.stages):
            return replace(run, guarantee="truncated" if stage.is_cut_short else "heuristic")
        self._state = None
        return replace(run, stage=run.stage + 1, stage_began_at=evaluations)

    def _fork(self, run: Run) -> list[Run]:
        """Empty where the search is not to be split now. A shard never is, nor a step that has begun."""
        evaluator = self.evaluator
        search = self.stages[run.stage].search
        shards = None if run.shard or len(run.journal) else search.split(self._state, evaluator)
        if not shards:
            return []
        left = evaluator.limit - evaluator.evaluations
        quota = min(shards.quota or math.inf, left // len(shards.states) if left < math.inf else left)
        now = evaluator.clock()
        seconds = (evaluator.deadline - now) / len(shards.states)
        if quota < shards.least or seconds < SHARD_SECONDS / 4:
            return []
        limit = None if quota == math.inf else evaluator.evaluations + int(quota)
        tally = Tally(replace(run.tally.archive, history=()), evaluator.evaluations)
        deadline = None if seconds == math.inf else now + seconds
        forks = []
        for state in shards.states:
            shard = Shard(limit, evaluator.evaluations, search.open_share(state, evaluator), now, deadline)
            forks.append(Run(run.stage, self._dump(state), tally=tally, seconds=now, shard=shard))
        return forks

    def _join(self, run: Run, shards: list[Run]) -> Run:
        tallies = [shard.tally for shard in shards]
        tally = run.tally
        top = (entry for each in tallies for entry in each.archive.top)
        archive = tally.archive.joined(top, (entry for each in tallies for entry in each.archive.by_size), self._top)
        archive = archive.with_milestones(milestone for each in tallies for milestone in each.archive.history)
        evaluations = tally.evaluations + sum(each.evaluations - tally.evaluations for each in tallies)
        self.evaluator.restore(Tally(archive, evaluations, tally.failures + sum(each.failures for each in tallies)))
        search = self.stages[run.stage].search
        self._state = search.join(self._state, [self._load(shard) for shard in shards], self.evaluator)
        return replace(run, tally=self.evaluator.tally)

    def shares_done(self, run: Run) -> tuple[float, float, float]:
        """Just after `advance`: the shares done of the stages, of the evaluations budget and of the time budget.

        A shard gives what it has added to each.
        """
        evaluator = self.evaluator
        stage = self.stages[run.stage]
        spent = evaluator.evaluations - (run.shard.first_evaluation if run.shard else run.stage_began_at)
        left = None if self._state is None else stage.search.open_share(self._state, evaluator)
        if left is None:
            within = min(spent / max(stage.effort.evaluations, 1), 0.99)
        else:
            first_share = run.shard.first_share if run.shard else None
            within = max((first_share or 1.0) - left, spent / (stage.quota or math.inf))
        weights = [each.effort.seconds + 1e-9 for each in self.stages]
        before = 0.0 if run.shard else sum(weights[: run.stage])
        counted = spent if run.shard else evaluator.evaluations
        return (
            (before + weights[run.stage] * within) / sum(weights),
            counted / (self._budget.evaluations or math.inf),
            run.own_seconds / (self._budget.seconds or math.inf),
        )
