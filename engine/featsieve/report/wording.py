"""Figures, tables and searches in words. The pages and the command both speak through this, and so say the same."""

from collections.abc import Iterable

from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.data.table import TableInfo
from featsieve.report.content import Report
from featsieve.result import Result
from featsieve.spec import Spec
from featsieve.targets.scales import ScaleName

ABSENT = "\N{EN DASH}"

_MEASURES = {
    "f1": "F1",
    "f1_macro": "macro F1",
    "roc_auc": "ROC AUC",
    "matthews_corrcoef": "Matthews correlation",
    "neg_brier_score": "negative Brier score",
    "r2": "R²",
}
_SCALES: dict[ScaleName | None, str] = {"log": " on a log scale", "trimmed": " without the wild values"}
_PROOFS = {
    "optimal": "proved optimal: no allowed subset has a higher J",
    "heuristic": "heuristic: the search ran to its end, but a subset with a higher J may exist",
}
_HOLDS_UP = "was chosen to hold up on new rows, and not for the highest J"
_TESTS = {
    "stability_selection": "holds the features that are real, but for the false discovery rate that was allowed",
    "boruta": "is what a test of each feature's relevance left, and was not chosen for the highest J",
}
_RULES = {
    "one_standard_error": "is the smallest within one standard error of the best one",
    "bic": "has the lowest BIC among the best of each size",
    "aic": "has the lowest AIC among the best of each size",
}
# Each unit of time, its length in seconds, and how many of it are too many to read well.
_TIME_UNITS = (("ms", 0.001, 999.5), ("s", 1, 120), ("min", 60, 120))


def number(value: float | None) -> str:
    """A score to four places, unless it is very large or very small."""
    if value is None:
        return ABSENT
    if value == 0:
        return "0.0000"  # Also for -0.0.
    if 0.0005 <= abs(value) < 1000:
        return f"{value:.4f}"
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.5g}"


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{share:.0%}"


def cost(total: float | None) -> str:
    return ABSENT if total is None else f"{total:,.10g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    for unit, length, too_many in _TIME_UNITS:
        if seconds / length < too_many:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds / 3600:,.1f} h"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 classes"."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def measure(scoring: str, target_scale: ScaleName | None = None) -> str:
    """A scoring's name in words, with the scale that it is on. A caller's own scorer stays as it is written."""
    words = scoring
    if scoring.isidentifier():
        words = _MEASURES.get(scoring, scoring.replace("neg_", "negative ").replace("_", " "))
    return words + scale_text(target_scale)


def scale_text(target_scale: ScaleName | None) -> str:
    """What to add to the name of a target or a measure. Nothing, for the target as it is."""
    return _SCALES.get(target_scale, "")


def table_outline(info: TableInfo) -> str:
    """Its shape, its target and its rows' structure, in a line."""
    parts = [
        counted(info.rows, "row"),
        counted(len(info.features), "feature"),
        f"{info.target_kind.description} in {info.target!r}",
    ]
    if info.event:
        parts.append(f"{counted(info.events or 0, 'event')} in {info.event!r}")
    if info.row_group:
        parts.append(f"{counted(info.row_groups or 0, 'group')} in {info.row_group!r}")
    if info.row_order:
        parts.append(f"in the order of {info.row_order!r}")
    if info.row_weight:
        parts.append(f"weighted by {info.row_weight!r}")
    return ", ".join(parts)


def model_name(spec: Spec, result: Result | None) -> str:
    """The model behind J, once it is known. A caller's own estimator goes by its `repr`."""
    name: str = spec.criterion.name
    if result and result.model:
        name = result.model["name"]
    elif name == "auto":
        name = "the best of several models"
    return " ".join(getattr(spec.criterion, "estimator", name).split())


def meaning_of_j(spec: Spec, result: Result | None = None) -> str:
    criterion = spec.criterion
    if isinstance(criterion, CrossValidated):
        scored = f"cross-validated {measure(criterion.scoring_name)} of {model_name(spec, result)}"
        return scored + scale_text(spec.target_scale)
    if criterion.name == "least_squares":
        return "R² of least squares on all the rows"
    return f"class separation by {criterion.name}"


def search_outline(report: Report) -> str:
    """Which searches ran, and their effort."""
    result = report.result
    search: str = report.spec.search.name
    if stages := [name for name in dict.fromkeys(result.searches) if name != search]:
        search += f" ({', '.join(stages)})"
    if not report.compared_by_j:
        return f"{search} took {duration(result.seconds)}"
    return f"{search} scored {counted(result.evaluations, 'subset')} in {duration(result.seconds)}"


def standing(report: Report) -> str:
    """A sentence on how the subset came to be the answer, and what is guaranteed of it."""
    spec, result = report.spec, report.result
    if result.guarantee == "truncated":
        cause = "The job was cancelled" if report.cancelled else "The search reached its budget"
        return f"{cause}, so this subset is its best so far."
    if not result.features:
        return "No feature is shown to be relevant to the target, so the answer is to choose none."
    if report.keeps_incumbent:
        return "The features in use stay the answer."
    if spec.choose == "search":
        return f"This subset {_TESTS.get(spec.search.name, _HOLDS_UP)}."
    best = "the best of the subsets given" if spec.search.name == "given" else _PROOFS[result.guarantee]
    if spec.choose in _RULES and result.top and result.top[0].indices != result.indices:
        return f"This subset {_RULES[spec.choose]}. The one of highest J is {best}."
    return f"This subset is {best}."


def named(references: Iterable[int | str], info: TableInfo | None, result: Result | None = None) -> list[str]:
    """A spec's features by name. Once the table has been deleted, only the chosen ones are known by index."""
    known: dict[int, str] = {}
    if info:
        known = {index: feature.name for index, feature in enumerate(info.features)}
    elif result:
        known = dict(zip(result.indices, result.features, strict=True))
    return [each if isinstance(each, str) else known.get(each, f"feature {each}") for each in references]
