"""The folds in which a selection is repeated, and whether each is large enough to be scored alone."""

from dataclasses import dataclass, field

import numpy as np

from featsieve.data.rows.samples import Samples, Split
from featsieve.data.rows.strays import stray_classes
from featsieve.data.table import TableInfo
from featsieve.errors import SearchError
from featsieve.findings import Finding
from featsieve.planning.validation import outer_folds, validation_model, why_not_validated
from featsieve.spec import Spec
from featsieve.wording import listing

_FEWEST_ROWS = 30
"""A fold's R squared divides by its own variance, which overstates the error by n / (n - 3): by a ninth at this n."""
_FEWEST_BLOCKS = 10
"""Likewise for units, where the target varies mostly between them."""
_MEANS_OVER_ROWS = (
    "accuracy",
    "neg_log_loss",
    "neg_brier_score",
    "neg_cost",
    "neg_mean_squared_error",
    "neg_mean_absolute_error",
)
"""These scorings mean the same in any fold, however small, and whatever classes it lacks."""


@dataclass(frozen=True)
class OuterFolds:
    splits: list[Split] = field(default_factory=list)
    """Empty where the job has no validation folds, or its rows cannot be split."""
    repeats: list[int] = field(default_factory=list)
    """Each split's round."""
    pooled: bool = False
    """Whether some fold is too small to score, so that the predictions of all are scored together."""
    question: str = ""
    findings: list[Finding] = field(default_factory=list)

    @staticmethod
    def of(spec: Spec, info: TableInfo, samples: Samples) -> "OuterFolds":
        ways = [way.resolve(info, "validation") for way in outer_folds(spec)]
        if not ways:
            cause = why_not_validated(spec, info)
            return OuterFolds(findings=[no_estimate(cause)] if cause else [])
        try:
            rounds = [way.splits(samples) for way in ways]
        except SearchError as error:
            return OuterFolds(findings=[no_estimate(str(error))])

        is_mean_over_rows = validation_model(spec).scoring_name in _MEANS_OVER_ROWS
        strays = [] if is_mean_over_rows else stray_classes(info)
        counted = samples.row_weights > 0
        if strays:
            counted &= ~np.isin(samples.labels, [samples.classes.index(label) for label in strays])
        splits = []
        repeats = []
        for repeat, own in enumerate(rounds):
            for train, test in own:
                if counted[test].any():
                    splits.append((train, test[counted[test]]))
                    repeats.append(repeat)
        if not splits:
            return OuterFolds(findings=[no_estimate("Every row that could be held out has a weight of 0.")])

        strata = int(np.count_nonzero(np.bincount(samples.strata[counted])))
        # Time folds test the same units that they train on, so how many those are does not matter.
        fewest_blocks = 1 if ways[0].kind == "time" else _FEWEST_BLOCKS
        tests = (samples.take(test) for _, test in splits)
        pooled = not is_mean_over_rows and any(_is_too_small(tested, strata, fewest_blocks) for tested in tests)
        return OuterFolds(splits, repeats, pooled, ways[0].question(info), _about_strays(strays))

    def training_rows(self, samples: Samples, fold: int) -> Samples:
        """Raises SearchError where nothing could be learned from them."""
        training = samples.take(self.splits[fold][0])
        if len(training.classes) == 1:
            raise SearchError(
                f"The training rows of fold {fold + 1} hold only one class, {training.classes[0]!r}. Use fewer "
                "`validation.folds`, or add rows of the other classes."
            )
        if not training.row_weights.any():
            raise SearchError(f"Every training row of fold {fold + 1} has a weight of 0. Leave such rows out.")
        return training


def no_estimate(cause: str) -> Finding:
    return Finding(code="no_estimate", message=f"There is no estimate of future performance. {cause}")


def _is_too_small(tested: Samples, strata: int, fewest_blocks: int) -> bool:
    lacks_a_stratum = np.count_nonzero(np.bincount(tested.strata)) < strata
    return bool(len(tested) < _FEWEST_ROWS or tested.structure.block_count < fewest_blocks or lacks_a_stratum)


def _about_strays(strays: list[str]) -> list[Finding]:
    if not strays:
        return []
    message = f"These classes have too few rows to be learned, so the estimate leaves them out: {listing(strays)}."
    return [Finding(code="rare_classes", message=message)]
