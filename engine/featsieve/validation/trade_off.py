"""Tells a reader what the answer's size costs, or what a smaller one would."""

from featsieve.evaluation.problem import SearchProblem
from featsieve.findings import Finding
from featsieve.result import Result
from featsieve.searches.path.models import negligible
from featsieve.validation.estimates import HeldOutScores
from featsieve.validation.held_out import CHOSEN

_MANY_FEATURES = 20
"""Fewer are no burden, even where they are most of the table's."""


def about_the_size(result: Result, scores: HeldOutScores, problem: SearchProblem) -> list[Finding]:
    """Nothing where the answer is small and gives up nothing that matters."""
    chosen = scores.of(CHOSEN)
    curve = scores.by_size()
    if chosen is None or not curve or any(finding.code == "chance" for finding in result.findings):
        return []
    space = problem.space
    size = len(result.contributions) or len(result.features)
    best_size = max(curve, key=lambda own: curve[own].value)
    cost = curve[best_size] - chosen
    matters = max(negligible(scores.model, chosen.value, curve[min(curve)].value), problem.tolerance or 0)
    if best_size > space.high + space.included and cost.value > max(matters, scores.standard_error(cost)):
        message = (
            f"The limit of {space.high + space.included:,} costs {cost.value:.3g}: on held-out rows, {best_size:,} "
            f"features score {curve[best_size].value:.4g}, against {chosen.value:.4g}."
        )
        return [Finding(code="size_costs_score", message=message)]

    smaller = max((own for own in curve if own <= size / 3), default=None)
    is_spread = size >= _MANY_FEATURES and 2 * size > len(space.members) and space.low < space.high
    if not is_spread or smaller is None:
        return []
    message = (
        f"The signal is spread over most of the features, so {size:,} were kept. On held-out rows, {smaller:,} would "
        f"score {curve[smaller].value:.4g}, against {chosen.value:.4g}. A `tolerance` or a `size` gives fewer."
    )
    return [Finding(code="size_costs_score", message=message)]
