"""A result in words. The pages and the command line both speak through this, and so say the same."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from featsieve.criteria.base import Criterion
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.evaluation.ties import tied
from featsieve.result import Contribution, Result, StandIn, ValidationResult
from featsieve.spec import Spec
from featsieve.wire.models import Job

ABSENT = "\N{EN DASH}"

_MEASURES = {
    "f1": "F1",
    "f1_macro": "macro F1",
    "roc_auc": "ROC AUC",
    "matthews_corrcoef": "Matthews correlation",
    "neg_brier_score": "negative Brier score",
    "r2": "R²",
}
_PROOFS = {
    "optimal": "proved optimal: no allowed subset has a higher J",
    "heuristic": "heuristic: the search ran to its end, but a subset with a higher J may exist",
}
_OWN_CHOICES = {
    "robust": "was chosen to hold up on new rows, and not for the highest J",
    "boruta": "is what a test of each feature's relevance left, and was not chosen for the highest J",
}
_RULES = {
    "one_standard_error": "is the smallest within one standard error of the best one",
    "bic": "has the lowest BIC among the best of each size",
    "aic": "has the lowest AIC among the best of each size",
}


class Headline(NamedTuple):
    title: str
    value: str
    meaning: str
    context: list[tuple[str, str]]
    """What to compare it with."""
    interval: str = ""


def number(value: float | None) -> str:
    if value is None:
        return ABSENT
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0:.4f}" if value == 0 or 0.0005 <= abs(value) < 1000 else f"{value:.5g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    for unit, length, limit in (("ms", 0.001, 999.5), ("s", 1, 120), ("min", 60, 120)):
        if seconds / length < limit:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds / 3600:,.1f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('s', 'ch')) else 's'}"


def measure(scoring: str) -> str:
    """A caller's own scorer stays as it is written."""
    spelled = scoring.replace("neg_", "negative ").replace("_", " ")
    return _MEASURES.get(scoring, spelled if scoring.isidentifier() else scoring)


def table_outline(info: TableInfo) -> str:
    target = counted(len(info.classes), "class") if info.classes else "numbers to predict"
    parts = [counted(info.rows, "row"), counted(len(info.features), "feature"), f"{target} in {info.target!r}"]
    if info.row_group:
        parts.append(f"{counted(info.row_groups or 0, 'group')} in {info.row_group!r}")
    if info.row_order:
        parts.append(f"in the order of {info.row_order!r}")
    if info.row_weight:
        parts.append(f"weighted by {info.row_weight!r}")
    return ", ".join(parts)


def _model_name(criterion: Criterion) -> str:
    """A caller's own estimator goes by its `repr`."""
    return " ".join(getattr(criterion, "estimator", criterion.name).split())


def meaning_of_j(criterion: Criterion) -> str:
    if isinstance(criterion, CrossValidated):
        return f"cross-validated {measure(criterion.scoring_name)} of {_model_name(criterion)}"
    if criterion.name == "least_squares":
        return "R² of least squares on all the rows"
    return f"class separation by {criterion.name}"


def search_outline(spec: Spec, result: Result) -> str:
    stages = [name for name in dict.fromkeys(result.searches) if name != spec.search.name]
    search = spec.search.name + (f" ({', '.join(stages)})" if stages else "")
    return f"{search} scored {counted(result.evaluations, 'subset')} in {duration(result.seconds)}"


def standing(job: Job, result: Result) -> str:
    """A sentence on how the subset came to be the answer, and what is guaranteed of it."""
    spec = job.spec
    if result.guarantee == "truncated":
        cause = "The job was cancelled" if job.state == "cancelled" else "The search reached its budget"
        return f"{cause}, so this subset is its best so far."
    if not result.features:
        return "No feature is shown to be relevant to the target, so the answer is to choose none."
    if spec.choose == "search" and spec.search.name in _OWN_CHOICES:
        return f"This subset {_OWN_CHOICES[spec.search.name]}."
    best = "the best of the subsets given" if spec.search.name == "given" else _PROOFS[result.guarantee]
    if spec.choose in _RULES and result.top and result.top[0].indices != result.indices:
        return f"This subset {_RULES[spec.choose]}. The one of highest J is {best}."
    return f"This subset is {best}."


def headlines(job: Job, result: Result, test_name: str | None) -> tuple[Headline, Headline]:
    """The estimate of future performance, and J(S)."""
    flatters = "The same rows chose the features, so it flatters them and is not an estimate of future performance."
    guessing = "With no feature, that is the score of guessing."
    meaning = f"The {meaning_of_j(job.spec.criterion)}. {flatters if result.features else guessing}"
    context = [] if result.all_features_score is None else [("With all features", number(result.all_features_score))]
    estimate = _estimate(job.spec, result.validation, test_name) if result.validation else _no_estimate(job)
    return estimate, Headline("Search score J(S)", number(result.score), meaning, context)


def _no_estimate(job: Job) -> Headline:
    if not job.spec.validation:
        why = 'Validation was off. Ask for it with --validate, or "validation": true in the job.'
    elif job.state == "cancelled":
        why = "The job was cancelled before its validation had ended."
    else:
        why = "No held-out rows could be scored."
    return Headline("Estimate of future performance", "not estimated", why, [])


def _estimate(spec: Spec, found: ValidationResult, test_name: str | None) -> Headline:
    model = _model_name(spec.criterion) if found.classifier == spec.criterion.name else found.classifier
    scored = f"The {measure(found.scoring)} of {model}"
    if spec.test_dataset:
        rows = f"{counted(found.rows, 'row')} of " if found.rows else ""
        test_set = f"the test set {test_name!r}" if test_name else "a test set"
        meaning = f"{scored} with this subset on {rows}{test_set}, which the search never saw."
    else:
        folds = counted(len(found.folds), "fold")
        meaning = f"{scored} on held-out rows, with the whole selection repeated without them: the mean of {folds}."
    errors = found.errors
    figures = {
        "Root mean squared error": errors.root_mean_squared if errors else None,
        "Mean absolute error": errors.mean_absolute if errors else None,
        "With all features": found.all_features,
        "With as many features ranked one by one": found.simple_ranking,
        f"Always answering the {'largest class' if found.labels else 'mean'}": found.baseline,
    }
    context = [
        (label, number(value) + ", in the target's units" * label.endswith("error"))
        for label, value in figures.items()
        if value is not None
    ]
    if found.stability is not None:
        context.append(("Stability", f"{found.stability:.2f}, {_agreement(found.stability)}"))
    if found.shared_rows:
        context.append(("Left out as copies of training rows", counted(found.shared_rows, "test row")))
    interval = f"95% interval {' to '.join(map(number, found.interval))}" if found.interval else ""
    advice = "Quote this, with its interval." if interval else "Quote this, and not J(S)."
    title = f"Estimate of future {measure(found.scoring)}"
    return Headline(title, number(found.score), f"{meaning} {advice}", context, interval)


def _agreement(stability: float) -> str:
    if stability > 0.75:
        return "the folds chose much the same features"
    return "the folds agree in part" if stability >= 0.4 else "the folds chose mostly different features"


def decisions(result: Result) -> str:
    counts = Counter(each.decision for each in result.tests)
    return f"{counts['confirmed']:,} confirmed, {counts['tentative']:,} tentative and {counts['rejected']:,} rejected"


def named(references: Iterable[int | str], result: Result | None, info: TableInfo | None) -> list[str]:
    """A spec's features by name. Once the dataset has been deleted, only the chosen ones are known by index."""
    chosen = dict(zip(result.indices, result.features, strict=True)) if result else {}
    return [
        each if isinstance(each, str) else info.features[each].name if info else chosen.get(each, f"feature {each}")
        for each in references
    ]


class ChosenFeature(NamedTuple):
    name: str
    members: list[str]
    """Of a feature group."""
    included: bool
    """Whether the spec forced it into every subset."""
    loss: float | None
    stand_ins: list[StandIn]
    frequency: float | None
    """The share of the validation folds that chose it."""


def chosen_features(spec: Spec, result: Result) -> list[ChosenFeature]:
    """The chosen features, or feature groups, with those that J misses most first."""
    groups = {name: named(members, result, None) for name, members in spec.feature_groups.items()}
    group_of = {member: name for name, members in groups.items() for member in members}
    included = {group_of.get(name, name) for name in named(spec.include, result, None)}
    units = dict.fromkeys(group_of.get(name, name) for name in result.features)
    plain = [Contribution(feature=name, loss=None, stand_ins=[]) for name in units]
    shares = result.validation.frequency if result.validation and not spec.test_dataset else None

    def described(each: Contribution) -> ChosenFeature:
        members = groups.get(each.feature, [])
        # A group's features are chosen together, so any speaks for it.
        frequency = None if shares is None else max(shares.get(name, 0.0) for name in members or [each.feature])
        return ChosenFeature(each.feature, members, each.feature in included, each.loss, each.stand_ins, frequency)

    return [described(each) for each in sorted(result.contributions or plain, key=lambda each: -(each.loss or 0))]


def loss_text(loss: float | None) -> str:
    return "nothing" if loss == 0 else f"J gains {number(-loss)}" if loss and loss < 0 else number(loss)


def stand_in_text(stand_in: StandIn, subset_score: float) -> str:
    """What a swap does, to follow the stand-in's name."""
    score, recovered = f"J {number(stand_in.score)}", stand_in.recovered
    if stand_in.score > subset_score and not tied(stand_in.score, subset_score):
        return f"{score}, the swap is better"
    if recovered is None:
        return score
    return f"{score}, wins back {'nothing' if recovered < 0.005 else f'{recovered:.0%}'}"
