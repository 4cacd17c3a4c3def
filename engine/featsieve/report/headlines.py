"""The scores that a report leads with, each with what it means and what to compare it with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from featsieve.report.content import Report
from featsieve.report.wording import cost, counted, meaning_of_j, measure, model_name, number
from featsieve.result import ValidationResult
from featsieve.result.answer import WithoutSuspects
from featsieve.result.validation import Gain
from featsieve.spec import Validation
from featsieve.wording import listing

VALIDATION_ON = '"validation": true'
"""As advice spells it, for an interface to put in its own terms."""

# Nogueira, Sechidis and Brown (2018) call a stability over the first excellent, and one under the second poor.
_STABLE = 0.75
_UNSTABLE = 0.4
_MOST_NAMED = 40
_DECISIONS = {
    "kept": "The subset that the search found is not clearly better, nor as good and clearly smaller.",
    "replaced_by_better": "The new subset is better on held-out rows, by more than the tolerance and chance.",
    "replaced_by_smaller": "The new subset is as good on held-out rows, and clearly smaller.",
}

Context = list[tuple[str, str]]


class Headline(NamedTuple):
    subject: Literal["estimate", "without-suspects", "incumbent", "j"]
    tone: Literal["trusted", "suspect", "absent", "plain"]
    title: str
    value: str
    meaning: str
    context: Context
    """What to compare it with: a label and a figure for each."""
    interval: str = ""


def estimates(report: Report) -> list[Headline]:
    """The estimate of future performance. Where a leak may be behind it, the one without the suspects comes first."""
    leaks = (finding for finding in report.result.findings if finding.code in ("leak", "possible_leak"))
    suspects = {name for finding in leaks for name in finding.columns}
    own = _estimate(report, [name for name in report.result.features if name in suspects])
    if other := report.result.without_suspects:
        return [_without_suspects(report, other), own]
    return [own]


def search_score(report: Report) -> Headline:
    """J(S)."""
    result = report.result
    caution = "The same rows chose the features, so it flatters them and is not an estimate of future performance."
    if not result.features:
        caution = "With no feature, that is the score of guessing."
    context = []
    if result.all_features_score is not None:
        context.append(("With all features", number(result.all_features_score)))
    if result.cost is not None:
        context.append(("Cost of the subset", cost(result.cost)))
    meaning = f"The {meaning_of_j(report.spec, result)}. {caution}"
    return Headline("j", "plain", "Search score J(S)", number(result.score), meaning, context)


def incumbent(report: Report) -> Headline | None:
    """Whether the features in use stay, where the spec names any."""
    outcome = report.result.incumbent
    if outcome is None:
        return None
    context = []
    if outcome.score is not None:
        context.append(("Their held-out score", number(outcome.score)))
    if outcome.gain is not None:
        chance = "" if outcome.margin is None else f", where chance allows {number(outcome.margin)}"
        context.append(("The new subset gains", number(outcome.gain) + chance))
    if outcome.decision == "kept":
        context.append(("The search found", _names(outcome.challenger)))
    else:
        context += [("Added", _names(outcome.added)), ("Removed", _names(outcome.removed))]
    value = "kept" if outcome.decision == "kept" else "replaced"
    return Headline("incumbent", "plain", "The features in use", value, _DECISIONS[outcome.decision], context)


def _estimate(report: Report, suspects: Sequence[str]) -> Headline:
    validation = report.result.validation
    if validation is None:
        why = _why_no_estimate(report)
        return Headline("estimate", "absent", "Estimate of future performance", "not estimated", why, [])
    headline = _scored(report, validation)
    if suspects:
        caution = f"It rests on {listing(suspects)}, which may give the target away. Do not rely on it until you know."
        title = f"{headline.title}, with the suspect columns"
        return headline._replace(tone="suspect", title=title, meaning=f"{caution} {headline.meaning}")
    advice = "Quote this, with its interval." if validation.interval else "Quote this, and not J(S)."
    return headline._replace(meaning=f"{headline.meaning} {advice}")


def _without_suspects(report: Report, other: WithoutSuspects) -> Headline:
    chosen = f"{counted(len(other.features), 'feature')}: {_names(other.features)}"
    left_out = f"The same job without {listing(other.suspects)} chooses {chosen}."
    if other.validation is None:
        meaning = f"{left_out} This score is not an estimate of future performance."
        title = "Search score J(S), without the suspect columns"
        return Headline("without-suspects", "plain", title, number(other.score), meaning, [])
    headline = _scored(report, other.validation)
    advice = "Quote this, unless what was left out will be known when you predict."
    return headline._replace(
        subject="without-suspects",
        title=f"{headline.title}, without the suspect columns",
        meaning=f"{left_out} {headline.meaning} {advice}",
    )


def _scored(report: Report, validation: ValidationResult) -> Headline:
    sentences = [validation.question, _how_scored(report, validation)]
    return Headline(
        subject="estimate",
        tone="trusted",
        title=f"Estimate of future {measure(validation.scoring, report.spec.target_scale)}",
        value=number(validation.score),
        meaning=" ".join(filter(None, sentences)),
        context=_context(validation),
        interval=_interval(validation.interval),
    )


def _why_no_estimate(report: Report) -> str:
    if report.cancelled and report.spec.validation:
        return "The job was cancelled before its validation had ended."
    if report.spec.validation or any(finding.code == "no_estimate" for finding in report.result.findings):
        return "No held-out rows could be scored."
    setting = "validation=True" if report.in_python else VALIDATION_ON
    return report.worded(f"Validation was off. To get an estimate, run it again with `{setting}`.")


def _how_scored(report: Report, validation: ValidationResult) -> str:
    model = validation.classifier
    if model == report.spec.criterion.name:
        model = model_name(report.spec, report.result)
    scored = f"It is the {measure(validation.scoring)} of {model}"
    if not report.spec.test_dataset:
        folds = counted(len(validation.folds), "fold")
        summary = f"{folds}, scored together" if validation.pooled else f"the mean of {folds}"
        return f"{scored} on held-out rows, {_what_folds_scored(report)}: {summary}."
    test_set = f"the test set {report.test_name!r}" if report.test_name else "a test set"
    if validation.rows:
        test_set = f"{counted(validation.rows, 'row')} of {test_set}"
    return f"{scored} with this subset on {test_set}, which the search never saw."


def _what_folds_scored(report: Report) -> str:
    settings = report.spec.validation
    if report.keeps_incumbent:
        return "with the features in use"
    if isinstance(settings, Validation) and settings.nested is False:
        return "with the features ranked without them, and the size and model taken from the other folds"
    return "with the whole selection repeated without them"


def _context(validation: ValidationResult) -> Context:
    context = []
    guessing = "Always answering the largest class" if validation.labels else "Guessing"
    if errors := validation.errors:
        context.append(("Root mean squared error", f"{number(errors.root_mean_squared)}, in the target's units"))
        context.append(("Mean absolute error", f"{number(errors.mean_absolute)}, in the target's units"))
        guessing = "Always answering the mean"
    rivals = {
        "With all features": validation.all_features,
        "With as many features ranked one by one": validation.simple_ranking,
        guessing: validation.baseline,
        "With the covariates alone": validation.included_only,
    }
    context += [(label, number(score)) for label, score in rivals.items() if score is not None]
    if validation.beyond_included:
        context.append(("The other features add", _gain(validation.beyond_included)))
    if validation.stability is not None:
        context.append(("Stability", f"{validation.stability:.2f}, {_agreement(validation.stability)}"))
    if validation.shared_rows:
        context.append(("Left out as copies of training rows", counted(validation.shared_rows, "test row")))
    return context


def _gain(gain: Gain) -> str:
    verdict = "which is more than chance" if gain.clear else "which may be chance"
    interval = f" ({_interval(gain.interval)})" if gain.interval else ""
    return f"{number(gain.gain)}{interval}, {verdict}"


def _interval(ends: Sequence[float] | None) -> str:
    return f"95% interval {number(ends[0])} to {number(ends[1])}" if ends else ""


def _agreement(stability: float) -> str:
    if stability > _STABLE:
        return "the folds chose much the same features"
    if stability >= _UNSTABLE:
        return "the folds agree in part"
    return "the folds chose mostly different features"


def _names(features: Sequence[str]) -> str:
    names = ", ".join(features[:_MOST_NAMED]) or "none"
    if len(features) > _MOST_NAMED:
        names += f" and {len(features) - _MOST_NAMED:,} more"
    return names
