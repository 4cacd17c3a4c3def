"""The names of the measures, and which need what."""

from typing import Literal

Scoring = Literal[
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
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
]
OF_NUMBERS = ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error")
RANKING = ("roc_auc", "average_precision")
OF_PROBABILITIES = ("neg_log_loss", "neg_brier_score")
OF_CONFIDENCE = RANKING + OF_PROBABILITIES
OF_ONE_CLASS = ("average_precision", "f1", "precision", "recall")
