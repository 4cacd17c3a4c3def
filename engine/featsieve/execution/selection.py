"""One selection on one set of rows: from a spec to the chosen subset and the evidence for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from featsieve.criteria.base import Scorer
from featsieve.data.design import Design
from featsieve.errors import SearchError
from featsieve.evaluation.archive import Archive, Entry
from featsieve.evaluation.evaluator import Evaluator
from featsieve.evaluation.journal import ScoreJournal
from featsieve.evaluation.problem import Effort, SearchProblem, worth_scoring
from featsieve.evaluation.ties import FAILED
from featsieve.execution.contributions import explain
from featsieve.execution.progress import scored_subset
from featsieve.execution.stage_runner import Run, StageRunner
from featsieve.result import Improvement, Result
from featsieve.searches.given import Given
from featsieve.spec import Spec
from featsieve.subsets.moves import Moves
from featsieve.types import Floats


class Selection:
    def __init__(self, spec: Spec, problem: SearchProblem, design: Design, scorer: Scorer) -> None:
        self._spec, self._design, self._scorer = spec, design, scorer
        self._problem = replace(problem, space=problem.space.ranked(design.relevance))
        self.top = len(spec.search.subsets) if isinstance(spec.search, Given) else spec.top
        self.evaluator = Evaluator(self._problem, ScoreJournal(self._problem, design, scorer), self.top, spec.seed)
        self.runner = StageRunner(spec.search.stages(problem), self.evaluator, self.top)

    def expected_seconds(self, run: Run) -> float:
        """What the evaluations made so far cost by the model, which unlike the clock is the same on every run."""
        stages = self.runner.stages[: run.stage + 1]
        return Effort.of([stage.effort for stage in stages]).within(run.tally.evaluations).seconds

    def worth_answering(self, run: Run) -> bool:
        """Whether to make a best so far for a search that has no subset of an allowed size yet."""
        return bool(run.tally.archive.by_size) or worth_scoring(self._problem.cost(self._problem.space.low), 0)

    def answerable(self, archive: Archive) -> Archive:
        """The archive with a subset of an allowed size, made from the nearest one if the search has met none yet."""
        space = self.evaluator.space
        if archive.top:
            return archive
        nearest = min(archive.by_size, key=lambda entry: abs(entry.size - space.low), default=None)
        preferred = space.most_relevant(space.count)
        preferred = preferred[np.argsort(~np.isin(preferred, nearest.units if nearest else ()), kind="stable")]
        subset = space.fill(preferred, min(max(nearest.size if nearest else 0, space.low), space.high))
        entries = self.evaluator.entries([subset], self.evaluator.journal.recall(Moves.listing([subset])))
        return archive.joined(entries, entries, 1) if entries[0].rounded > FAILED else archive

    def final_archive(self, run: Run) -> Archive:
        archive = self.answerable(run.tally.archive) if run.guarantee == "truncated" else run.tally.archive
        if not archive.top:
            raise SearchError(f"No subset of the size asked for could be scored: {self._scorer.failure}.")
        return self.as_listed(archive, run)

    def as_listed(self, archive: Archive, run: Run) -> Archive:
        """A complete search answers for the sizes asked for, and no others."""
        space = self.evaluator.space
        if run.guarantee != "optimal" and not self.runner.stages[-1].search.complete:
            return archive
        return replace(archive, by_size=tuple(each for each in archive.by_size if space.low <= each.size <= space.high))

    def choose(self, archive: Archive) -> Entry:
        best, space = archive.top[0], self.evaluator.space
        if self._spec.choose == "best":
            return best
        folds = self._scorer.fold_scores(self.evaluator.journal.columns(best.units))
        bar = best.score - folds.std(ddof=1) / np.sqrt(len(folds)) - 1e-12
        return next(
            (each for each in archive.by_size if space.low <= each.size < best.size and each.score >= bar), best
        )

    @cached_property
    def explainer(self) -> Evaluator:
        """An evaluator in which no unit is included, so that any can be left out."""
        space = self.evaluator.space
        if not space.included:
            return self.evaluator
        nothing = np.zeros(len(space.members) + 1)
        problem = replace(
            self._problem, space=replace(space, count=len(space.members), costs=nothing, relevance=nothing)
        )
        return Evaluator(problem, ScoreJournal(problem, self._design, self._scorer), 1, 0)

    def result(self, run: Run, journal: Floats, pause: Callable[[], bool]) -> Result:
        """Of a run that has ended. May raise Paused, and is then called again with the explainer's journal."""
        archive, info, space = self.final_archive(run), self._problem.info, self.evaluator.space
        chosen, seconds = self.choose(archive), self.expected_seconds(run)
        units = (*chosen.units, *range(space.count, len(space.members)))
        self.explainer.journal.resume(journal, pause)
        contributions = explain(chosen._replace(units=units, size=len(units)), self.explainer, self._design, seconds)
        warnings = self._table_warnings()
        if failures := run.tally.failures:
            warnings.append(f"{failures:,} subsets could not be scored, and were passed over: {self._scorer.failure}.")
        smaller = [
            each for each in run.tally.archive.by_size if each.size < chosen.size and each.rounded >= chosen.rounded
        ]
        idle = [each.feature for each in contributions if each.loss is not None and each.loss <= 0]
        if smaller:
            size, score = smaller[0].size + space.included, smaller[0].score
            warnings.append(f"A smaller subset scores as well: one of size {size} has J = {score:.6g}.")
        elif idle:
            warnings.append(f"A smaller subset scores as well: J is no lower without {idle[0]!r}.")
        return Result(
            **dict(scored_subset(chosen, info)),
            all_features_score=self._all_features_score(seconds),
            guarantee=run.guarantee or "truncated",
            evaluations=run.tally.evaluations,
            seconds=run.seconds,
            searches=[stage.search.name for stage in self.runner.stages[: run.stage + 1]],
            regularisation=self._scorer.regularisation,
            by_size=[scored_subset(entry, info) for entry in archive.by_size],
            top=[scored_subset(entry, info) for entry in archive.top],
            history=[Improvement(**milestone._asdict()) for milestone in archive.history],
            contributions=contributions,
            warnings=warnings,
        )

    def _all_features_score(self, search_seconds: float) -> float | None:
        shape = self._problem.shape
        if not worth_scoring(self._spec.criterion.cost(shape, shape.columns), search_seconds):
            return None
        score = float(self._scorer.score_moves(Moves.listing([self._scorer.every_column(self._design)]))[0])
        return score if np.isfinite(score) else None

    def _table_warnings(self) -> list[str]:
        info = self._problem.info
        return [*info.warnings, *self._spec.criterion.warnings(info)]
