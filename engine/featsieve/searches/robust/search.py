"""The default search: three orders, of which held-out rows choose one."""

from typing import Literal

from featsieve.criteria.models.cox import Cox
from featsieve.criteria.models.lda import Lda
from featsieve.criteria.models.linear import Linear
from featsieve.criteria.models.logistic import Logistic
from featsieve.evaluation.problem import SearchProblem
from featsieve.findings import Finding
from featsieve.searches.path.elimination import Elimination
from featsieve.searches.path.plan import PathPlan, Ranker
from featsieve.searches.path.search import PathSearch
from featsieve.searches.robust import limits
from featsieve.searches.robust.rankers import ByPruning, ByRidge


class Robust(PathSearch):
    """Looks for the features that hold up on new rows, and not for the highest J. It orders them by a forest and a
    smooth loss, by ridge regression and by boosting, and held-out rows choose the order and the size."""

    name: Literal["robust"] = "robust"
    """Which search."""

    validated_by_default = True

    def make_plan(self, problem: SearchProblem) -> PathPlan:
        plan = PathPlan.under_usual_models(problem)
        models = dict(enumerate(plan.models))
        linear = tuple(place for place, model in models.items() if isinstance(model, Linear | Logistic | Lda | Cox))
        trees = tuple(place for place, model in models.items() if model.has_importances and place not in linear)
        local = tuple(place for place in models if place not in linear + trees)
        # A forest rates a feature that only follows an included one as highly as a feature that adds to it.
        if problem.space.included:
            rankers: list[Ranker] = [ByRidge(linear + local or trees)]
            return plan.with_rankers(
                *rankers, *(Elimination((model, *local), model, merges_copies=True) for model in trees)
            )
        rankers = [ByPruning(linear + local, trees)]
        if linear:
            rankers.append(ByRidge(linear))
            if problem.info.row_group and problem.info.row_order:
                rankers.append(ByRidge(linear, within_periods=True))
        return plan.with_rankers(*rankers, *(Elimination((model,), model, merges_copies=True) for model in trees))

    def findings(self, plan: PathPlan) -> list[Finding]:
        rows = plan.problem.shape.rows
        if rows <= limits.FOREST_ROWS:
            return super().findings(plan)
        message = (
            f"The search weighed each feature alone on all {rows:,} rows, and features together on samples of "
            f"{limits.SMOOTHER_ROWS:,} or more."
        )
        return [*super().findings(plan), Finding(code="sampled", message=message)]
