"""A job as a tree of tasks, each plain data that any worker can advance by a slice.

The root is the selection itself, or else the parent of several: one on all the rows and one for each validation fold,
for the spec that was asked for and for each of its variants. Any selection may fork shards.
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
from featsieve.execution.answer import answer_of
from featsieve.execution.combining import Conclusion, combined
from featsieve.execution.progress import Report
from featsieve.execution.scorer_cache import ScorerCache
from featsieve.execution.selection import Selection
from featsieve.execution.stage_runner import Run, adapter
from featsieve.execution.threaded import Cores, Threaded
from featsieve.planning import estimates
from featsieve.planning.variants import VariantName, problem_of, variants_of
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.types import Json
from featsieve.validation.held_out import HeldOut
from featsieve.validation.validator import Validator

_TOO_FEW_FOLDS = "The search traced fewer than two of its folds. Give it a larger `budget`, or set `validation.nested`."
_REPORTED_TOP = 100
"""Progress is saved at every slice, so it lists no more subsets than this."""
_UNNOTICED_SECONDS = 0.05
"""A search that has no subset to show yet gets one scored for it, if that takes this long or little of the job."""


@dataclass(frozen=True)
class JobTask:
    """One selection, one of its shards, or the parent of several selections."""

    run: Run | None
    """None for that parent."""
    variant: VariantName = "asked"
    fold: int | None = None
    """None on all the rows."""
    number: int | None = None
    """The selection's place among the parent's children. None where it is the root."""
    weight: float = 1.0
    done: float = 0.0
    """The share of its stages last reported, which is never taken back."""

    @property
    def is_main(self) -> bool:
        """Whether it is of the selection that was asked for, whose subsets the progress shows."""
        return self.variant == "asked" and self.fold is None

    def report(self, ended: bool, *shares_done: float) -> Report:
        stages, evaluations, seconds = shares_done or (0.0, 0.0, 0.0)
        return Report(None if self.is_main else self.number, self.weight, ended, stages, evaluations, seconds)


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
        is_watched: bool = True,
    ) -> None:
        """A job that nobody watches or can cancel needs no subset to show before its search has one."""
        self._is_watched = is_watched
        self._table = table.on_scale(spec.target_scale)
        self._test_table = test_table
        self._cache = cache or ScorerCache()
        self._cores = cores
        self._variants = variants_of(spec, problem_of(spec, self._table.info))
        self._selections: dict[tuple[VariantName, int | None], Selection] = {}
        """The least recently used first."""

    @cached_property
    def memory_bytes(self) -> float:
        """The job's estimate. Nothing large is made before the first `advance`."""
        test_bytes = estimates.stored_bytes(self._test_table.info) if self._test_table else 0
        return max(estimates.job_bytes(*variant, test_bytes) for variant in self._variants.values())

    @cached_property
    def checkpoint_bytes(self) -> float:
        return estimates.checkpoint_bytes(*self._variants["asked"])

    def close(self) -> None:
        for key in list(self._selections):
            self._forget(key)

    @cached_property
    def _design(self) -> Design:
        return self._cache.design(self._table)

    @cached_property
    def _validators(self) -> dict[VariantName, Validator]:
        return {name: Validator(*variant, self._design) for name, variant in self._variants.items()}

    @cached_property
    def _parts(self) -> list[tuple[VariantName, int | None]]:
        """The job's selections, by variant and fold."""
        return [(name, fold) for name, own in self._validators.items() for fold in (None, *range(own.nested_folds))]

    def advance(self, task: Json | None, outcomes: list[Json] | None, pause: Callable[[], bool]) -> Slice:
        """Work on a task, or with None start the root, until it ends, forks or `pause` says so."""
        if task is None and len(self._parts) > 1:
            return self._fork_selections()
        current: JobTask = JobTask(Run()) if task is None else adapter(JobTask).validate_python(task)
        if current.run is None:
            return self._join_selections(outcomes or [])
        try:
            _raise_first_error(outcomes or [])
            return self._select(current, current.run, outcomes or [], pause)
        except SearchError as error:
            if current.is_main or current.run.shard:
                raise
            return Slice(None, [], {"error": str(error)}, _dump(current.report(ended=True)))

    def _forget(self, key: tuple[VariantName, int | None]) -> None:
        self._selections.pop(key).evaluator.journal.work.close()

    def _selection(self, task: JobTask) -> Selection:
        key = task.variant, task.fold
        if key in self._selections:
            self._selections[key] = self._selections.pop(key)
            return self._selections[key]
        spec, problem = self._variants[task.variant]
        while self._selections and len(self._selections) >= estimates.kept_selections(spec, problem):
            self._forget(next(iter(self._selections)))
        if task.fold is None:
            design = self._design
            scorer = self._cache.scorer(design, spec.criterion, problem.shape)
        else:
            design = self._validators[task.variant].training_design(task.fold)
            problem = estimates.in_fold(problem, len(design.samples))
            scorer = scorer_of(spec.criterion, design, problem.shape)
        if self._cores and self._cores.count > 1:
            scorer = Threaded(scorer, lambda: scorer_of(spec.criterion, design, problem.shape), self._cores)
        self._selections[key] = Selection(spec, problem, design, scorer)
        return self._selections[key]

    def _select(self, task: JobTask, run: Run, outcomes: list[Json], pause: Callable[[], bool]) -> Slice:
        selection = self._selection(task)
        forks: list[Run] = []
        shares = (1.0, 0.0, 0.0)
        if run.guarantee is None:
            shards: list[JobTask] = [adapter(JobTask).validate_python(outcome) for outcome in outcomes]
            task = replace(task, done=task.done + sum(shard.done for shard in shards))
            run, forks = selection.runner.advance(run, [shard.run for shard in shards if shard.run], pause)
            shares = selection.runner.shares_done(run)
        else:
            selection.evaluator.restore(run.tally)
        task = replace(task, run=run, done=max(task.done, shares[0]))

        outcome = None
        chosen = None
        if run.guarantee and run.shard:
            outcome = _dump(task)
        elif run.guarantee:
            work = selection.evaluator.journal.work
            work.starts = run.starts
            work.interrupt = pause
            try:
                outcome, chosen = work.run("conclusion", self._conclude(selection, run, task))
                self._forget((task.variant, task.fold))
            except Paused:
                task = replace(task, run=replace(run, starts=work.starts))

        report = task.report(outcome is not None and not run.shard, task.done, *shares[1:])
        if task.is_main:
            report = _with_subsets(replace(report, chosen=chosen), selection, run, self._is_watched)
        if outcome:
            return Slice(None, [], outcome, _dump(report))
        children = [_dump(replace(task, run=fork, done=0.0)) for fork in forks]
        return Slice(_dump(task), children, None, _dump(report))

    def _conclude(self, selection: Selection, run: Run, task: JobTask) -> Steps[tuple[Json, Entry | None]]:
        """The outcome of a selection whose search has ended, and on all the rows its subset."""
        validator = self._validators[task.variant]
        verdict = selection.verdict(run)
        if task.fold is not None:
            if verdict and selection.spec.choose == "search":
                units = verdict.units
            else:
                units = (yield from selection.choose(run, verdict))[0].units
            choice = yield from selection.choice(units, run, verdict)
            return _dump((yield from validator.on_fold(task.fold, choice))), None

        result, chosen, model = yield from answer_of(selection, run, verdict)
        held_out = {}
        if selection.spec.test_dataset and self._test_table:
            choice = yield from selection.choice(chosen.units, run, verdict, model=model)
            if tested := (yield from validator.add_test_set(result, choice, self._test_table)):
                held_out[0] = tested
        elif not validator.nested_folds:
            for fold, own in enumerate(verdict.folds if verdict and validator.folds.splits else ()):
                choice = yield from selection.choice(own.verdict.units, run, own.verdict, own.scores)
                held_out[fold] = yield from validator.on_shared_fold(own.split, choice)
            lacks_folds = bool(validator.folds.splits) and not held_out
            validator.add_folds(result, held_out, [_TOO_FEW_FOLDS] if lacks_folds else [])
        if task.number is None:
            return result.model_dump(mode="json"), chosen
        # Only a comparison with the incumbent has further use for the held-out rows.
        return _dump(Conclusion(result, held_out if "incumbent" in self._variants else {})), chosen

    def _fork_selections(self) -> Slice:
        seconds = [
            (estimates.own_task_seconds if fold is None else estimates.fold_seconds)(*self._variants[name])
            for name, fold in self._parts
        ]
        children = [
            _dump(JobTask(Run(), name, fold, number, weight=seconds[number] / sum(seconds)))
            for number, (name, fold) in enumerate(self._parts)
        ]
        return Slice(_dump(JobTask(None)), children, None, _dump(Report(None, 0, ended=False)))

    def _join_selections(self, outcomes: list[Json]) -> Slice:
        by_part = dict(zip(self._parts, outcomes, strict=True))
        _raise_first_error([by_part[key] for key in [("asked", None), ("incumbent", None)] if key in by_part])
        conclusions = {
            name: self._with_folds(name, [outcome for (own, _), outcome in by_part.items() if own == name])
            for name in self._variants
            if "error" not in by_part[name, None]
        }
        result = combined(conclusions, self._variants["asked"], self._validators["asked"])
        report = Report(None, 1, ended=True, evaluations=result.evaluations)
        return Slice(None, [], result.model_dump(mode="json"), _dump(report))

    def _with_folds(self, variant: VariantName, outcomes: list[Json]) -> Conclusion:
        """From the outcome on all the rows, and then each fold's."""
        conclusion: Conclusion = adapter(Conclusion).validate_python(outcomes[0])
        folds = dict(enumerate(outcomes[1:]))
        if not folds:
            return conclusion
        held_out = {fold: adapter(HeldOut).validate_python(own) for fold, own in folds.items() if "error" not in own}
        errors = [own["error"] for own in folds.values() if "error" in own]
        self._validators[variant].add_folds(conclusion.result, held_out, errors)
        return Conclusion(conclusion.result, held_out)


def _with_subsets(report: Report, selection: Selection, run: Run, is_watched: bool) -> Report:
    """With what the search has found so far, from which the progress and a cancelled job's result are made."""
    tally = selection.evaluator.tally
    lacks_a_subset = is_watched and not (tally.archive.top or report.chosen or run.shard)
    if lacks_a_subset and (tally.evaluations or _is_quick(selection, run)):
        # This costs an evaluation, so it starts from the checkpoint, which changes only once a step.
        work = selection.evaluator.journal.work
        archive = run.tally.archive
        work.starts = 0
        with suppress(Paused):
            report = replace(report, chosen=work.run(("filling", archive.by_size), selection.filled_up(archive)))
    archive = selection.as_listed(replace(tally.archive, top=tally.archive.top[:_REPORTED_TOP]), run)
    evaluations = tally.evaluations - (run.shard.first_evaluation if run.shard else 0)
    return replace(report, evaluations=evaluations, seconds=run.own_seconds, top=selection.top, archive=archive)


def _is_quick(selection: Selection, run: Run) -> bool:
    """Whether scoring one subset would go unnoticed."""
    price = selection.problem.cost(selection.space.low).fresh
    return price <= max(
        _UNNOTICED_SECONDS, run.seconds / 4, estimates.job_seconds(selection.spec, selection.problem) / 10
    )


def _raise_first_error(outcomes: list[Json]) -> None:
    """A child that failed, or that its runner gave up on, has the outcome {"error": cause}."""
    for outcome in outcomes:
        if "error" in outcome:
            raise SearchError(outcome["error"])
