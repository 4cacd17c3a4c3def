"""A job's validation: its outer folds or its test set, and what they add to the result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.data.table import Table
from featsieve.evaluation.problem import SearchProblem
from featsieve.planning.estimates import trial_plan
from featsieve.planning.validation import validation_model
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.steps import Steps
from featsieve.validation import separate_set
from featsieve.validation.estimates import HeldOutScores
from featsieve.validation.held_out import ALL_FEATURES, INCLUDED_ONLY, SIMPLE_RANKING, Choice, HeldOut, hold_out
from featsieve.validation.outer_folds import OuterFolds
from featsieve.validation.separate_set import SeparateSet
from featsieve.validation.summary import add_estimate


class Validator:
    """Hands each fold its training rows, scores what was chosen from them, and sums the folds up."""

    def __init__(self, spec: Spec, problem: SearchProblem, design: Design) -> None:
        self._spec = spec
        self._problem = problem
        self._design = design

    @cached_property
    def folds(self) -> OuterFolds:
        return OuterFolds.of(self._spec, self._problem.info, self._design.samples)

    @property
    def splits(self) -> list[Split]:
        """Empty where the job has no validation folds, or its rows cannot be split."""
        return self.folds.splits

    def training_design(self, fold: int) -> Design:
        return Design.of(self._design.table, self.folds.training_rows(self._design.samples, fold))

    def on_fold(self, fold: int, choice: Choice) -> Steps[HeldOut]:
        split = self.splits[fold]
        design = Design.of(self._design.table, self._design.samples, split[0])
        model = choice.model or validation_model(self._spec)
        repeat = self.folds.repeats[fold]
        return hold_out(
            model,
            design,
            split,
            self._as_planned(choice),
            repeat=repeat,
            pooled=self.folds.pooled,
            alone=len(self.splits) == 1,
        )

    def add_folds(
        self, result: Result, folds: Sequence[HeldOut], errors: Sequence[str], _labels: object = None
    ) -> HeldOutScores:
        """`errors` are of the folds that failed, which cost the caller those folds and never the subset."""
        scores = HeldOutScores(folds, validation_model(self._spec), self._design.target)
        result.add_findings(self.folds.findings)
        add_estimate(result, scores, self._problem.info, self.folds.question, errors)
        return scores

    def add_test_set(self, result: Result, choice: Choice, test: Table) -> Steps[HeldOutScores | None]:
        rows = SeparateSet.of(self._design.table, test)
        result.add_findings(rows.findings)
        if not len(rows.split[1]):
            return None
        model = choice.model or validation_model(self._spec)
        held_out = yield from hold_out(model, rows.design, rows.split, self._as_planned(choice), alone=True)
        scores = HeldOutScores([held_out], model, rows.design.target)
        add_estimate(result, scores, self._problem.info, separate_set.QUESTION)
        if result.validation:
            result.validation.shared_rows = rows.shared_rows
        return scores

    def _as_planned(self, choice: Choice) -> Choice:
        """With the usual rivals beside its own, and those sizes of its path that the plan can afford."""
        plan = trial_plan(self._spec, self._problem)
        space = choice.space
        ranked = space.fill(space.most_relevant(space.count), len(choice.units))
        rivals = {SIMPLE_RANKING: space.features(ranked)}
        if plan.all_features:
            rivals[ALL_FEATURES] = space.features(tuple(range(space.count)))
        if space.included:
            rivals[INCLUDED_ONLY] = space.features(())
        path = [units for units in choice.path if len(units) in plan.sizes]
        return replace(choice, path=path, rivals={**rivals, **choice.rivals})
