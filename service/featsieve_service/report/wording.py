"""A result in words. The pages and the command line both speak through this, and so say the same."""

import math
import re
from typing import NamedTuple

from featsieve.criteria.base import Criterion
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.result import Contribution, Result, StandIn, ValidationResult
from featsieve.spec import Spec

ABSENT = "\N{EN DASH}"

# Controls, which drive a terminal, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_GUARANTEES = {
    "optimal": "proved optimal: no allowed subset has a higher J",
    "heuristic": "heuristic: the search ran to its end, but a subset with a higher J may exist",
    "truncated": "truncated: a budget or a cancel stopped the search, so this is its best so far",
}
_MEASURES = {"f1_macro": "macro F1", "roc_auc": "ROC AUC", "matthews_corrcoef": "Matthews correlation"}


class Headline(NamedTuple):
    title: str
    value: str
    meaning: str
    context: list[tuple[str, str]]
    """What to compare it with."""


def printable(text: str, most: int | None = None) -> str:
    """A user's text with its control characters spelled out, and its middle cut out to leave `most` characters."""
    if most and len(text) > most:
        text = f"{text[: most * 2 // 3]}…{text[1 + most * 2 // 3 - most :]}"
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def number(value: float | None) -> str:
    if value is None:
        return ABSENT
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


def measure(scoring: str | None) -> str:
    return _MEASURES.get(scoring or "", (scoring or "accuracy").replace("neg_", "negative ").replace("_", " "))


def table_outline(info: TableInfo) -> str:
    sizes = f"{counted(info.rows, 'row')}, {counted(len(info.features), 'feature')}"
    groups = f", {counted(info.row_groups or 0, 'group')} in {info.row_group!r}" if info.row_group else ""
    return f"{sizes}, {counted(len(info.classes), 'class')} in {info.target!r}{groups}"


def meaning_of_j(criterion: Criterion) -> str:
    if isinstance(criterion, CrossValidated):
        return f"cross-validated {measure(criterion.scoring)} of {criterion.name}"
    return f"class separation by {criterion.name}"


def search_outline(spec: Spec, result: Result) -> str:
    stages = [name for name in dict.fromkeys(result.searches) if name != spec.search.name]
    search = spec.search.name + (f" ({', '.join(stages)})" if stages else "")
    return f"{search} scored {counted(result.evaluations, 'subset')} in {duration(result.seconds)}"


def guarantee(spec: Spec, result: Result) -> str:
    if spec.search.name == "given" and result.guarantee != "truncated":
        return "the best of the subsets given"
    if result.top and result.top[0].indices != result.indices:
        return f"the smallest within one standard error of the best one, which is {_GUARANTEES[result.guarantee]}"
    return _GUARANTEES[result.guarantee]


def headlines(spec: Spec, result: Result) -> tuple[Headline, Headline]:
    """J(S), and the estimate of future performance."""
    flatters = "The search maximised it, so it flatters this subset and is not an estimate of future accuracy."
    context = [] if result.all_features_score is None else [("with all features", number(result.all_features_score))]
    j = Headline("Search score J(S)", number(result.score), f"The {meaning_of_j(spec.criterion)}. {flatters}", context)
    return j, _estimate(spec, result.validation)


def _estimate(spec: Spec, validation: ValidationResult | None) -> Headline:
    if validation is None:
        why = "The validation did not finish." if spec.validation else "Validation was off."
        advice = "" if spec.validation else ' Ask for it with --validate, or "validation": true in the job.'
        return Headline("Estimate of future accuracy", "not estimated", why + advice, [])
    value, scored = number(validation.score), f"The {measure(validation.scoring)} of {validation.classifier}"
    if spec.test_dataset:
        meaning = f"{scored} with this subset on the test set, which the search never saw."
    else:
        value += f" ± {number(validation.std)}"
        meaning = (
            f"{scored} on held-out rows, with the whole selection repeated without them: the mean and standard "
            f"deviation of {counted(len(validation.folds), 'fold')}."
        )
    rivals = (("with all features", validation.all_features), ("always the largest class", validation.baseline))
    context = [(label, number(score)) for label, score in rivals if score is not None]
    if validation.stability is not None:
        context.append(("stability", f"{validation.stability:.2f}, {_agreement(validation.stability)}"))
    return Headline(f"Estimate of future {measure(validation.scoring)}", value, f"{meaning} Quote this one.", context)


def _agreement(stability: float) -> str:
    if stability > 0.75:
        return "the folds chose much the same features"
    return "the folds agree in part" if stability >= 0.4 else "the folds chose mostly different features"


def cautions(result: Result) -> list[str]:
    """The result's warnings, after what its validation says against it."""
    held, found = result.validation, []
    if held:
        doubt = 2 * held.std / math.sqrt(max(len(held.folds) - 1, 1))
        if held.baseline is not None and held.score - doubt <= held.baseline:
            found.append(
                "On held-out rows the selection is not clearly better than always answering the largest class."
            )
        if held.all_features is not None and held.score + doubt < held.all_features:
            found.append("On held-out rows all the features together do better than the selection.")
    return [*found, *result.warnings]


class ChosenFeature(NamedTuple):
    name: str
    loss: float | None
    stand_ins: list[StandIn]
    frequency: float | None
    """The share of the validation folds that chose it."""


def chosen_features(spec: Spec, result: Result) -> list[ChosenFeature]:
    """The chosen features, or feature groups, with those that J misses most first."""
    plain = [Contribution(feature=name, loss=None, stand_ins=[]) for name in result.features]
    names: dict[int | str, str] = dict(zip(result.indices, result.features, strict=True))
    shares = result.validation.frequency if result.validation and not spec.test_dataset else None

    def frequency(name: str) -> float | None:
        # A group's features are chosen together, so its first speaks for it.
        member = spec.feature_groups.get(name, [name])[0]
        return None if shares is None else shares.get(names.get(member, str(member)), 0.0)

    ranked = sorted(result.contributions or plain, key=lambda each: -(each.loss or 0))
    return [ChosenFeature(each.feature, each.loss, each.stand_ins, frequency(each.feature)) for each in ranked]


def loss_text(loss: float | None) -> str:
    return "nothing" if loss == 0 else f"J gains {number(-loss)}" if loss and loss < 0 else number(loss)


def stand_in_text(stand_in: StandIn) -> str:
    """What a swap does, to follow the stand-in's name."""
    recovered = stand_in.recovered
    if recovered is None:
        return f"J {number(stand_in.score)}"
    return f"J {number(stand_in.score)}, wins back {'nothing' if recovered < 0.005 else f'{min(recovered, 1):.0%}'}"
