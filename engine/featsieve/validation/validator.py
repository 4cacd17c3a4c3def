"""A job's validation: its outer folds or its test set, and what they add to the result."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from featsieve.data.columns.design import Design
from featsieve.data.rows.copies import originals_of
from featsieve.data.rows.matching import with_test_rows
from featsieve.data.rows.samples import Samples, Split
from featsieve.data.table import Table
from featsieve.errors import SearchError
from featsieve.evaluation.problem import SearchProblem
from featsieve.planning.estimates import trial_plan
from featsieve.planning.validation import outer_folds, validation_model
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.validation.held_out import Choice, HeldOut, hold_out
from featsieve.validation.summary import summarise, warnings_about


class Validator:
    def __init__(self, spec: Spec, problem: SearchProblem, design: Design) -> None:
        self._spec, self._problem, self._design = spec, problem, design

    @cached_property
    def splits(self) -> list[Split]:
        """Empty where the job has no validation folds, or its rows cannot be split."""
        ways = [way.resolve(self._problem.info, "validation") for way in outer_folds(self._spec)]
        try:
            return [split for way in ways for split in way.splits(self._design.samples)]
        except SearchError:
            return []

    def training_design(self, fold: int) -> Design:
        samples = self._design.samples.take(self.splits[fold][0])
        if len(samples.classes) == 1:
            raise SearchError("The training rows hold only one class.")
        return Design.of(self._design.table, samples)

    def on_fold(self, fold: int, choice: Choice) -> Steps[HeldOut]:
        split = self.splits[fold]
        design = Design.of(self._design.table, self._design.samples, split[0])
        return hold_out(
            validation_model(self._spec), design, split, choice, trial_plan(self._spec, self._problem), alone=False
        )

    def add_test_set(self, result: Result, choice: Choice, test: Table) -> Steps[None]:
        table, notes = with_test_rows(self._design.table, test)
        own, originals = len(self._design.samples), originals_of(table)
        train, tested = np.arange(own), np.arange(own, len(table.labels))
        unseen = tested if originals is None else tested[originals[tested] >= own]
        result.warnings += notes
        if shared := len(tested) - len(unseen):
            result.warnings.append(
                f"{shared:,} of the test set's {len(tested):,} rows are copies of the dataset's, and were left out of "
                f"{'its score' if len(unseen) else 'it, so it has no score'}."
            )
        if len(unseen):
            design = Design.of(table, replace(Samples.of(table), copies=originals), train)
            plan = trial_plan(self._spec, self._problem)
            held = yield from hold_out(validation_model(self._spec), design, (train, unseen), choice, plan, alone=True)
            self.add_folds(result, [held], [], design.classes)
            if result.validation:
                result.validation.shared_rows = shared

    def add_folds(self, result: Result, folds: list[HeldOut], errors: list[str], labels: list[str]) -> None:
        """A fold that fails costs the caller that fold, and never the subset."""
        judge, scored = validation_model(self._spec), [fold for fold in folds if fold.score is not None]
        if scored:
            repeats = max(len(outer_folds(self._spec)), 1)
            result.validation = summarise(scored, repeats, judge, self._problem.info, labels)
            result.warnings += warnings_about(result.validation, scored)
        if missing := len(folds) - len(scored) + len(errors):
            cause = errors[0] if errors else f"There, {judge.failure}."
            result.warnings.append(f"{missing} of {missing + len(scored)} validation folds have no score. {cause}")
