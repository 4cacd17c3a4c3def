"""What a search answers."""

from featsieve.result.answer import (
    Guarantee,
    Improvement,
    IncumbentResult,
    Progress,
    Result,
    ScoredSubset,
    WithoutSuspects,
)
from featsieve.result.contributions import Contribution, StandIn
from featsieve.result.survival import HazardRatio, RiskGroup
from featsieve.result.tests import FeatureTest
from featsieve.result.validation import Errors, FoldResult, SizeScore, ValidationResult

__all__ = [
    "Contribution",
    "Errors",
    "FeatureTest",
    "FoldResult",
    "Guarantee",
    "HazardRatio",
    "Improvement",
    "IncumbentResult",
    "Progress",
    "Result",
    "RiskGroup",
    "ScoredSubset",
    "SizeScore",
    "StandIn",
    "ValidationResult",
    "WithoutSuspects",
]
