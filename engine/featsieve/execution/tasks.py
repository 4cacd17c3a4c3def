"""A job as a tree of tasks, each plain data that any worker can advance by a slice.

The root is the selection itself or, with validation folds, the parent of that and of one selection for each fold.
Any selection may fork shards.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from featsieve.data.columns.design import Design
from featsieve.data.table import Table
from featsieve.errors import SearchError
from featsieve.evaluation.archive import Entry
from featsieve.evaluation.long_work import Paused
from featsieve.evaluation.window import scorer_of
from featsieve.execution.progress import Report
from featsieve.execution.scorer_cache import ScorerCache
from featsieve.execution.selection import Selection
from featsieve.execution.stage_runner import Run, adapter
from featsieve.execution.threaded import Cores, Threaded
from featsieve.planning.estimates import (
    checkpoint_bytes,
    fold_seconds,
    in_fold,
    job_bytes,
    job_seconds,
    kept_selections,
    selection_seconds,
    stored_bytes,
)
from featsieve.planning.plan import problem_of
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.types import Json
from featsieve.validation.held_out import Choice, HeldOut
from featsieve.validation.validator import Validator

_REPORTED_TOP = 100
"""Progress is saved at every slice, so it lists no more subsets than this."""


@dataclass(frozen=True)
class Task:
    run: Run | None
    """None for the parent of a selection and its validation folds."""
    fold: int | None = None
    weight: float = 1.0
    done: float = 0.0
    """The share of its stages last reported, which is never taken back."""


@dataclass(frozen=True)
class Slice:
    """The task has ended if it has an outcome. Else it goes on from `task`, once any children have ended."""

    task: Json | None
    children: list[Json]
    outcome: Json | None
    progress: Json


def _dump(value: Any) -> Json:
    return dict(adapter(type(value)).dump_python(value))


class Workspace:
    """What a process keeps between the slices of one job. The spec must have been through `plan`."""

    def __init__(
        self,
        spec: Spec,
        table: Table,
        test_table: Table | None = None,
        cache: ScorerCache | None = None,
        cores: Cores | None = None,
    ) -> None:
        table = table.on_scale(spec.target_scale)
        self._spec, self._test_table, self._cache = spec, test_table, cache or ScorerCache()
        self._table, self._problem, self._cores = table, problem_of(spec, table.info), cores
        self._selections: dict[int | None, Selection] = {}
        """The least recently used first."""

    @cached_property
    def memory_bytes(self) -> float:
        """The job's estimate. Nothing large is made before the first `advance`."""
        return job_bytes(self._spec, self._problem, stored_bytes(self._test_table.info) if self._test_table else 0)

    @cached_property
    def checkpoint_bytes(self) -> float:
        return checkpoint_bytes(self._spec, self._problem)

    def close(self) -> None:
        for fold in list(self._selections):
            self._forget(fold)

    @cached_property
    def _design(self) -> Design:
        return self._cache.design(self._table)

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self._spec, self._problem, self._design)

    def advance(self, task: Json | None, outcomes: list[Json] | None, pause: Callable[[], bool]) -> Slice:
        if task is None and self._validator.splits:
            return self._fork_folds()
        current: Task = Task(Run()) if task is None else adapter(Task).validate_python(task)
        if current.run is None:
            return self._join_folds(outcomes or [])
        try:
            _raise_first_error(outcomes or [])
            return self._select(current, current.run, outcomes, pause)
        except SearchError as error:
            if current.fold is None or current.run.shard:
                raise
            return Slice(None, [], {"error": str(error)}, _dump(Report(current.fold, current.weight, True)))

    def _forget(self, fold: int | None) -> None:
        self._selections.pop(fold).evaluator.journal.work.close()

    def _selection(self, fold: int | None) -> Selection:
        if fold in self._selections:
            self._selections[fold] = self._selections.pop(fold)
        else:
            while self._selections and len(self._selections) >= kept_selections(self._spec, self._problem):
                self._forget(next(iter(self._selections)))
            criterion, problem, design = self._spec.criterion, self._problem, self._design
            if fold is None:
                scorer = self._cache.scorer(design, criterion, problem.shape)
            else:
                design = self._validator.training_design(fold)
                problem = in_fold(problem, len(design.samples))
                scorer = scorer_of(criterion, design, problem.shape)
            if self._cores and self._cores.count > 1:
                scorer = Threaded(scorer, lambda: scorer_of(criterion, design, problem.shape), self._cores)
            self._selections[fold] = Selection(self._spec, problem, design, scorer)
        return self._selections[fold]

    def _select(self, task: Task, run: Run, outcomes: list[Json] | None, pause: Callable[[], bool]) -> Slice:
        selection, forks, shares = self._selection(task.fold), list[Run](), (1.0, 0.0, 0.0)
        if run.guarantee is None:
            shards: list[Task] = [adapter(Task).validate_python(outcome) for outcome in outcomes or []]
            task = replace(task, done=task.done + sum(shard.done for shard in shards))
            run, forks = selection.runner.advance(run, [shard.run for shard in shards if shard.run], pause)
            shares = selection.runner.shares_done(run)
        else:
            selection.evaluator.restore(run.tally)
        outcome, chosen, done, work = None, None, max(task.done, shares[0]), selection.evaluator.journal.work
        if run.guarantee and run.shard:
            outcome = _dump(replace(task, run=run, done=done))
        elif run.guarantee:
            work.starts, work.interrupt = run.starts, pause
            try:
                outcome, chosen = work.run("conclusion", self._conclude(selection, run, task.fold))
                self._forget(task.fold)
            except Paused:
                run = replace(run, starts=work.starts)
        report = Report(task.fold, task.weight, bool(outcome) and not run.shard, done, *shares[1:])
        if task.fold is None:
            report = _with_findings(replace(report, chosen=chosen), selection, run, self._spec)
        if outcome:
            return Slice(None, [], outcome, _dump(report))
        children = [_dump(Task(fork, task.fold, task.weight)) for fork in forks]
        return Slice(_dump(replace(task, run=run, done=done)), children, None, _dump(report))

    def _conclude(self, selection: Selection, run: Run, fold: int | None) -> Steps[tuple[Json, Entry | None]]:
        verdict = selection.verdict(run)
        path = list(verdict.path) if verdict else [entry.units for entry in run.tally.archive.by_size]
        if fold is not None:
            own = verdict and self._spec.choose == "search"
            units = verdict.units if verdict and own else (yield from selection.choose(run, verdict))[0].units
            return _dump((yield from self._validator.on_fold(fold, Choice(selection.space, units, path)))), None
        result, chosen = yield from selection.result(run)
        if self._spec.test_dataset and self._test_table:
            yield from self._validator.add_test_set(
                result, Choice(selection.space, chosen.units, path), self._test_table
            )
        return result.model_dump(mode="json"), chosen

    def _fork_folds(self) -> Slice:
        count, whole = len(self._validator.splits), selection_seconds(self._spec, self._problem)
        each = fold_seconds(self._spec, self._problem)
        folds = [Task(Run(), fold, each / (whole + each * count)) for fold in range(count)]
        children = [_dump(task) for task in [Task(Run(), None, whole / (whole + each * count)), *folds]]
        return Slice(_dump(Task(None)), children, None, _dump(Report(None, 0, False)))

    def _join_folds(self, outcomes: list[Json]) -> Slice:
        _raise_first_error(outcomes[:1])
        result = Result.model_validate(outcomes[0])
        folds = [adapter(HeldOut).validate_python(each) for each in outcomes[1:] if "error" not in each]
        self._validator.add_folds(
            result, folds, [each["error"] for each in outcomes if "error" in each], self._design.classes
        )
        report = Report(None, 1, True, evaluations=result.evaluations)
        return Slice(None, [], result.model_dump(mode="json"), _dump(report))


def _with_findings(report: Report, selection: Selection, run: Run, spec: Spec) -> Report:
    tally, problem = selection.evaluator.tally, selection.evaluator.problem
    lacking, price = not (tally.archive.top or report.chosen or run.shard), problem.cost(problem.space.low).fresh
    if lacking and (tally.evaluations or price <= max(0.05, run.seconds / 4, job_seconds(spec, problem) / 10)):
        # This costs an evaluation, so it starts from the checkpoint, which changes only once a step.
        work, archive = selection.evaluator.journal.work, run.tally.archive
        work.starts = 0
        with suppress(Paused):
            report = replace(report, chosen=work.run(("filling", archive.by_size), selection.filled_up(archive)))
    archive = selection.as_listed(replace(tally.archive, top=tally.archive.top[:_REPORTED_TOP]), run)
    evaluations = tally.evaluations - (run.shard.first_evaluation if run.shard else 0)
    return replace(report, evaluations=evaluations, seconds=run.own_seconds, top=selection.top, archive=archive)


def _raise_first_error(outcomes: list[Json]) -> None:
    """A child that failed, or that its runner gave up on, has the outcome {"error": cause}."""
    for outcome in outcomes:
        if "error" in outcome:
            raise SearchError(outcome["error"])
