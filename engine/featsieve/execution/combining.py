"""Makes one result of a job's own selection and of those that it made beside it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from featsieve.planning.variants import Variant, VariantName, suspects_in
from featsieve.result import IncumbentResult, Result, WithoutSuspects
from featsieve.searches.path.models import negligible
from featsieve.validation.estimates import Difference
from featsieve.validation.held_out import CHOSEN, INCUMBENT, HeldOut
from featsieve.validation.validator import Validator

_CLEARLY_SMALLER = 2 / 3
"""Two samples of one population give sizes that differ by a quarter or so, and that is no reason to deploy again."""


@dataclass(frozen=True)
class Conclusion:
    """A selection on all the rows, and how it fared on held-out rows."""

    result: Result
    held_out: dict[int, HeldOut]
    """By fold. A test set is fold 0."""


def combined(conclusions: Mapping[VariantName, Conclusion], asked: Variant, validator: Validator) -> Result:
    """`validator` is that of the job's own selection."""
    result = conclusions["asked"].result
    if "incumbent" in conclusions:
        result = _against_incumbent(conclusions["asked"], conclusions["incumbent"], asked, validator)
    if "without_suspects" in conclusions:
        suspects = suspects_in(asked.problem)
        if not set(suspects).isdisjoint(result.features):
            without = conclusions["without_suspects"].result
            kept = {name: getattr(without, name) for name in WithoutSuspects.model_fields if name != "suspects"}
            result.without_suspects = WithoutSuspects(suspects=suspects, **kept)
    return result


def _against_incumbent(challenger: Conclusion, incumbent: Conclusion, asked: Variant, validator: Validator) -> Result:
    new = challenger.result
    old = incumbent.result
    paired = [
        replace(fold, scores=fold.scores | {INCUMBENT: incumbent.held_out[number].scores[CHOSEN]})
        for number, fold in challenger.held_out.items()
        if number in incumbent.held_out
    ]
    scores = validator.scores_of(paired)
    gain = scores.gain_over(INCUMBENT) if scores.folds else None
    tolerance = asked.spec.tolerance
    if tolerance is None:
        estimates = (new.validation.score, new.validation.baseline or 0) if new.validation else (0,)
        tolerance = negligible(scores.model, *estimates)

    result = new
    if gain and gain.mean > max(gain.margin, tolerance):
        decision = "replaced_by_better"
    elif gain and _is_as_good_and_smaller(new, old, paired, gain, tolerance):
        decision = "replaced_by_smaller"
    else:
        decision = "kept"
        result = _with_the_search_of(new, old)
    result.incumbent = IncumbentResult.model_validate(
        {
            "decision": decision,
            "score": old.validation.score if old.validation else None,
            "gain": gain.mean if gain else None,
            "margin": gain.margin if gain and math.isfinite(gain.margin) else None,
            "challenger": new.features,
            "added": [name for name in result.features if name not in old.features],
            "removed": [name for name in old.features if name not in result.features],
        }
    )
    return result


def _is_as_good_and_smaller(new: Result, old: Result, folds: list[HeldOut], gain: Difference, tolerance: float) -> bool:
    """Smaller by more than chance, which the folds' own sizes show."""
    size = len(old.features)
    fold_sizes = [len(fold.features) for fold in folds]
    typical = max(len(new.features), sum(fold_sizes) / len(fold_sizes))
    return gain.mean >= -tolerance and typical <= _CLEARLY_SMALLER * size and max(fold_sizes) < size


def _with_the_search_of(new: Result, old: Result) -> Result:
    """The incumbent's own score, contributions and estimate, beside what the search found of the other features."""
    searched = ("evaluations", "seconds", "searches", "by_size", "top", "history", "tests")
    result = old.model_copy(update={name: getattr(new, name) for name in searched})
    result.guarantee = "truncated" if new.guarantee == "truncated" else "heuristic"
    if new.ranking:
        units = [each.feature for each in old.contributions] or old.features
        leading = [name for name in new.ranking if name in units]
        result.ranking = list(dict.fromkeys([*leading, *units, *new.ranking]))
    if result.validation and new.validation:
        result.validation.by_size = new.validation.by_size
        result.validation.all_features = new.validation.all_features
    return result
