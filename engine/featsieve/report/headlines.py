"""The scores that a report leads with, each with what it means and what to compare it with."""

from typing import NamedTuple

from featsieve.report.content import Report
from featsieve.report.wording import counted, meaning_of_j, measure, model_name, number
from featsieve.result import ValidationResult

VALIDATION_ON = '"validation": true'
"""As advice spells it, for an interface to put in its own terms."""

# Nogueira, Sechidis and Brown (2018) call a stability over the first excellent, and one under the second poor.
_STABLE = 0.75
_UNSTABLE = 0.4


class Headline(NamedTuple):
    title: str
    value: str
    meaning: str
    context: list[tuple[str, str]]
    """What to compare it with: a label and a figure for each."""
    interval: str = ""


def search_score(report: Report) -> Headline:
    """J(S)."""
    result = report.result
    caution = "The same rows chose the features, so it flatters them and is not an estimate of future performance."
    if not result.features:
        caution = "With no feature, that is the score of guessing."
    context = []
    if result.all_features_score is not None:
        context.append(("With all features", number(result.all_features_score)))
    meaning = f"The {meaning_of_j(report.spec.criterion)}. {caution}"
    return Headline("Search score J(S)", number(result.score), meaning, context)


def estimate(report: Report) -> Headline:
    """The estimate of future performance, or why there is none."""
    validation = report.result.validation
    if validation is None:
        return Headline("Estimate of future performance", "not estimated", _why_no_estimate(report), [])
    interval = ""
    advice = "Quote this, and not J(S)."
    if validation.interval:
        low, high = validation.interval
        interval = f"95% interval {number(low)} to {number(high)}"
        advice = "Quote this, with its interval."
    return Headline(
        title=f"Estimate of future {measure(validation.scoring)}",
        value=number(validation.score),
        meaning=f"{_how_scored(report, validation)} {advice}",
        context=_context(validation),
        interval=interval,
    )


def _why_no_estimate(report: Report) -> str:
    if not report.spec.validation:
        return report.worded(f"Validation was off. To get an estimate, run it again with `{VALIDATION_ON}`.")
    if report.cancelled:
        return "The job was cancelled before its validation had ended."
    return "No held-out rows could be scored."


def _how_scored(report: Report, validation: ValidationResult) -> str:
    criterion = report.spec.criterion
    model = model_name(criterion) if validation.classifier == criterion.name else validation.classifier
    scored = f"The {measure(validation.scoring)} of {model}"
    if report.in_folds:
        folds = counted(len(validation.folds), "fold")
        return f"{scored} on held-out rows, with the whole selection repeated without them: the mean of {folds}."
    test_set = f"the test set {report.test_name!r}" if report.test_name else "a test set"
    if validation.rows:
        test_set = f"{counted(validation.rows, 'row')} of {test_set}"
    return f"{scored} with this subset on {test_set}, which the search never saw."


def _context(validation: ValidationResult) -> list[tuple[str, str]]:
    context = []
    if errors := validation.errors:
        context.append(("Root mean squared error", f"{number(errors.root_mean_squared)}, in the target's units"))
        context.append(("Mean absolute error", f"{number(errors.mean_absolute)}, in the target's units"))
    guess = "largest class" if validation.labels else "mean"
    rivals = {
        "With all features": validation.all_features,
        "With as many features ranked one by one": validation.simple_ranking,
        f"Always answering the {guess}": validation.baseline,
    }
    context += [(label, number(score)) for label, score in rivals.items() if score is not None]
    if validation.stability is not None:
        context.append(("Stability", f"{validation.stability:.2f}, {_agreement(validation.stability)}"))
    if validation.shared_rows:
        context.append(("Left out as copies of training rows", counted(validation.shared_rows, "test row")))
    return context


def _agreement(stability: float) -> str:
    if stability > _STABLE:
        return "the folds chose much the same features"
    if stability >= _UNSTABLE:
        return "the folds agree in part"
    return "the folds chose mostly different features"
