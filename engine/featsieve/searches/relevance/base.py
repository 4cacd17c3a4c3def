"""What the tests of relevance share: the rows and units that they test, and how decisions become an answer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from featsieve.evaluation.problem import SearchProblem
from featsieve.findings import Finding
from featsieve.result import FeatureTest
from featsieve.searches.base import Search, Stage, Verdict
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.searches.ranking.base import leading
from featsieve.searches.ranking.candidates import Candidates, candidate_shape
from featsieve.subsets.moves import Moves
from featsieve.types import Ints

if TYPE_CHECKING:
    from featsieve.evaluation.evaluator import Evaluator

MOST_FDR = 0.5
_FEWEST_PARTS = 10
"""With fewer independent parts, only an overwhelming effect could be confirmed."""
_TRIED_SHARE = 0.1
"""Among many shadows, a node that tried fewer would seldom meet the features that matter only together."""
_FEWEST_FOREST_UNITS = 500
_FOREST_UNITS_A_ROW = 2
"""Among more units than this, a forest would not find those that show nothing alone."""
_MOST_TREE_ROWS = 4000
"""Some thirty for each leaf of a tree of the default depth."""


class RelevanceTest(Search):
    """A search whose answer is the features that pass a test, which may be none."""

    chooses = True
    may_choose_nothing = True

    def stages(self, problem: SearchProblem) -> list[Stage]:
        return [Stage.of(self if problem.space.count else Exhaustive(), problem)]


def tested_units(evaluator: "Evaluator") -> Ints:
    """The free units of `tested_candidates`, ascending."""
    return np.sort(evaluator.space.most_relevant(candidate_shape(evaluator.problem)[1]))


def tested_candidates(evaluator: "Evaluator") -> Candidates:
    """On the rows that have any weight."""
    design = evaluator.journal.design
    rows = design.samples.drawn(np.flatnonzero(design.samples.row_weights), candidate_shape(evaluator.problem)[0])
    return Candidates.of(evaluator, design=design.on_rows(rows))


def forest_units(rows: int) -> int:
    """How many units, and as many shadows, a forest of `boruta` is grown on."""
    return max(_FEWEST_FOREST_UNITS, _FOREST_UNITS_A_ROW * rows)


def tried_columns(columns: float) -> int:
    """How many columns each node of such a forest tries."""
    return int(max(columns**0.5, _TRIED_SHARE * columns, 1))


def tree_rows(rows: int) -> int:
    """How many rows each of its trees draws."""
    return min(rows, _MOST_TREE_ROWS)


def score_answer(verdict: Verdict, evaluator: "Evaluator") -> None:
    if evaluator.problem.wants_scores and (verdict.units or evaluator.space.included):
        evaluator.score(Moves.listing([verdict.units]))


def verdict_of(
    order: Ints, tests: Sequence[FeatureTest], findings: Sequence[Finding], is_whole: bool, evaluator: "Evaluator"
) -> Verdict:
    """`order` has the units of `tests`, the confirmed ones first. `is_whole` is False for a test that was stopped."""
    space = evaluator.space
    confirmed = sum(test.decision == "confirmed" for test in tests)
    least = space.low if space.least_is_given else 0
    [units] = leading(order, [min(max(confirmed, least), space.high)], space)

    findings = list(findings)
    parts = int(evaluator.journal.design.samples.structure.independent_parts.max()) + 1
    if not is_whole:
        message = (
            "The test was stopped before its end, so it could not tell whether the features that it has not confirmed "
            "are relevant. Give it a larger `budget`."
        )
        findings.append(Finding(code="undecided", message=message))
    elif parts < _FEWEST_PARTS and not confirmed:
        message = (
            f"With only {parts} independent rows or groups, the test could not tell which features are relevant. "
            "To test within sites or batches, make their column a feature and name it in `include`."
        )
        findings.append(Finding(code="undecided", message=message))
    elif not confirmed and not findings:
        beyond = " beyond the included features" if space.included else ""
        message = f"No feature did better than chance would{beyond}: none is shown to be relevant."
        findings.append(Finding(code="chance", message=message))
    if set(units) != set(order[:confirmed].tolist()):
        message = f"The test confirmed {confirmed:,} features, and the constraints made that {len(units):,}."
        findings.append(Finding(code="forced_columns", message=message))
    if len(order) < space.count:
        message = f"The table is large, so only the {len(order):,} features of highest F statistic were tested."
        findings.append(Finding(code="sampled", message=message))
    return Verdict(units, tests=tuple(tests), findings=tuple(findings))
