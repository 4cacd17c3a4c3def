"""The names of the measures, and which need what."""

from typing import Literal, get_args

from featsieve.data.table import TableInfo
from featsieve.errors import SpecError
from featsieve.targets import Task

ClassScoring = Literal[
    "accuracy",
    "balanced_accuracy",
    "f1",
    "precision",
    "recall",
    "f1_macro",
    "matthews_corrcoef",
    "roc_auc",
    "average_precision",
    "neg_log_loss",
    "neg_brier_score",
    "neg_cost",
]
NumberScoring = Literal[
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
    "neg_mean_poisson_deviance",
    "neg_mean_gamma_deviance",
    "neg_root_mean_squared_log_error",
]
SurvivalScoring = Literal["concordance"]
Scoring = Literal[ClassScoring, NumberScoring, SurvivalScoring]

OF_NUMBERS: tuple[str, ...] = get_args(NumberScoring)
SCORINGS: dict[Task, tuple[str, ...]] = {
    "classification": get_args(ClassScoring),
    "regression": OF_NUMBERS,
    "survival": get_args(SurvivalScoring),
}
RANKING = ("roc_auc", "average_precision")
OF_PROBABILITIES = ("neg_log_loss", "neg_brier_score")
OF_CONFIDENCE = RANKING + OF_PROBABILITIES
OF_ONE_CLASS = ("average_precision", "f1", "precision", "recall")

_DOMAINS = {
    "neg_mean_poisson_deviance": (0, True),
    "neg_mean_gamma_deviance": (0, False),
    "neg_root_mean_squared_log_error": (-1, False),
}
"""The lower bound of the targets for which a scoring is defined, and whether the bound itself is allowed."""


def check_scoring(scoring: str, info: TableInfo, field: str) -> None:
    """Refuse a scoring that is not defined for this table's target."""
    suitable = SCORINGS[info.task]
    if scoring not in suitable:
        raise SpecError(field, f"{scoring} does not suit {info.task}; use {', '.join(suitable)}")
    if info.least_target is not None and scoring in _DOMAINS:
        bound, is_inclusive = _DOMAINS[scoring]
        if info.least_target < bound or (info.least_target == bound and not is_inclusive):
            needed = f"of {bound} or more" if is_inclusive else f"above {bound}"
            raise SpecError(
                field,
                f"{scoring} needs a target {needed}, and on this job's scale {info.target!r} goes down to "
                f"{info.least_target:g}; use r2 or neg_mean_absolute_error",
            )
