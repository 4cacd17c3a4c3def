"""What a result says of each feature, gathered for a table or a plot."""

from collections import Counter
from typing import NamedTuple

from featsieve.evaluation.ties import tied
from featsieve.report.content import Report
from featsieve.report.wording import ABSENT, named, number, percent
from featsieve.result import Contribution, Result, StandIn
from featsieve.result.survival import HazardRatio

HAZARD_RATIO_HEADINGS = ("Feature", "For", "Hazard ratio", "95% interval")
LEAST_Q_VALUE = 0.0001
"""Smaller ones tell a reader nothing more, and are shown as this."""
_ROUNDS_TO_NO_PERCENT = 0.005
_MOST_NEXT_IN_LINE = 8


class ChosenFeature(NamedTuple):
    """A feature of the answer, or a feature group."""

    name: str
    members: list[str]
    """Of a feature group."""
    included: bool
    """Whether the spec forced it into every subset."""
    loss: float | None
    stand_ins: list[StandIn]
    frequency: float | None
    """The share of the validation folds that chose it."""


def chosen_features(report: Report) -> list[ChosenFeature]:
    """The chosen features, or feature groups, the most important first: by the ranking, or else by their loss."""
    spec, result = report.spec, report.result
    groups = {name: named(members, None, result) for name, members in spec.feature_groups.items()}
    group_of = {member: name for name, members in groups.items() for member in members}
    included = {group_of.get(name, name) for name in named(spec.include, None, result)}
    units = dict.fromkeys(group_of.get(name, name) for name in result.features)
    contributions = result.contributions or [Contribution(feature=name, loss=None, stand_ins=[]) for name in units]

    def described(each: Contribution) -> ChosenFeature:
        members = groups.get(each.feature, [])
        frequency = None
        if result.validation and report.in_folds:
            # A group's features are chosen together, so any speaks for it.
            frequency = max(result.validation.frequency.get(name, 0.0) for name in members or [each.feature])
        return ChosenFeature(each.feature, members, each.feature in included, each.loss, each.stand_ins, frequency)

    ranks = {name: rank for rank, name in enumerate(result.ranking)}

    def importance(each: Contribution) -> tuple[int, float]:
        return ranks.get(each.feature, len(ranks)), -(each.loss or 0)

    return [described(each) for each in sorted(contributions, key=importance)]


def order_text(report: Report) -> str:
    """How the chosen features are ordered. Blank where nothing tells their importance apart."""
    result = report.result
    if len(result.features) < 2 or not (result.ranking or result.contributions):
        return ""
    if result.ranking and report.spec.include:
        return "covariates first, and then by importance"
    return "most important first"


def in_order_of_importance(report: Report) -> list[str]:
    """The chosen features, with a group's in its place."""
    chosen = set(report.result.features)
    ordered = [name for each in chosen_features(report) for name in each.members or [each.name] if name in chosen]
    return list(dict.fromkeys([*ordered, *report.result.features]))


def next_in_line(report: Report) -> list[str]:
    """The first few of the ranking that were not chosen."""
    chosen = {each.name for each in chosen_features(report)}
    return [name for name in report.result.ranking if name not in chosen][:_MOST_NEXT_IN_LINE]


def loss_text(loss: float | None) -> str:
    """What J loses without a feature."""
    if loss == 0:
        return "nothing"
    if loss is not None and loss < 0:
        return f"J gains {number(-loss)}"
    return number(loss)


def stand_in_text(stand_in: StandIn, subset_score: float) -> str:
    """What a swap does, to follow the stand-in's name."""
    if stand_in.correlation is not None and tied(stand_in.correlation, 1):
        return "an exact copy"
    if stand_in.score is None:
        return f"correlation {number(stand_in.correlation)}"
    score = f"J {number(stand_in.score)}"
    if stand_in.score > subset_score and not tied(stand_in.score, subset_score):
        return f"{score}, the swap is better"
    if stand_in.recovered is None:
        return score
    if stand_in.recovered < _ROUNDS_TO_NO_PERCENT:
        return f"{score}, wins back nothing"
    return f"{score}, wins back {percent(stand_in.recovered)}"


def hazard_ratio_cells(ratio: HazardRatio) -> list[str]:
    """Its feature, what is compared, the ratio and its interval."""
    compared = ratio.level or ""
    if ratio.reference is not None:
        compared += f" against {ratio.reference}"
    if ratio.per is not None:
        compared = f"a rise of {ratio.per:.4g}"
    interval = " to ".join(f"{end:.3g}" for end in ratio.interval) if ratio.interval else ABSENT
    return [ratio.feature, compared, f"{ratio.ratio:.3g}", interval]


def q_value_text(q_value: float | None) -> str:
    if q_value is None:
        return ABSENT
    return f"< {LEAST_Q_VALUE}" if q_value < LEAST_Q_VALUE else f"{q_value:.4f}"


def has_q_values(result: Result) -> bool:
    return any(test.q_value is not None for test in result.tests)


def decisions(result: Result) -> str:
    """How many features the tests confirmed, left open and rejected."""
    counts = Counter(each.decision for each in result.tests)
    return f"{counts['confirmed']:,} confirmed, {counts['tentative']:,} tentative and {counts['rejected']:,} rejected"
