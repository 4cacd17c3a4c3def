"""A job as a tree of tasks, each plain data that any worker can advance by a slice.

The root is the selection itself or, with validation folds, the parent of that and of one selection for each fold.
Any selection may fork shards.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from featsieve.data.design import Design
from featsieve.data.folds import Split
from featsieve.data.table import Table
from featsieve.errors import SearchError
from featsieve.evaluation.journal import Paused
from featsieve.execution.held_out import HeldOut, hold_out, summarise, with_test_rows
from featsieve.execution.progress import Report
from featsieve.execution.scorer_cache import prepared
from featsieve.execution.selection import Selection
from featsieve.execution.stage_runner import Run, adapter
from featsieve.planning.plan import effort_of, in_fold, problem_of
from featsieve.planning.validation import judge_of, outer_folds
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.types import Json

_KEPT_SELECTION_BYTES = 512 << 20


@dataclass(frozen=True)
class Task:
    version: Literal[1]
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

    def __init__(self, spec: Spec, table: Table, test_table: Table | None = None) -> None:
        self._spec, self._table, self._test_table = spec, table, test_table
        self._problem = problem_of(spec, table.info)
        self._selections: dict[int | None, Selection] = {}

    def advance(self, task: Json | None, outcomes: list[Json] | None, pause: Callable[[], bool]) -> Slice:
        if task is None and self._splits:
            return self._fork_folds()
        current: Task = Task(1, Run()) if task is None else adapter(Task).validate_python(task)
        if current.run is None:
            return self._join_folds(outcomes or [])
        try:
            _raise_first_error(outcomes or [])
            return self._select(current, current.run, outcomes, pause)
        except SearchError as error:
            if current.fold is None or current.run.shard:
                raise
            return Slice(None, [], {"error": str(error)}, _dump(Report(current.fold, current.weight, True)))

    @cached_property
    def _splits(self) -> list[Split]:
        info, labels, groups = self._table.info, self._table.labels, self._table.groups
        ways = [way.resolve(info, "validation") for way in outer_folds(self._spec)]
        return [split for way in ways for split in way.splits(labels, groups)]

    def _selection(self, fold: int | None) -> Selection:
        if fold not in self._selections:
            each = max(self._problem.cost(1).memory, _KEPT_SELECTION_BYTES / 16)
            if (len(self._selections) + 1) * each > _KEPT_SELECTION_BYTES:
                self._selections.clear()
            if fold is None:
                problem = self._problem
                design, scorer = prepared(self._table, self._spec.criterion, problem.shape)
            else:
                rows = self._splits[fold][0]
                problem, design = in_fold(self._problem, len(rows)), Design.of(self._table, rows).on_rows(rows)
                scorer = self._spec.criterion.prepare(_with_two_classes(design))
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
        outcome, done = None, max(task.done, shares[0])
        if run.guarantee and run.shard:
            outcome = _dump(replace(task, run=run, done=done))
        elif run.guarantee:
            try:
                outcome = self._conclude(selection, run, task.fold, pause)
            except Paused:
                run = replace(run, journal=selection.explainer.journal.recorded)
        report = Report(task.fold, task.weight, bool(outcome) and not run.shard, done, *shares[1:])
        if task.fold is None:
            report = self._with_findings(report, selection, run)
        if outcome:
            return Slice(None, [], outcome, _dump(report))
        children = [_dump(Task(1, fork, task.fold, task.weight)) for fork in forks]
        return Slice(_dump(replace(task, run=run, done=done)), children, None, _dump(report))

    @staticmethod
    def _with_findings(report: Report, selection: Selection, run: Run) -> Report:
        tally = selection.evaluator.tally
        archive = tally.archive
        if not archive.top and not run.shard and selection.worth_answering(run):
            # This costs an evaluation, so it starts from the checkpoint, which changes only once a step.
            archive = archive.joined(selection.answerable(run.tally.archive).top, (), 1)
        archive = selection.as_listed(archive, run)
        evaluations = tally.evaluations - (run.shard.first_evaluation if run.shard else 0)
        return replace(report, evaluations=evaluations, seconds=run.seconds, top=selection.top, archive=archive)

    def _conclude(self, selection: Selection, run: Run, fold: int | None, pause: Callable[[], bool]) -> Json:
        seconds = selection.expected_seconds(run)
        if fold is not None:
            features = selection.choose(selection.final_archive(run)).features
            return _dump(self._hold_out(self._table, self._splits[fold], features, seconds))
        result = selection.result(run, run.journal, pause)
        if self._spec.test_dataset and self._test_table:
            held = self._hold_out(*with_test_rows(self._table, self._test_table), tuple(result.indices), seconds)
            self._validate(result, [_dump(held)])
        return result.model_dump(mode="json")

    def _hold_out(self, table: Table, split: Split, features: tuple[int, ...], seconds: float) -> HeldOut:
        return hold_out(judge_of(self._spec), Design.of(table, split[0]), split, features, seconds)

    def _fork_folds(self) -> Slice:
        whole = effort_of(self._spec, self._problem).seconds
        each = effort_of(self._spec, in_fold(self._problem, len(self._splits[0][0]))).seconds
        total = whole + each * len(self._splits)
        folds = [Task(1, Run(), fold, each / total) for fold in range(len(self._splits))]
        children = [_dump(task) for task in [Task(1, Run(), None, whole / total), *folds]]
        return Slice(_dump(Task(1, None)), children, None, _dump(Report(None, 0, False)))

    def _join_folds(self, outcomes: list[Json]) -> Slice:
        _raise_first_error(outcomes[:1])
        result = Result.model_validate(outcomes[0])
        self._validate(result, outcomes[1:])
        return Slice(
            None, [], result.model_dump(mode="json"), _dump(Report(None, 1, True, evaluations=result.evaluations))
        )

    def _validate(self, result: Result, outcomes: list[Json]) -> None:
        """A fold that fails costs the caller that fold, and never the subset."""
        judge = judge_of(self._spec)
        folds = [adapter(HeldOut).validate_python(each) for each in outcomes if each.get("score") is not None]
        if folds:
            result.validation = summarise(folds, judge, self._table.info)
        if len(folds) < len(outcomes):
            cause = next((each["error"] for each in outcomes if "error" in each), f"There, {judge.failure}.")
            result.warnings.append(
                f"{len(outcomes) - len(folds)} of {len(outcomes)} validation folds have no score. {cause}"
            )


def _raise_first_error(outcomes: list[Json]) -> None:
    """A child that failed, or that its runner gave up on, has the outcome {"error": cause}."""
    for outcome in outcomes:
        if "error" in outcome:
            raise SearchError(outcome["error"])


def _with_two_classes(design: Design) -> Design:
    if len(design.classes) < 2:
        raise SearchError("The training rows hold only one class.")
    return design
