"""Runs a selector's job: a caller's estimator as a compiled criterion where that gives its J, and else as it is."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from featsieve.criteria.base import Criterion
from featsieve.data.table import Table
from featsieve.execution.in_process import MACHINE_MEMORY, InProcessJob
from featsieve.planning.plan import plan
from featsieve.planning.space_builder import build_space
from featsieve.result import Result
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.selector.estimators.criterion import CallerEstimator
from featsieve.selector.estimators.layout import Layout
from featsieve.selector.estimators.recognition import agrees_on_answer, agrees_on_hard_columns
from featsieve.selector.estimators.trying import forced_columns, tried_out
from featsieve.selector.request import compiled_for
from featsieve.spec import Spec
from featsieve.types import Ints
from featsieve.warmup import warm_for

_TIMED_SIZE = 10
"""How many features a fit is timed on, where the spec names no size."""


class Outcome(NamedTuple):
    """What a selector's job came to."""

    spec: Spec
    """With the defaults filled in."""
    result: Result
    layout: Layout | None = None
    """How the caller's estimator got the columns, where it ran as it is."""


@dataclass(frozen=True)
class Searcher:
    """Runs specs on one table."""

    table: Table
    cores: int
    verbose: bool

    def run(self, spec: Spec, scoring: Any, in_place: bool) -> Outcome:
        """`in_place` says that an estimator is to get every column, with those that are left out blanked."""
        criterion: Criterion = spec.criterion
        if not isinstance(criterion, CallerEstimator):
            return self._run(spec, self.cores)
        space = build_space(spec, self.table.info)
        features = np.unique(np.concatenate(space.members))
        criterion.resolve(criterion.setup.data.table.info)
        if not in_place and (outcome := self._compiled(spec, criterion, scoring, features)):
            return outcome

        criterion = criterion.with_setup(tried_out(criterion, features, in_place))
        # Its own processes take the cores.
        planned, result, _ = self._run(self._timed(spec, criterion, features), cores=1)
        if any(finding.code == "failed_subsets" for finding in result.findings):
            included = np.array([feature for members in space.members[space.count :] for feature in members], int)
            result.add_findings(forced_columns(criterion, np.array(result.indices, int), included, features))
        return Outcome(planned, result, criterion.setup.layout)

    def _compiled(self, spec: Spec, criterion: CallerEstimator, scoring: Any, features: Ints) -> Outcome | None:
        """None where no compiled criterion stands for the estimator, or real fits show that its J is another."""
        compiled = compiled_for(criterion, scoring)
        setup = criterion.setup.on_array()
        if compiled is None or not agrees_on_hard_columns(compiled, setup, features):
            return None
        outcome = self._run(spec.model_copy(update={"criterion": compiled}), self.cores)
        chosen = np.array(outcome.result.indices, int)
        return outcome if not len(chosen) or agrees_on_answer(compiled, setup, chosen) else None

    def _timed(self, spec: Spec, criterion: CallerEstimator, features: Ints) -> Spec:
        """A fit is timed only to plan a budget in seconds or to refuse a hopeless search, so no other answer varies."""
        untimed = spec.model_copy(update={"criterion": criterion})
        against_clock = bool(spec.budget and spec.budget.seconds)
        if not against_clock and not isinstance(spec.search, Exhaustive):
            return untimed
        size = spec.size if isinstance(spec.size, int) else _TIMED_SIZE
        timed = spec.model_copy(update={"criterion": criterion.timed(features[:size])})
        plan(timed, self.table.info, memory_limit=MACHINE_MEMORY)
        return timed if against_clock else untimed

    def _run(self, spec: Spec, cores: int) -> Outcome:
        job = InProcessJob(spec, self.table, cores=cores)
        warm_for(job.spec)
        return Outcome(job.spec, _run_shown(job) if self.verbose else job.run())


def _run_shown(job: InProcessJob) -> Result:
    from featsieve.report.progress import Status

    status = Status(quiet=False)
    with status.shown():
        result = job.run(status.show_job)
    status.note(
        f"Chose {len(result.features)} features, with J = {result.score:.6g}, in {result.evaluations:,} evaluations."
    )
    return result
