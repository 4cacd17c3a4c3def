"""Sums up the held-out scores: the estimate, how sure it is, and what a reader should be told of it."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from featsieve.data.table import TableInfo
from featsieve.findings import Finding
from featsieve.result import Result
from featsieve.result.validation import FoldResult, Gain, SizeScore, ValidationResult
from featsieve.validation.estimates import HeldOutScores
from featsieve.validation.held_out import ALL_FEATURES, BASELINE, CHOSEN, INCLUDED_ONLY, SIMPLE_RANKING, HeldOut
from featsieve.validation.intervals import interval_of
from featsieve.validation.outer_folds import no_estimate

_WORTH_SAYING = 0.02
"""The least gap between two scores that matters, as a share of the way from chance to the better one."""
_RIVALS_IN_WORDS = {
    ALL_FEATURES: "All the features together",
    SIMPLE_RANKING: "As many features ranked one by one",
}


def add_estimate(
    result: Result, scores: HeldOutScores, info: TableInfo, question: str, errors: Sequence[str] = ()
) -> None:
    """Give the result its `validation`, or a finding that says why it has none. `errors` are of folds that failed."""
    cause = errors[0] if errors else f"On the held-out rows, {scores.model.failure}."
    found = _summarise(scores, info, question)
    if found is None:
        result.add_findings([no_estimate(cause)])
        return
    unscored = scores.failed_folds + len(errors)
    if unscored:
        message = f"{unscored} of {unscored + len(scores.folds)} validation folds have no score. {cause}"
        result.add_findings([Finding(code="unscored_folds", message=message)])
    if found.interval is None:
        result.add_findings([no_estimate("The held-out rows are too few to tell how far it would be out.")])
        return
    result.validation = found
    result.add_findings(_findings_about(found, scores))


def _summarise(scores: HeldOutScores, info: TableInfo, question: str) -> ValidationResult | None:
    """None where the held-out rows, all together, leave the scoring undefined."""
    estimate = scores.of(CHOSEN)
    if estimate is None:
        return None
    folds = scores.folds
    names = [feature.name for feature in info.features]
    times_chosen = Counter(feature for fold in folds for feature in fold.features)
    commonest_first = sorted(times_chosen, key=lambda feature: (-times_chosen[feature], feature))
    fold_results = [_fold_result(fold, names) for fold in folds]
    return ValidationResult(
        score=estimate.value,
        interval=interval_of(estimate, scores),
        question=question,
        pooled=scores.pooled,
        std=float(np.std([fold.score for fold in fold_results if fold.score is not None] or [0.0])),
        all_features=scores.value_of(ALL_FEATURES),
        simple_ranking=scores.value_of(SIMPLE_RANKING),
        included_only=scores.value_of(INCLUDED_ONLY),
        beyond_included=gain_over(scores, INCLUDED_ONLY),
        baseline=scores.value_of(BASELINE),
        by_size=_by_size(scores),
        rows=sum(fold.tested_rows for fold in folds) // scores.repeats,
        stability=_stability(list(times_chosen.values()), len(folds), len(names)),
        frequency={names[feature]: times_chosen[feature] / len(folds) for feature in commonest_first},
        classifier=scores.model.name,
        scoring=scores.model.scoring_name,
        folds=fold_results,
        **scores.target.details([fold.predictions for fold in folds]),
    )


def gain_over(scores: HeldOutScores, rival: str) -> Gain | None:
    """What the chosen features gain over a rival, as a result gives it."""
    gain = scores.gain_over(rival)
    if gain is None:
        return None
    interval = [gain.mean - gain.margin, gain.mean + gain.margin] if math.isfinite(gain.margin) else None
    return Gain(gain=gain.mean, interval=interval, clear=gain.mean > gain.margin)


def _findings_about(found: ValidationResult, scores: HeldOutScores) -> list[Finding]:
    """Where a simpler choice does clearly better or as well, and where nothing beats chance."""
    findings = _better_rivals(found, scores)
    if found.interval and found.baseline is not None and found.interval[0] <= found.baseline:
        subject = "The chosen features do not beat" if findings else "Nothing here beats"
        low, high = found.interval
        message = (
            f"{subject} chance: guessing scores {found.baseline:.4g}, and the held-out score's interval, "
            f"{low:.4g} to {high:.4g}, is not above that."
        )
        findings.append(Finding(code="chance", message=message))
    elif found.beyond_included and not found.beyond_included.clear:
        message = (
            "The other features do not clearly add to the included ones, which alone score "
            f"{found.included_only:.4g} on held-out rows, against {found.score:.4g}."
        )
        findings.append(Finding(code="smaller_subset", message=message))
    return findings


def _better_rivals(found: ValidationResult, scores: HeldOutScores) -> list[Finding]:
    findings = []
    for rival, words in _RIVALS_IN_WORDS.items():
        gain = scores.gain_over(rival)
        if gain is None:
            continue
        theirs = found.score - gain.mean
        matters = _WORTH_SAYING * abs(theirs - (found.baseline or 0))
        if -gain.mean > max(gain.margin, matters):
            message = f"{words} do clearly better on held-out rows: {theirs:.4g} against {found.score:.4g}."
            findings.append(Finding(code="rival_better", message=message))
    return findings


def _fold_result(fold: HeldOut, names: list[str]) -> FoldResult:
    all_features = fold.scores.get(ALL_FEATURES)
    return FoldResult(
        features=[names[feature] for feature in fold.features],
        model=fold.model,
        score=fold.scores[CHOSEN].score,
        all_features=all_features.score if all_features else None,
    )


def _by_size(scores: HeldOutScores) -> list[SizeScore]:
    curve = []
    for size, estimate in scores.by_size().items():
        error = scores.standard_error(estimate)
        is_known = len(scores.folds) > 1 and math.isfinite(error)
        curve.append(SizeScore(size=size, score=estimate.value, standard_error=error if is_known else None))
    return curve if len(curve) > 1 else []


def _stability(times_chosen: list[int], folds: int, features: int) -> float | None:
    """Nogueira, Sechidis and Brown's index (2018): 1 less the choices' variance over that of choosing at random."""
    shares = np.array(times_chosen) / folds
    density = shares.sum() / features
    if folds < 2 or not 0 < density < 1:
        return None
    variance = folds / (folds - 1) * (shares * (1 - shares)).sum() / features
    return float(1 - variance / (density * (1 - density)))
